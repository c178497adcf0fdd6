"""A subject-disjoint split for data that come without one, saved so that it only ever grows."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.own.gallery_choice import Wanted, comparable, matching, most_frontal, spelled
from pifr.datasets.own.split_files import GALLERY_COLUMN, read_split, write_split
from pifr.datasets.shuffling import shuffled
from pifr.errors import InputError, some_of
from pifr.io.text_files import column_name

logger = logging.getLogger(__name__)

_FEWEST_TEST_SUBJECTS = 2
_NO_COLUMN, _AUTOMATIC = "(none)", "(automatic)"


def assign_split(
    dataset: Dataset,
    path: Path | None,
    *,
    seed: int = 0,
    train_share: float = 0.5,
    keep_together: str | None = None,
    gallery: Wanted | None = None,
    repeat: int = 1,
) -> Dataset:
    """The dataset with a `split` for every sample. What the CSV at `path` has decided stays; the rest is added to it.

    Of the subjects that can be tested, `train_share` train, as do all that cannot. A test subject's `gallery` is its
    images with the given values in the given columns, or else one frontal image, and its other images are `probe`.
    An image is `unused` if it has a gallery image's subject and value in the column `keep_together`, or looks like a
    copy of an image with another role. Each `repeat` after the first is drawn afresh from the seed, and is not saved;
    nor is a split with no `path`.
    """
    from pifr.datasets.look_alikes import look_alikes

    if not 0 <= train_share < 1:
        raise InputError(f"the share of training subjects must be at least 0 and below 1, not {train_share}")
    keep_together = column_name(keep_together) if keep_together else None
    if keep_together and keep_together not in dataset.samples:
        raise InputError(f"there is no column {keep_together!r} to keep together among {some_of(dataset.samples, 12)}")
    settings = {"seed": str(seed), "train_share": str(float(train_share)), "keep_together": keep_together or _NO_COLUMN}
    wanted = spelled(gallery or {})
    choice = " and ".join(f"{name} {' or '.join(values)}" for name, values in wanted.items()) or _AUTOMATIC

    given = dataset.samples.reset_index(drop=True)
    samples = given[["id", "subject"]].assign(
        person=pd.factorize(given["subject"])[0].astype(np.int32),
        group=given[keep_together].map(comparable) if keep_together else given["id"],
        fits=matching(given, wanted) if wanted else most_frontal(given),
    )
    path = path if repeat == 1 else None
    saved = read_split(path, settings, samples) if path and path.exists() else samples.iloc[:0, :2].assign(split="")
    earlier = samples["id"].map(saved.set_index("id")["split"]).astype(object)
    saved_choice = choice if saved.empty else saved.iloc[0].get(GALLERY_COLUMN, _AUTOMATIC)
    # The file's test subjects serve any gallery, so that galleries can be compared on the same people.
    tested = samples["subject"].isin(_subjects(saved, "gallery", "probe"))
    samples["split"] = earlier if choice == saved_choice else earlier.mask(tested)

    draw = _Draw(samples, saved, (seed,) if repeat == 1 else (seed, repeat), train_share, enrols_all=bool(wanted))
    splits = draw.splits(look_alikes(dataset.files()))

    # What stands in for the saved gallery, because that is absent or another is asked for, holds for this run only.
    waiting = _subjects(saved[~saved["id"].isin(samples["id"])], "gallery")
    enrolled = samples["subject"].isin(samples["subject"][splits == "gallery"])
    for_now = (choice != saved_choice) | samples["subject"].isin(waiting) | (tested & ~enrolled)
    kept = splits.mask(for_now, earlier.fillna(splits.mask(tested | enrolled, "probe")))
    if path and (kept != earlier).any():
        rows = samples[["id", "subject"]].assign(split=kept)
        write_split(path, rows, saved, settings | {GALLERY_COLUMN: saved_choice})
    return replace(dataset, samples=given.assign(split=splits.astype(str)))


def _subjects(rows: pd.DataFrame, *splits: str) -> set[str]:
    return set(rows["subject"][rows["split"].isin(splits)].tolist())


@dataclass(frozen=True)
class _Draw:
    """`samples` has `id`, `subject` and its number `person`, and the `group` that is kept together.

    It also says whether each image `fits` the gallery, and has its settled `split` or NaN.
    """

    samples: pd.DataFrame
    saved: pd.DataFrame
    seed: tuple[int, ...]
    train_share: float
    enrols_all: bool

    def splits(self, alike: Ints) -> pd.Series:
        """Each sample's role. `alike` has the positions of the pairs that look like copies."""
        subjects = self.samples["subject"]
        splits = self._roles(alike)
        if not self._can_test(splits) and self._can_test(regardless := self._roles(alike[:0])):
            logger.warning("nearly all of each subject's images look alike, so the split cannot keep copies apart")
            splits = regardless
        enrolled = subjects.isin(subjects[splits == "gallery"])
        if (count := subjects[enrolled].nunique()) < _FEWEST_TEST_SUBJECTS:
            image = "an image that the gallery asks for" if self.enrols_all else "a frontal image"
            raise InputError(
                f"a split needs {_FEWEST_TEST_SUBJECTS} test subjects, each with {image} and another image to use as "
                f"a probe, and there are {count}"
            )
        if (stranded := (splits == "probe") & ~enrolled).any():
            logger.warning("not tested, for lack of a gallery image: %s", some_of(subjects[stranded].unique()))
        return splits.mask(stranded, "unused")

    def _can_test(self, splits: pd.Series) -> bool:
        return self.samples["subject"][splits == "probe"].nunique() >= _FEWEST_TEST_SUBJECTS

    def _roles(self, alike: Ints) -> pd.Series:
        samples = self.samples
        suits = self._suits_gallery(alike)
        tested = samples["subject"].isin(self._test_subjects(set(samples["subject"][suits].tolist())))
        splits = samples["split"].fillna(tested.map({True: "probe", False: "train"}))
        splits[tested & self._enrolled(suits, alike)] = "gallery"

        gallery = splits == "gallery"
        splits[gallery.groupby([samples["subject"], samples["group"]]).transform("any") & ~gallery] = "unused"
        # Of two copies, the gallery image stays; else the one that the file has settled; else the one that trains.
        rank = np.where(gallery, 0, 1 + 2 * samples["split"].isna() + (splits == "probe"))
        roles = pd.factorize(splits.mask(splits == "unused"))[0].astype(np.int8)[alike]  # -1 where unused
        apart = alike[(roles[:, 0] != roles[:, 1]) & (roles >= 0).all(axis=1)]
        splits.iloc[apart[np.arange(len(apart)), rank[apart].argmax(axis=1)]] = "unused"
        return splits

    def _suits_gallery(self, alike: Ints) -> pd.Series:
        """Which images fit the gallery, and would leave their subject a probe."""
        samples = self.samples
        usable, subject = samples["split"] != "unused", samples["person"].to_numpy()
        group = samples.groupby(["subject", "group"]).ngroup().to_numpy(np.int32)
        image, other = np.concatenate([alike, alike[:, ::-1]]).T
        takes_a_probe = (subject[image] == subject[other]) & (group[image] != group[other]) & usable.to_numpy()[other]
        if not self.enrols_all:
            lost = usable.groupby(group).transform("sum") + np.bincount(image[takes_a_probe], minlength=len(samples))
            return samples["fits"] & usable & (usable.groupby(subject).transform("sum") > lost)
        enrolled = samples["fits"] & usable
        probes = usable & ~enrolled.groupby(group).transform("any")
        probes.iloc[other[takes_a_probe & enrolled.to_numpy()[image]]] = False
        return enrolled & probes.groupby(subject).transform("any")

    def _test_subjects(self, testable: set[str]) -> set[str]:
        settled = _subjects(self.saved, "gallery", "probe") & set(self.samples["subject"].tolist())
        wanted = max(_FEWEST_TEST_SUBJECTS, round((1 - self.train_share) * len(testable | settled)))
        newcomers = shuffled(testable - _subjects(self.saved, "train") - settled, *self.seed)
        return settled.union(newcomers[: max(wanted - len(settled), 0)])

    def _enrolled(self, suits: pd.Series, alike: Ints) -> pd.Series:
        """Which images join the gallery if their subject is tested."""
        samples = self.samples
        if self.enrols_all:
            return samples["fits"] & (samples["split"] != "unused")
        subject = samples["person"].to_numpy()
        under_two_names = samples.index.isin(alike[subject[alike[:, 0]] != subject[alike[:, 1]]].ravel())
        candidates = samples.assign(drawbacks=2 * ~suits + under_two_names)
        candidates = candidates[samples["fits"] & ~samples["subject"].isin(_subjects(samples, "gallery"))]
        ordered = candidates.set_index("id").loc[shuffled(candidates["id"].tolist(), *self.seed)]
        return samples["id"].isin(ordered.sort_values("drawbacks", kind="stable").drop_duplicates("subject").index)
