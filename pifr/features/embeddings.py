"""Features that were made outside pifr."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pifr.arrays import Array, Floats, Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.joining import rows_of_samples
from pifr.errors import InputError, some_of
from pifr.features.embedding_files import check_shape, read_embeddings
from pifr.features.recipe import Recipe
from pifr.features.store import IMPORTED, FeatureSet
from pifr.images import digest_files
from pifr.io import artifacts
from pifr.io.files import file_hash
from pifr.parallel import row_blocks

type Embeddings = Path | tuple[Sequence[str], ArrayLike]

_BLOCK_VALUES = 4 << 20


def import_features(
    dataset: Dataset, embeddings: Embeddings, output: Path, low_resolution: tuple[int, int] | None = None
) -> FeatureSet:
    """Join the features of a file, or ids and their array, to the samples. Rows for other samples are left out.

    A row of zeros or of NaN is a miss, and is kept as zeros. No image is decoded. Where the images are at hand, their
    digests are kept, so that a copy under another name still counts as a leak.
    """
    if isinstance(embeddings, Path):
        source, (ids, values) = str(embeddings), read_embeddings(embeddings)
        content = file_hash(embeddings)[:32]
    else:
        source, ids, values = "the array", list(map(str, embeddings[0])), np.ascontiguousarray(embeddings[1])
        check_shape(source, ids, values)
        content = _hash_of(ids, values)
    rows, missed = join(dataset, ids, source), np.zeros(len(dataset.samples), bool)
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
            if not np.isfinite(block).all():
                block = np.where(np.isnan(block).all(axis=1, keepdims=True), np.float32(0), block)
                if len(faulty := np.flatnonzero(~np.isfinite(block).all(axis=1))):
                    raise InputError(
                        f"{source}: the features of {some_of(dataset.samples['id'].iloc[span].iloc[faulty])} hold NaN "
                        "among numbers, or numbers too large for float32"
                    )
            missed[span] = ~block.any(axis=1)
            yield block
        if missed.all():
            raise InputError(f"{source} has only zeros or NaN for these images")

    with artifacts.writing(output, "features") as writer:
        dataset.store(writer)
        writer.add("digests", digest_files(paths) if at_hand else np.full(len(rows), ""))
        writer.add_rows("features", (len(rows), blocks * width), np.float32, checked_rows())
        writer.add("missed", missed)
        writer.metadata |= {
            "recipe": recipe.model_dump(mode="json"),
            "block_shape": (blocks, width),
            "inputs": {"embeddings": content},
        }
    return FeatureSet.load(output)


def join(dataset: Dataset, ids: list[str], source: object) -> Ints:
    """Each sample's row among the `ids`, which may be longer or shorter paths. Errors name the `source`."""
    wanted = dataset.samples["id"]
    rows = rows_of_samples(dataset.root, wanted.tolist(), ids, lambda row: f"{source}: {ids[row][:200]}")
    if (rows < 0).any():
        raise InputError(f"{source} has no row for {some_of(wanted[rows < 0])}; its ids look like {ids[0]}")
    return rows


def _hash_of(ids: list[str], values: Array) -> str:
    digest = hashlib.sha256(repr((ids, values.dtype, values.shape)).encode())
    digest.update(values.data)
    return digest.hexdigest()[:32]
