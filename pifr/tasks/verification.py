"""Verification: each pair of images is judged to show one subject or two."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Floats, Ints
from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import DATASETS
from pifr.errors import InputError, UnsuitedError, some_of
from pifr.features.lookup import FeatureLookup
from pifr.io.artifacts import Artifact, Writer, column_array
from pifr.metrics.influence import linked_groups
from pifr.metrics.verification import Roc, best_threshold
from pifr.parallel import parallel_map, row_blocks
from pifr.poses import angle_of, natural_order
from pifr.protocol.columns import ESTIMATED, GAP
from pifr.protocol.schema import AVERAGE, Experiment, Selection
from pifr.protocol.selection import select, with_own_columns
from pifr.tasks.leakage import CONTENT, among, shows_same_image
from pifr.tasks.listed_pairs import SIDES, Among, ListedPairs, listed_scores
from pifr.tasks.scoring import BLOCK_ROWS, Comparisons, Outcome, Sides, beyond, without_blanks
from pifr.tasks.task import COLUMN_NOTE, IMAGE_COLUMNS, Task, counted, lasting_names

_EVEN_WITHIN = 0.01
_DESCRIBED_AT_ONCE = 64 << 20  # values; within this, an image is described once however many pairs it is in
_IDENTIFICATION_KEYS = ("train", "gallery", "probe", "divide", "draws", "gallery_per", "only_subjects", "open_set")


@dataclass(frozen=True, eq=False, kw_only=True)
class Verification(Task):
    """One fold of pairs. A subject or fold that is not known is "".

    In `pairs`, `first` and `second` are rows of `images`, and in `train_pairs` rows of `train`. An attempt has its
    `score` and, where the training pairs gave a threshold, whether it was `accepted`.

    The fold's pairs are the `pair_rows` of the whole list, and its training images the `train_rows` of the list's.
    """

    kind = "verification"
    own_metrics = ("accuracy",)
    papers_metric = "accuracy"
    decimals = 2
    has_folds = True

    images: pd.DataFrame
    pairs: pd.DataFrame
    listed: ListedPairs = field(default_factory=ListedPairs)
    pair_rows: Ints = field(default_factory=lambda: np.arange(0))
    train_rows: Ints = field(default_factory=lambda: np.arange(0))

    @classmethod
    def check(cls, experiment: Experiment) -> None:
        idle = [key for key in _IDENTIFICATION_KEYS if getattr(experiment, key)]
        if idle := idle + ["combine"] * (experiment.combine != "max"):
            raise InputError(f"verification follows the dataset's pairs and folds, so {idle[0]} does not apply")

    @classmethod
    def resolve(cls, name: str, experiment: Experiment, datasets: Mapping[str, Dataset]) -> list[Self]:
        dataset = datasets[experiment.dataset]
        if dataset.pairs is None:
            raise InputError(f"verification needs pairs, and {dataset.label} lists none")
        samples = select(Selection(low_resolution=experiment.low_resolution), dataset).reset_index(drop=True)
        known, named = pd.Index(samples["id"]), {side: dataset.pairs[side].astype("category").cat for side in SIDES}
        rows = {side: known.get_indexer(ids.categories)[ids.codes] for side, ids in named.items()}
        if absent := {name for side in SIDES for name in dataset.pairs[side][rows[side] < 0]}:
            raise InputError(f"the pairs name images that are missing: {some_of(sorted(absent))}")
        pairs = with_own_columns(dataset.pairs).assign(**rows)
        return cls._folds(name, experiment, ListedPairs(samples, pairs, is_tested_whole=True))

    def development(self) -> Self:
        """Hold out the last training fold."""
        if self.train_pairs.empty:
            raise UnsuitedError("tuning needs pairs in training folds, and there are none")
        return self._folds(self.name, self.experiment, ListedPairs(self.train, self.train_pairs))[-1]

    @classmethod
    def _folds(cls, name: str, experiment: Experiment, listed: ListedPairs) -> list[Self]:
        """Test each fold of the list. The rest trains, less the fold's images and, if apart, its subjects."""
        samples, folds = listed.samples, []
        members = listed.pairs.groupby("fold", observed=True).indices
        whole = cls(
            name=name,
            experiment=experiment,
            train=samples,
            images=samples,
            pairs=listed.pairs,
            listed=listed,
            train_rows=np.arange(len(samples)),
        )
        for number, fold in enumerate(natural_order(map(str, members)), 1):
            rows = np.asarray(members[fold])
            left_out = _is_paired(pairs := listed.pairs.take(rows), len(samples))
            images, pairs = _only(samples, pairs, left_out)
            if not experiment.shared_subjects:
                left_out |= among(samples["subject"], set(images["subject"].tolist()) - {""})
                left_out |= among(samples["fold"], {fold} - {""}) if "fold" in samples else False
            own = replace(whole, number=number, images=images, pairs=pairs.assign(column=AVERAGE), pair_rows=rows)
            folds.append(own.without_training(left_out))
        return folds

    @cached_property
    def train_pairs(self) -> pd.DataFrame:
        kept = np.bincount(self.train_rows, minlength=len(self.listed.samples)) > 0
        return _only(self.listed.samples, self.listed.pairs, kept)[1]

    @property
    def _trained(self) -> Among:
        return self.listed.among(self.train_rows)

    @property
    def tested(self) -> pd.DataFrame:
        return self.images

    @property
    def cases(self) -> pd.DataFrame:
        return self.pairs

    @property
    def has_training_pairs(self) -> bool:
        return self._trained.has_both_kinds

    @property
    def usual_metrics(self) -> list[str]:
        """Accuracy takes a threshold, which only training pairs can place."""
        return super().usual_metrics if self.has_training_pairs else ["eer", "auc"]

    def with_cases(self, cases: pd.DataFrame) -> Self:
        images, pairs = _only(self.images, cases, _is_paired(cases, len(self.images)))
        return replace(self, images=images, pairs=pairs)

    def with_images(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        return replace(self, images=change(self.images))

    def values_of(self, column: str) -> pd.Series | None:
        """The pair's own value, or else its second image's. `NAME_gap` is the difference of the images' angles."""
        if column in self.pairs and column not in SIDES:
            return self.pairs[column].astype(str)
        if column in self.images:
            return self._side("second", column)
        name = column.removesuffix(GAP)
        name = name if name in self.images else ESTIMATED.get(name, "")
        if not column.endswith(GAP) or name not in self.images:
            return None
        angles = self.images[name].map(angle_of).to_numpy(float)
        gaps = np.abs((angles[self.pairs["first"]] - angles[self.pairs["second"]] + 180) % 360 - 180)
        return pd.Series(gaps).map(lambda gap: "" if np.isnan(gap) else f"{gap:.6g}")

    def unlabelled(self, column: str) -> pd.DataFrame:
        return self.images.iloc[self.pairs["second"][self.pairs["column"] == column]]

    def with_content(self, lookup: FeatureLookup) -> Self:
        """Folds may be public and beyond mending, so a copy of a tested image is taken out of training."""
        known = super().with_content(lookup)
        return known.without_training(shows_same_image(known.train, known.images))

    def without_training(self, left_out: Bools) -> Self:
        return replace(super().without_training(left_out), train_rows=self.train_rows[~left_out])

    def without_learning(self) -> Self:
        return self.without_training(~self._trained.images[self.train_rows])

    def shared_threshold(self, chain: Chain, lookup: FeatureLookup) -> float | None:
        if (scores := self._shared_scores(chain, lookup)) is None:
            return None
        trained, same = self._trained.pairs, self.listed.same
        return best_threshold(scores[trained & same], scores[trained & ~same])

    def _shared_scores(self, chain: Chain, lookup: FeatureLookup) -> Floats | None:
        """The whole list's, where the chain gives a pair the same score in every fold."""
        is_shared = self.listed.is_tested_whole and not (chain.learns or chain.columns)
        return self.listed.scores(chain, lookup) if is_shared and _are_few(self.listed.samples, lookup) else None

    def training_batch(self, lookup: FeatureLookup) -> Batch:
        batch, pairs = super().training_batch(lookup), self.train_pairs
        if (self.train["subject"] == "").any():
            first, second = pairs[SIDES].to_numpy(np.intp)[pairs["same"].to_numpy(bool)].T
            batch = replace(batch, subjects=linked_groups(first, second, len(self.train)).astype(str))
        if not self.has_training_pairs:
            return batch
        return replace(
            batch, pairs=pairs[SIDES].to_numpy(), same=pairs["same"].to_numpy(), folds=column_array(pairs["fold"])
        )

    def refuse_unfair(self) -> None:
        """A public list is scored as it is, so that figures on it stay comparable."""
        if self.experiment.dataset in DATASETS:
            return
        first, second = (self.pairs[side].to_numpy()[self.pairs["same"]] for side in SIDES)
        contents = (np.asarray(self.images[key]) for key in CONTENT)
        if (copies := np.any([(own[first] == own[second]) & (own[first] != "") for own in contents], axis=0)).any():
            ids = self.images["id"].to_numpy()
            examples = some_of(ids[first[copies]] + " = " + ids[second[copies]], 3)
            raise InputError(f"{copies.sum()} matched pairs compare an image with its copy: {examples}")

    def resembling(self, alike: Collection[tuple[str, str]]) -> Bools:
        sides = zip(*(self._side(side, "id").tolist() for side in SIDES), strict=True)
        return np.fromiter(map(set(alike).__contains__, sides), bool) & self.pairs["same"].to_numpy()

    def test(self, chain: Chain, cases: Ints, lookup: FeatureLookup) -> list[Outcome]:
        images, sides, same = self.images, self.pairs[SIDES].to_numpy(), self.pairs["same"].to_numpy()
        marked = lookup.missed(images), lookup.blank(images)
        missed, blank = (marks[sides[:, 0]] | marks[sides[:, 1]] for marks in marked)
        images = without_blanks(images, lookup)
        is_whole_fold = len(self.pair_rows) == len(self.pairs)
        shared = self._shared_scores(chain, lookup) if is_whole_fold and self.has_training_pairs else None

        def score(block: slice) -> Outcome:
            rows = cases[block]
            scores = (
                listed_scores(chain, images, sides[rows], lookup) if shared is None else shared[self.pair_rows[rows]]
            )
            accepted = {} if chain.threshold is None else {"accepted": scores.astype(float) > chain.threshold}
            if blank[rows].any():  # a pair that could not be compared is an error either way
                worst = np.where(same[rows], -1, 1) * beyond(scores)
                scores = np.where(blank[rows], worst, scores).astype(scores.dtype)
                accepted = {key: np.where(blank[rows], ~same[rows], values) for key, values in accepted.items()}
            return Outcome(pd.DataFrame({"probe": rows, "draw": 0, "missed": missed[rows], "score": scores} | accepted))

        blocks = row_blocks(len(cases), len(cases) if _are_few(images, lookup) else BLOCK_ROWS)
        return list(parallel_map(score, blocks, "pairs", remote=True))

    def tuning_figures(self, outcome: Outcome) -> tuple[float, float]:
        """The accuracy or, with no threshold, the share that is right at the equal error rate."""
        attempts, same = outcome.attempts, self.pairs["same"].to_numpy()[outcome.attempts["probe"]]
        if "accepted" in attempts:
            return float(np.mean(attempts["accepted"] == same)), 0.0
        scores = attempts["score"].to_numpy()
        return 1 - float(Roc.from_scores(scores[same], scores[~same]).eer()), 0.0

    def attempts(self, outcome: Outcome) -> pd.DataFrame:
        """`id` and `subject` are the second image's, and `other_id` and `other` the first's."""
        return super().attempts(outcome).assign(other_id=self.images["id"].array.take(self.sides(outcome).other))

    def sides(self, outcome: Outcome) -> Sides:
        rows = outcome.attempts["probe"].to_numpy()
        first, second, same = (self.pairs[name].to_numpy()[rows] for name in (*SIDES, "same"))
        return Sides(self.images[IMAGE_COLUMNS], second, first, {"same": same})

    def comparisons(self, outcome: Outcome) -> Comparisons:
        rows = outcome.attempts["probe"].to_numpy()
        scores, same = outcome.attempts["score"].to_numpy(), self.pairs["same"].to_numpy()[rows]
        return Comparisons(scores, same, np.arange(len(rows), dtype=np.int32))

    def roles(self) -> str:
        """The sorted (name, name, same) of the pairs. Each name is sorted and spelled once, for all its pairs."""
        own = lasting_names(self.images)
        names = sorted(set(own))
        ranks = np.array(list(map({name: rank for rank, name in enumerate(names)}.__getitem__, own)), np.int64)
        first, second = (ranks[self.pairs[side]] for side in SIDES)
        first, rest = np.divmod(
            np.sort((first * len(names) + second) * 2 + self.pairs["same"].to_numpy()), 2 * len(names)
        )
        spelled = np.array([f"[{_quoted(subject)}, {_quoted(stem)}]" for subject, stem in names], object)
        starts, ends = ", [" + spelled, ", " + spelled[:, None] + np.array([", false]", ", true]"], object)
        parts = np.column_stack([starts[first], ends.ravel()[rest]]).ravel().tolist()
        parts[0] = "[[" + parts[0].removeprefix(", ")
        parts.append("]]")
        return "".join(parts)

    def parts(self) -> dict[str, pd.DataFrame]:
        return {"train": self.train, "test": self.images}

    def counts(self, role: str) -> dict[str, int]:
        return {"pairs": len(self.pairs)} if role == "test" else {}

    def content(self) -> list[Any]:
        rows = [self.train_rows, self.pair_rows, len(self.pairs), self.images["id"].tolist()]
        return [self.listed.content, *rows, self.experiment.model_dump(exclude={"columns"})]

    def description(self) -> str:
        matched = int(self.pairs["same"].sum())
        sizes = f"{matched:,} matched and {counted(len(self.pairs) - matched, 'mismatched pair')}"
        chance = max(share := matched / len(self.pairs), 1 - share)
        uneven = "; eer and auc do not depend on that share" * (abs(share - 0.5) > _EVEN_WITHIN)
        return (
            f"The test has {sizes} of {counted(len(self.images), 'image')}. "
            f"One answer to all of them has an accuracy of {chance:.1%}{uneven}."
        )

    def notes(self) -> list[str]:
        unnamed = "The subjects are not named, so training and test share no image but may share people."
        return super().notes() + [unnamed] * bool((self.train["subject"] == "").any())

    def column_notes(self) -> list[str]:
        by_image = [name for name in self.by if name in self.images and name not in self.pairs]
        return super().column_notes() + [
            f"{COLUMN_NOTE} goes by the {name} of a pair's second image." for name in by_image
        ]

    def store(self, writer: Writer, prefix: str) -> None:
        self._store_images(writer, f"{prefix}.images", self.images)
        writer.add_table(f"{prefix}.pairs", self.pairs)

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        if artifact.metadata["format_version"] == 1:  # it has a line for each pair in both tables
            first, second = artifact.table(f"{prefix}.gallery"), artifact.table(f"{prefix}.probes")
            return cls.of_sides(first, second, second[["same", "column"]].assign(first=first.index, second=first.index))
        return cls(images=artifact.table(f"{prefix}.images"), pairs=artifact.table(f"{prefix}.pairs"))

    @classmethod
    def of_sides(cls, first: pd.DataFrame, second: pd.DataFrame, pairs: pd.DataFrame) -> Self:
        """From `pairs` whose two sides count the rows of a table each. An image may stand in both, and often."""
        both = pd.concat([first, second], ignore_index=True)[IMAGE_COLUMNS]
        rows = both.groupby(IMAGE_COLUMNS, sort=False).ngroup().to_numpy()
        pairs = pairs.assign(first=rows[pairs["first"]], second=rows[len(first) + pairs["second"]])
        return cls(images=both.drop_duplicates(ignore_index=True), pairs=pairs)

    def _side(self, side: str, column: str) -> pd.Series:
        return self.images[column].take(self.pairs[side].to_numpy()).reset_index(drop=True)


def _are_few(images: pd.DataFrame, lookup: FeatureLookup) -> bool:
    return len(images) * math.prod(lookup.block_shape) <= _DESCRIBED_AT_ONCE


def _is_paired(pairs: pd.DataFrame, images: int) -> Bools:
    is_paired = np.zeros(images, bool)
    for side in SIDES:
        is_paired[pairs[side].to_numpy(np.intp)] = True
    return is_paired


def _only(images: pd.DataFrame, pairs: pd.DataFrame, kept: Bools) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `kept` images and the pairs among them, numbered afresh."""
    if not kept.all():
        first, second = (pairs[side].to_numpy(np.intp) for side in SIDES)
        whole, rows = kept[first] & kept[second], np.cumsum(kept) - 1
        pairs = pairs[whole].assign(first=rows[first[whole]], second=rows[second[whole]])
    return images[kept].reset_index(drop=True), pairs.reset_index(drop=True)
