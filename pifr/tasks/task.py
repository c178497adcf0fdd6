"""What every kind of test has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Ints
from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, UnsuitedError
from pifr.features.lookup import FeatureLookup
from pifr.io.artifacts import Artifact, Writer, column_array
from pifr.protocol.columns import ESTIMATED, column_labels, is_estimate
from pifr.protocol.schema import AVERAGE, Columns, Experiment
from pifr.protocol.selection import OWN_PREFIX
from pifr.tasks.leakage import CONTENT, refuse_seen
from pifr.tasks.scoring import Comparisons, Fit, Outcome, Sides

KEY = ["dataset", "id", "rendition"]
COLUMN_NOTE = "Each column"  # how each note on the columns begins
IMAGE_COLUMNS = ["dataset", "id", "subject"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(ABC):
    """One split of the experiment `name`: the samples that train a model, and the cases that test it.

    A table of images has the samples' own columns and their `KEY`. A case is a probe or a pair, and counts in one
    `column` of the printed table. A task that comes back from a result has its test, and no training samples.
    """

    kind: ClassVar[str]
    own_metrics: ClassVar[tuple[str, ...]]  # the kinds that no other task has
    papers_metric: ClassVar[str]
    decimals: ClassVar[int]
    has_folds: ClassVar[bool]  # whether its splits test disjoint cases, or share their subjects

    name: str = ""
    number: int = 1
    experiment: Experiment = field(default_factory=lambda: Experiment(dataset=""))
    train: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    @abstractmethod
    def check(cls, experiment: Experiment) -> None:
        """Refuse an experiment that lacks a key which this task needs, or has one that it would ignore."""

    @classmethod
    @abstractmethod
    def resolve(cls, name: str, experiment: Experiment, datasets: Mapping[str, Dataset]) -> list[Self]:
        """The experiment's splits, numbered from 1. Whatever is missing is named here, before any image is read."""

    @abstractmethod
    def development(self) -> Self:
        """A test made from the training data alone, on which settings can be chosen."""

    @property
    @abstractmethod
    def tested(self) -> pd.DataFrame:
        """Each image of the test, once."""

    @property
    @abstractmethod
    def cases(self) -> pd.DataFrame: ...

    @abstractmethod
    def with_cases(self, cases: pd.DataFrame) -> Self: ...

    @abstractmethod
    def with_images(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        """With columns added to each table of tested images."""

    @abstractmethod
    def values_of(self, column: str) -> pd.Series | None:
        """Each case's value in a column of the samples, as text."""

    @abstractmethod
    def unlabelled(self, column: str) -> pd.DataFrame:
        """The images of one column that a method may adapt to."""

    @abstractmethod
    def refuse_unfair(self) -> None:
        """Refuse a test that is empty, or that compares an image with itself."""

    @abstractmethod
    def resembling(self, alike: Collection[tuple[str, str]]) -> Bools:
        """The cases that are made easy by these pairs of ids, which look like one image."""

    @abstractmethod
    def test(self, chain: Chain, cases: Ints, lookup: FeatureLookup) -> list[Outcome]:
        """Score these rows of the cases, in any number of parts."""

    @abstractmethod
    def tuning_figures(self, outcome: Outcome) -> tuple[float, float]:
        """The share of right answers, and a finer figure that breaks ties."""

    @abstractmethod
    def sides(self, outcome: Outcome) -> Sides:
        """All that measuring needs beside the outcome, with no text for each of perhaps millions of attempts."""

    @abstractmethod
    def comparisons(self, outcome: Outcome) -> Comparisons | None:
        """Every score, or None where there were too many to keep."""

    @abstractmethod
    def roles(self) -> str:
        """Who plays which part, as JSON. Baselines keep its hash, so every release must give the same."""

    @abstractmethod
    def parts(self) -> dict[str, pd.DataFrame]:
        """The images of each role, by the role's name."""

    @abstractmethod
    def description(self) -> str:
        """The size of the test and its level of chance, in sentences."""

    @abstractmethod
    def store(self, writer: Writer, prefix: str) -> None: ...

    @classmethod
    @abstractmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self: ...

    @property
    def usual_metrics(self) -> list[str]:
        return [self.papers_metric]

    @property
    def usual_columns(self) -> list[str]:
        """The columns of the samples that the table follows where nobody says."""
        return []

    @property
    def has_training_pairs(self) -> bool:
        return False

    @property
    def by(self) -> list[str]:
        """The columns of the samples that the table's columns follow."""
        rule = self.experiment.columns
        if self.experiment.column:
            return []
        return rule.by or (["pose"] if rule.pool_sides or rule.bins else self.usual_columns)

    @property
    def waits_for_estimates(self) -> bool:
        """Whether the table follows an angle that the samples lack, and that landmarks can give."""
        return any(is_estimate(name, [*self.tested, *self.cases]) for name in self.experiment.columns.by)

    def labelled(self, rule: Columns | None = None) -> Self:
        """With each case's `column` set by the experiment's rule, or by another."""
        if rule is not None:
            experiment = self.experiment.model_copy(update={"column": None, "columns": rule})
            return replace(self, experiment=experiment).labelled()
        if not self.by or self.cases.empty:
            return self.with_cases(self.cases.assign(column=self.experiment.column or AVERAGE))
        values = {}
        for name in self.by:
            own = self.values_of(OWN_PREFIX + name)
            if (found := self.values_of(name) if own is None else own) is None or (found == "").all():
                known = [str(key) for key in _stored(self.tested) if (self.tested[key] != "").any()]
                raise InputError(f"there is no column {name!r} to tabulate by; the images have {', '.join(known)}")
            values[name] = found
        given = {*map(str, self.tested), *map(str, self.cases)}.difference(ESTIMATED.values())
        rounded = [name for name in self.by if is_estimate(name, given)]
        return self.with_cases(self.cases.assign(column=column_labels(values, self.experiment.columns, rounded)))

    def only_column(self, column: str) -> Self:
        if not (kept := self.cases["column"] == column).any():
            raise InputError(f"there is no column {column!r}; there are {', '.join(self.cases['column'].unique())}")
        return self.with_cases(self.cases[kept].reset_index(drop=True))

    def with_content(self, lookup: FeatureLookup) -> Self:
        """Give each image its `CONTENT`, by which copies are known. One that has no features does not train."""
        known = replace(self.with_images(lookup.with_content), train=lookup.with_content(self.train))
        return known.without_training(lookup.blank(self.train))

    def refuse_seen(self, trained: pd.DataFrame) -> None:
        refuse_seen(trained, self.tested, self.experiment.shared_subjects)

    def without_training(self, left_out: Bools) -> Self:
        return replace(self, train=self.train[~left_out].reset_index(drop=True))

    def without_learning(self) -> Self:
        """With only the training images that a row needs even if it learns nothing."""
        return self.without_training(np.ones(len(self.train), bool))

    def shared_threshold(self, chain: Chain, lookup: FeatureLookup) -> float | None:
        """The training pairs' threshold for a chain that learns nothing, where all splits can share their scores."""
        return None

    def training_batch(self, lookup: FeatureLookup) -> Batch:
        if self.train.empty:
            raise UnsuitedError("there are no training images")
        return replace(lookup.batch(self.train), subjects=column_array(self.train["subject"]))

    def score(self, fits: Sequence[Fit], lookup: FeatureLookup) -> Outcome:
        """Test each fit on the cases that it serves."""
        parts = []
        for fit in fits:
            served = np.ones(len(self.cases), bool) if fit.column is None else self.cases["column"] == fit.column
            parts += self.test(fit.chain, np.flatnonzero(served), lookup)
        chain, matrices = fits[0].chain, [part.scores for part in parts if part.scores is not None]
        facts = {"steps": chain.specs, "chosen": fits[0].chosen, "summary": chain.summary()}
        return Outcome(
            pd.concat([part.attempts for part in parts], ignore_index=True),
            np.concatenate(matrices) if matrices else None,
            facts | {"threshold": chain.threshold},
        )

    def attempts(self, outcome: Outcome) -> pd.DataFrame:
        """The outcome's attempts, with the `dataset`, `id`, `subject` and `column` of each, and the `other` subject."""
        images, own, other, values, _ = self.sides(outcome)
        return outcome.attempts.assign(
            **{key: images[key].array.take(own) for key in IMAGE_COLUMNS},
            column=self.cases["column"].array.take(outcome.attempts["probe"].to_numpy()),
            other=images["subject"].array.take(other),
            **values,
        )

    def notes(self) -> list[str]:
        """What a reader must know about this split."""
        trained = set(self.train["subject"].tolist()) - {""}
        shared = self.experiment.shared_subjects and not trained.isdisjoint(self.tested["subject"].tolist())
        return ["Training and test share subjects, though no image."] * bool(shared) + self.column_notes()

    def counts(self, role: str) -> dict[str, int]:
        """What else than its images one of the `parts` has."""
        return {}

    def column_notes(self) -> list[str]:
        return [f"{COLUMN_NOTE} pools both sides."] * self.experiment.columns.pool_sides

    def content(self) -> list[Any]:
        """All that a built-in method can see of the split, apart from the features."""
        return [list(map(seen_columns, self.parts().values())), self.experiment.model_dump(exclude={"columns"})]

    @staticmethod
    def _store_images(writer: Writer, name: str, images: pd.DataFrame) -> None:
        """With the samples' own columns, so that a result can be tabulated again by any of them."""
        writer.add_table(name, images[["dataset", *_stored(images)]])


def _stored(images: pd.DataFrame) -> list[str]:
    return [key for key in images.columns if key not in (*CONTENT, "dataset", "rendition")]


def seen_columns(images: pd.DataFrame) -> list[list[str]]:
    """What a built-in method can see of the images, apart from their features."""
    return [images[key].tolist() for key in (*KEY, "subject", "pose")]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def lasting_names(images: pd.DataFrame) -> list[tuple[str, str]]:
    """Each image's subject and stem, which a dataset keeps in any folder and image format."""
    names = (sample_id.rpartition("/")[2].lower() for sample_id in images["id"].tolist())
    stems = (name.rpartition(".")[0] if "." in name.lstrip(".") else name for name in names)
    return list(zip(images["subject"].tolist(), stems, strict=True))
