"""Writing pairs as a pack, for the training code that reads no other form."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pifr.api.arguments import PathLike, detector_name, optional_path, paths_by_name
from pifr.benchmark.base import Reading
from pifr.benchmark.packing import write_as_pack
from pifr.benchmark.pairs import PairSet
from pifr.benchmark.registry import find_sets
from pifr.benchmark.sets.named import of_dataset
from pifr.datasets.own.paired import open_paired
from pifr.errors import InputError
from pifr.io.outputs import refuse_unwritable
from pifr.io.pack_files import PACK_SUFFIXES
from pifr.landmarks.stage import FaceSources
from pifr.parallel import workers
from pifr.protocol.loading import load_protocol, protocol_names
from pifr.runner.plan import face_sources, open_data


def export_pack(
    target: PathLike,
    output: PathLike,
    data: Mapping[str, PathLike] | None = None,
    *,
    pairs: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    annotations: PathLike | None = None,
    frame: Literal["whole", "five-point"] | None = None,
    detector: str | type | None = None,
    models: PathLike | None = None,
) -> int:
    """Write pairs as one of insightface's packs, with each face aligned to 112 x 112. Returns the number of pairs.

    Args:
        target: A protocol of pairs, a dataset's name, a pair list, or a folder or manifest of images with `pairs`.
        output: A new file whose name ends in .bin, or in .xz for the compressed form.
        frame: As for `benchmark`.
        data, pairs, settings, annotations, detector, models: As for `reproduce` and `run`.
    """
    output, roots, folder = Path(output), paths_by_name(data), optional_path(models)
    if output.suffix.lower() not in PACK_SUFFIXES:
        raise InputError(f"a pack's name ends in {' or '.join(PACK_SUFFIXES)}, and {output} does not")
    if output.exists():  # nothing in a pack tells pifr's own from a public one
        raise InputError(f"{output} exists; choose another output, or delete it")
    refuse_unwritable(output)
    sources, dataset = FaceSources(use="detector", models=folder), None
    if target in protocol_names() or Path(target).suffix.lower() == ".toml":
        if pairs:
            raise InputError(f"{target} has pairs of its own, so --pairs does not apply")
        protocol = load_protocol(os.fspath(target), settings)
        dataset, *others = open_data(protocol, roots).values()
        if others or dataset.pairs is None:
            raise InputError(f"a pack needs a protocol that verifies the pairs of one dataset, and {target} does not")
        sources = face_sources(protocol, dataset.name, folder)
    elif settings:
        raise InputError(f"{target} is not a protocol, so --set does not apply")
    elif pairs:
        dataset = open_paired(Path(target), Path(pairs))
    sources = replace(sources, annotations=Path(annotations), use="auto") if annotations else sources
    sources = replace(sources, detector=detector_name(detector) or sources.detector)
    reading = Reading(roots, frame or ("five-point" if sources.annotations else None), sources)
    with workers():
        if dataset is not None:
            return write_as_pack(of_dataset(dataset, dataset.name, reading), output)
        (name, found), *further = find_sets([target]).items()
        if further or not isinstance(one := found.read(found.path, name, reading), PairSet):
            raise InputError(f"{target} is not a single list of image pairs, which a pack needs")
        return write_as_pack(one, output)
