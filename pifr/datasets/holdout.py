"""A subject-disjoint split for data that come without one, saved so that it only ever grows."""

import posixpath
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import composed, folded, plain
from pifr.datasets.listing import by_id
from pifr.datasets.manifest import read_splits
from pifr.datasets.numerals import to_number
from pifr.datasets.shuffling import shuffled
from pifr.datasets.text_files import column_name
from pifr.datasets.text_tables import read_table, write_table
from pifr.datasets.typed_paths import among
from pifr.errors import InputError, some_of
from pifr.poses import frontal_pose

_FEWEST_TEST_SUBJECTS = 2
_NO_COLUMN = "(none)"


def assign_split(
    dataset: Dataset, path: Path, *, seed: int = 0, train_share: float = 0.5, keep_together: str | None = None
) -> Dataset:
    """The dataset with a `split` for every sample. What the CSV at `path` has decided stays; the rest is added to it.

    Of the subjects that can be tested, `train_share` train, as do all that cannot. A test subject has one frontal
    `gallery` image. Its images with the same value in the column `keep_together` are `unused`, the others are `probe`.
    """
    if not 0 <= train_share < 1:
        raise InputError(f"the share of training subjects must be at least 0 and below 1, not {train_share}")
    keep_together = column_name(keep_together) if keep_together else None
    if keep_together and keep_together not in dataset.samples:
        raise InputError(f"there is no column {keep_together!r} to keep together among {some_of(dataset.samples, 12)}")
    settings = {"seed": str(seed), "train_share": str(float(train_share)), "keep_together": keep_together or _NO_COLUMN}

    groups = dataset.samples[keep_together].map(_group) if keep_together else dataset.samples["id"]
    samples = dataset.samples[["id", "subject"]].assign(group=groups, frontal=_may_be_gallery(dataset.samples))
    saved = _read_saved(path, settings, samples) if path.exists() else samples.iloc[:0, :2].assign(split="")
    samples["split"] = samples["id"].map(saved.set_index("id")["split"]).astype(object)
    trains = samples["subject"].isin(_training_subjects(samples, saved, seed, train_share))
    splits = _test_roles(samples[~trains], seed, path).reindex(samples.index).fillna(samples["split"]).fillna("train")

    if (splits != samples["split"]).any():
        _save(path, samples[["id", "subject"]].assign(split=splits), saved, settings)
    return replace(dataset, samples=dataset.samples.assign(split=splits.astype(str)))


def _group(value: str) -> str:
    """`Monday` and `monday` are one visit, as are `1` and `01`: in doubt, images stay together."""
    return str(_meaning(folded(plain(value))))


def _may_be_gallery(samples: pd.DataFrame) -> pd.Series:
    """The frontal pose; or, where most subjects lack it, as with measured angles, each subject's most frontal."""
    frontal = samples["pose"] == frontal_pose(samples["pose"].unique())
    if 2 * samples["subject"][frontal].nunique() > samples["subject"].nunique():
        return frontal
    return samples["pose"] == samples["subject"].map(samples.groupby("subject")["pose"].agg(frontal_pose))


def _training_subjects(samples: pd.DataFrame, saved: pd.DataFrame, seed: int, train_share: float) -> set[str]:
    subjects = samples.groupby("subject")
    can_be_tested = subjects["frontal"].any() & (subjects["group"].nunique() > 1)
    present, testable = set(can_be_tested.index), set(can_be_tested.index[can_be_tested])
    settled_train = set(saved["subject"][saved["split"] == "train"])
    settled_test = (set(saved["subject"]) - settled_train) & present

    wanted = max(_FEWEST_TEST_SUBJECTS, round((1 - train_share) * len(testable | settled_test)))
    newcomers = shuffled(testable - settled_train - settled_test, seed)
    test = settled_test.union(newcomers[: max(wanted - len(settled_test), 0)])
    if len(test) < _FEWEST_TEST_SUBJECTS:
        raise InputError(
            f"a split needs {_FEWEST_TEST_SUBJECTS} test subjects, each with a frontal image and another that is not "
            f"kept together with it, and there are {len(test)}"
        )
    return present - test


def _test_roles(tested: pd.DataFrame, seed: int, path: Path) -> pd.Series:
    splits = tested["split"].copy()
    without_gallery = ~tested["subject"].isin(tested["subject"][splits == "gallery"])
    candidates = tested[without_gallery & tested["frontal"]]
    if lacking := sorted(set(tested["subject"][without_gallery]) - set(candidates["subject"])):
        raise InputError(
            f"the gallery image of {some_of(lacking)} is gone, and no frontal image can replace it; "
            f"add one, or delete those subjects' rows from {path}"
        )
    order = shuffled(candidates["id"].tolist(), seed)
    chosen = candidates.set_index("id").loc[order].drop_duplicates("subject").index
    splits[tested["id"].isin(chosen)] = "gallery"

    gallery = splits == "gallery"
    splits[gallery.groupby([tested["subject"], tested["group"]]).transform("any") & ~gallery] = "unused"
    return splits.fillna("probe")


def _read_saved(path: Path, settings: dict[str, str], samples: pd.DataFrame) -> pd.DataFrame:
    table = read_table(path, ["id", "subject", "split", *settings])
    for name, wanted in settings.items():
        cells = table.cells[name]
        others = [cell for cell in cells.unique() if _meaning(cell) != _meaning(wanted)]
        table.refuse(cells.isin(others), name, f"is not the {wanted} asked for; delete the file to make a new split")
    # The folder may have moved to a system that spells its names in another way.
    typed = [posixpath.normpath(sample_id.replace("\\", "/")) for sample_id in table.cells["id"].tolist()]
    listed = set(typed)
    present = among(samples["id"].tolist(), typed)
    ids = [now if now and now not in listed else then for then, now in zip(typed, present, strict=True)]
    saved = table.cells.assign(id=ids, subject=composed(table.cells["subject"]), split=read_splits(table))
    table.refuse(saved["id"].duplicated(), "id", "stands twice")
    now = saved["id"].map(samples.set_index("id")["subject"])
    table.refuse(now.notna() & (now != saved["subject"]), "subject", "is no longer this image's; delete the row")
    trains = (saved["split"] == "train").groupby(saved["subject"]).transform("any")
    table.refuse(trains & saved["split"].isin(["gallery", "probe"]), "subject", "is both trained on and tested")
    return saved


def _meaning(text: str) -> float | str:
    return text if (number := to_number(text)) is None else number


def _save(path: Path, present: pd.DataFrame, saved: pd.DataFrame, settings: dict[str, str]) -> None:
    """Absent images keep their rows for when they return, except a gallery image that another has replaced."""
    absent = saved[~saved["id"].isin(present["id"])]
    replaced = (absent["split"] == "gallery") & absent["subject"].isin(present["subject"])
    absent = absent.assign(split=absent["split"].mask(replaced, "unused"))
    present = present.merge(saved.drop(columns=["subject", "split"]), on="id", how="left")
    write_table(path, by_id(pd.concat([present, absent]).assign(**settings).fillna("")))
