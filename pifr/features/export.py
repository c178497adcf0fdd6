"""Writing frames out as images, for models that run outside pifr."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.features.frames import cut_frames
from pifr.features.recipe import Recipe
from pifr.features.registry import build_extractor
from pifr.features.stage import complete, faces_for, refuse_changed
from pifr.images import digest_files
from pifr.io.files import is_partial, scratch_folder
from pifr.io.text_tables import write_table
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks

_BLOCK_IMAGES = 64


def write_crops(parts: Sequence[tuple[Dataset, Recipe, LandmarkSet | None]], folder: Path) -> int:
    """Write the frames that each recipe's extractor would see into a new folder, and return how many.

    Nothing appears until all is written. `samples.csv` is the sample table plus each crop's `path`, and `missed`
    where there are landmarks. Its `id` column is what `import_features` joins on.
    """
    if folder.exists() and (not folder.is_dir() or not all(map(is_partial, folder.iterdir()))):
        raise InputError(f"{folder} is not empty; name a new or empty folder for the crops")
    ids = pd.concat([dataset.samples["id"] for dataset, _, _ in parts])
    if ids.duplicated().any():
        raise InputError(f"{some_of(ids[ids.duplicated()], 3)} would have two crops, which one id cannot tell apart")
    # A folder that exists may be a mount point or the working directory, and so must itself stay.
    with scratch_folder(folder if folder.exists() else folder.absolute().parent) as scratch:
        draft = scratch / "draft"
        tables: list[pd.DataFrame] = []
        for part in parts:
            tables.append(_write_part(*part, draft, sum(map(len, tables))))
        write_table(draft / "samples.csv", pd.concat(tables).fillna(""))
        for name in ("crops", "samples.csv") if folder.exists() else (".",):
            (draft / name).rename(folder / name)
    return len(ids)


def _write_part(
    dataset: Dataset, recipe: Recipe, landmarks: LandmarkSet | None, folder: Path, first: int
) -> pd.DataFrame:
    recipe, paths = complete(recipe, landmarks is not None), dataset.files()
    faces, extractor = faces_for(dataset, recipe, landmarks), build_extractor(recipe)
    digests = digest_files(paths)
    if landmarks:
        refuse_changed(dataset, digests, landmarks)
    # Numbers, since an id may lead out of the folder, or differ from another only in its ending.
    names = [f"crops/{first + row:06}.png" for row in range(len(paths))]
    (folder / "crops").mkdir(parents=True, exist_ok=True)

    def write(rows: slice) -> None:
        frames = cut_frames(paths[rows], faces and faces[rows], recipe, extractor)
        for name, frame in zip(names[rows], frames, strict=True):
            Image.fromarray(frame.pixels).save(folder / name, compress_level=1)

    list(parallel_map(write, row_blocks(len(paths), _BLOCK_IMAGES), "crops"))
    table = dataset.samples.assign(path=names)
    return table.assign(missed=["yes" if missed else "no" for missed in faces.missed]) if faces else table
