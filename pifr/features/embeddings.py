"""Features that were made outside pifr."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pifr import artifacts, npz
from pifr.arrays import Array, Floats, Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.typed_paths import among
from pifr.errors import InputError, some_of
from pifr.features.recipe import Recipe
from pifr.features.store import IMPORTED, FeatureSet
from pifr.files import refuse_replacing
from pifr.images import digest_files
from pifr.landmarks.annotation_files import id_list
from pifr.parallel import row_blocks

_BLOCK_VALUES = 4 << 20


def read_embeddings(embeddings: Path) -> tuple[list[str], Array]:
    """The ids, and the features as (n, values) or (n, blocks, values per block), of an .npz or a MATLAB file."""
    if embeddings.suffix.lower() == ".mat":
        from pifr.datasets.matlab import read_mat

        dataset, features = read_mat(embeddings)
        return dataset.samples["id"].tolist(), features
    arrays = npz.Arrays(embeddings)
    if not {"ids", "features"} <= arrays.keys():
        raise InputError(f"{embeddings} needs the arrays ids and features; it has {some_of(arrays) or 'none'}")
    # pifr's own files must be whole, and its features keep their blocks.
    artifact = (
        artifacts.read(embeddings)
        if npz.begins_as_ours(embeddings) or {"metadata", "samples"} <= arrays.keys()
        else None
    )
    ids, values = id_list(embeddings, arrays["ids"]), arrays["features"]
    if values.dtype.kind not in "fiub" or values.ndim not in (2, 3) or len(values) != len(ids) or not values.size:
        raise InputError(
            f"{embeddings}: features must be numbers in {len(ids)} rows, one per id, "
            f"not {values.dtype} of shape {values.shape}"
        )
    if artifact and artifact.kind == "features":
        values = values.reshape(len(ids), *FeatureSet.restore(artifact).block_shape)
    return ids, values


def import_features(
    dataset: Dataset,
    embeddings: Path,
    output: Path,
    low_resolution: tuple[int, int] | None = None,
    file_hash: str | None = None,
) -> FeatureSet:
    """Join a file's features to the samples, by id. No image is decoded, and rows for other samples are left out.

    Where the images are at hand, their digests are kept, so that a copy under another name still counts as a leak.
    A caller that has the file's hash passes it.
    """
    refuse_replacing(output, embeddings)
    ids, values = read_embeddings(embeddings)
    rows = _rows_of_samples(dataset, ids, embeddings)
    paths = dataset.paths()
    at_hand = all(path.is_file() and path.stat().st_size for path in paths)
    recipe = Recipe(extractor=IMPORTED, parameters={"values": values[0].size}, low_resolution=low_resolution)
    blocks, width = values.shape[1:] if values.ndim == 3 else (1, values.shape[1])

    def checked_rows() -> Iterator[Floats]:
        for span in row_blocks(len(rows), max(1, _BLOCK_VALUES // (blocks * width))):
            with np.errstate(over="ignore"):
                block = (
                    artifacts.take_rows(values, rows[span]).astype(np.float32, copy=False).reshape(-1, blocks * width)
                )
            if len(bad := np.flatnonzero(~np.isfinite(block).all(axis=1))):
                names = some_of(dataset.samples["id"].iloc[span].iloc[bad])
                raise InputError(f"{embeddings}: the features of {names} hold NaN, or numbers too large for float32")
            yield block

    with artifacts.writing(output, "features") as writer:
        dataset.store(writer)
        writer.add("digests", digest_files(paths) if at_hand else np.full(len(rows), ""))
        writer.add_rows("features", (len(rows), blocks * width), np.float32, checked_rows())
        writer.metadata |= {
            "recipe": recipe.model_dump(mode="json"),
            "block_shape": (blocks, width),
            "inputs": {"embeddings": file_hash or artifacts.file_hash(embeddings)},
        }
    return FeatureSet.load(output)


def _rows_of_samples(dataset: Dataset, ids: list[str], embeddings: Path) -> Ints:
    index = pd.Index(ids)
    if index.has_duplicates:
        raise InputError(f"{embeddings} has more than one row for {some_of(index[index.duplicated()].unique())}")
    wanted = dataset.samples["id"]
    rows = index.get_indexer(pd.Index(among(ids, wanted.tolist()), dtype=object))
    if (rows < 0).any():
        raise InputError(f"{embeddings} has no row for {some_of(wanted[rows < 0])}; its ids look like {index[0]}")
    if (shared := pd.Index(rows).duplicated(keep=False)).any():
        raise InputError(f"{embeddings} has one row for {some_of(wanted[shared])}, whose names differ only in spelling")
    return rows
