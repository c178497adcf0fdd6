"""The demo set: where it is kept, and reading it. Nothing here loads the renderer until the set has to be made."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.synthetic.stand_in import LANDMARKS_FILE, MANIFEST_FILE, new_stand_in
from pifr.errors import InputError
from pifr.files import cache_folder


def heads_folder() -> Path:
    """The demo set's folder in the cache. The first call renders it."""
    folder = cache_folder() / f"heads-{_generator_digest()}"
    if not folder.is_dir():
        from pifr.datasets.synthetic.trees import write_heads

        with new_stand_in(folder, replace=False) as draft:
            write_heads(draft)
    return folder


def read_heads(root: Path) -> Dataset:
    """The heads under `root`, with their true landmarks and face boxes."""
    for name in (MANIFEST_FILE, LANDMARKS_FILE):
        if not (root / name).is_file():
            raise InputError(f"{root} is not a folder of synthetic heads: it has no {name}")
    samples = pd.read_csv(root / MANIFEST_FILE, dtype=str, keep_default_na=False).rename(columns={"path": "id"})

    @cache
    def annotations() -> dict[str, Annotation]:
        table = pd.read_csv(root / LANDMARKS_FILE, index_col="path")
        rows = table.to_numpy(np.float64)
        return {
            path: Annotation(row[:-4].reshape(-1, 2), row[-4:]) for path, row in zip(table.index, rows, strict=True)
        }

    samples = samples.sort_values("id", ignore_index=True)
    return Dataset("heads", root, samples, annotation=lambda sample_id: annotations().get(sample_id), stand_in=True)


def _generator_digest() -> str:
    sources = [source for source in files(__package__).iterdir() if source.name.endswith(".py")]
    sources.append(files("pifr.numerics") / "raster.py")
    return hashlib.sha256(b"".join(sorted(source.read_bytes() for source in sources))).hexdigest()[:12]
