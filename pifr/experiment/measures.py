"""The metrics that a table can show, measured on one row's attempts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import fmean
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Floats, Ints
from pifr.errors import InputError
from pifr.experiment.result import Comparisons, Result
from pifr.metrics.identification import Ranking, open_set_credit, rank_credit
from pifr.metrics.resampling import resampled_rate, resampled_roc, subject_weights
from pifr.metrics.verification import Roc

_NAME = re.compile(r"(accuracy|eer|auc|fta)|(rank)-([1-9]\d{0,8})|(tar|open-set)@(0?\.\d+|\d(?:\.\d+)?e-\d+)")
_ONLY_IN = {"rank": "identification", "open-set": "identification", "accuracy": "verification"}
_MEASURED = ("missed", "mated", "accepted", "same", *Ranking._fields)


@dataclass(frozen=True)
class Metric:
    kind: str
    level: float = 0

    @classmethod
    def parse(cls, name: str, task: str | None = None) -> Self:
        match = _NAME.fullmatch(name.strip().lower())
        if not match:
            raise InputError(
                f"{name!r} is no metric; there are rank-K, accuracy, eer, auc, tar@FAR, open-set@FAR and fta"
            )
        kind, *level = (group for group in match.groups() if group)
        if task and _ONLY_IN.get(kind, task) != task:
            raise InputError(f"{name} is a figure of {_ONLY_IN[kind]}, and this is {task}")
        return cls(kind, *map(float, level))

    @property
    def lower_is_better(self) -> bool:
        return self.kind in ("eer", "fta")

    @property
    def is_from_curve(self) -> bool:
        return self.kind in ("eer", "auc", "tar")

    def __str__(self) -> str:
        return {"rank": f"rank-{self.level:.0f}"}.get(
            self.kind, f"{self.kind}@{self.level:g}" if self.level else self.kind
        )


def usual_metric(task: str) -> Metric:
    """The papers' figure."""
    return Metric("rank", 1) if task == "identification" else Metric("accuracy")


class Unmeasurable(Exception):
    """The attempts cannot give this figure, for the reason in the message."""


@dataclass(frozen=True)
class Measurement:
    """Shares between 0 and 1. `repeats` has the value by fold, split or draw, where those are averaged."""

    value: float
    resampled: Floats
    subjects: Ints  # those whom its attempts belong to
    total: int
    missed: int
    correct: float | None = None
    misses_wrong: float | None = None
    repeats: Mapping[int, float] | None = None

    @property
    def can_be_resampled(self) -> bool:
        """One subject is drawn every time, which would pass for certainty."""
        return len(self.subjects) > 1

    @classmethod
    def mean_of(cls, parts: Sequence[Self]) -> Self:
        """Each part counts the same, whatever its size."""
        correct, misses_wrong, repeats = (
            [value for part in parts if (value := getattr(part, name)) is not None]
            for name in ("correct", "misses_wrong", "repeats")
        )
        return cls(
            float(np.mean([part.value for part in parts])),
            np.ma.masked_invalid([part.resampled for part in parts]).mean(axis=0).filled(np.nan),
            np.unique(np.concatenate([part.subjects for part in parts])),
            sum(part.total for part in parts),
            sum(part.missed for part in parts),
            sum(correct) if correct else None,
            float(np.mean(misses_wrong)) if misses_wrong else None,
            {key: fmean(own[key] for own in repeats if key in own) for key in set().union(*repeats)} or None,
        )


@lru_cache(maxsize=1)  # a table's rows mostly share their subjects
def _weights_for(subjects: int) -> Floats:
    """Each subject's lie together, so that a column with few subjects reads only theirs."""
    return np.asfortranarray(subject_weights(subjects))


class RowMeasures:
    def __init__(self, result: Result, row_id: str) -> None:
        self._result, self._row_id = result, row_id
        self.attempts = result.attempts(row_id)
        self.subjects, names = pd.factorize(self.attempts["subject"], sort=True)
        self.weights = _weights_for(len(names))
        self._members = self.attempts.groupby("column").indices
        self._repeats = self.attempts.groupby(["trial", "draw"]).ngroup().to_numpy()
        self._values = {name: self.attempts[name].to_numpy() for name in _MEASURED if name in self.attempts}

    def members(self, column: str) -> Ints:
        """The attempts that count in a column."""
        return np.asarray(self._members.get(column, ()), np.intp)

    def measure(self, metric: Metric, column: str) -> Measurement:
        if metric.is_from_curve:
            return self._from_curve(metric, self.members(column))
        counted, credit = self.credit(metric, column)
        missed = self._values["missed"][counted]
        present, subjects = np.unique(self.subjects[counted], return_inverse=True)
        weights = self.weights if len(present) == self.weights.shape[1] else self.weights[:, present]
        repeats, index, sizes = np.unique(self._repeats[counted], return_inverse=True, return_counts=True)
        shares, found_shares = (np.bincount(index, values) / sizes for values in (credit, credit * ~missed))
        return Measurement(
            float(shares.mean()),
            resampled_rate(credit, subjects, weights),
            present,
            len(credit),
            int(missed.sum()),
            None if metric.kind == "fta" else float(credit.sum()),
            None if metric.kind == "fta" else float(found_shares.mean()),
            dict(zip(repeats.tolist(), shares.tolist(), strict=True)) if len(repeats) > 1 else None,
        )

    def credit(self, metric: Metric, column: str) -> tuple[Ints, Floats]:
        """The column's attempts that count, and the credit of each from 0 to 1."""
        rows = self.members(column)
        values = {name: array[rows] for name, array in self._values.items()}
        counts = values["mated"] if metric.kind in ("rank", "open-set") else np.ones(len(rows), bool)
        if not counts.any():
            raise Unmeasurable("no probe of an enrolled subject")
        if metric.kind == "fta":
            credit = values["missed"]
        elif metric.kind == "accuracy":
            if "accepted" not in values:
                raise Unmeasurable("these scores came without a threshold from training data")
            credit = values["accepted"] == values["same"]
        elif metric.kind == "rank":
            credit = rank_credit(values["better"], values["tied"], int(metric.level))
        else:
            ranking = Ranking(*(values[name] for name in Ranking._fields))
            # With no unknown people, each probe stands for one against the gallery without its own subject.
            unknown = ranking.impostor if self._values["mated"].all() else ranking.impostor[~counts]
            _require_resolution(len(unknown), metric, "unknown probes")
            credit = open_set_credit(ranking, unknown, metric.level)
        return rows[counts], credit[counts].astype(float)

    @cached_property
    def comparisons(self) -> Comparisons:
        try:
            return self._result.comparisons(self._row_id)
        except InputError as error:
            raise Unmeasurable(str(error)) from None

    def _from_curve(self, metric: Metric, members: Ints) -> Measurement:
        scores, same, attempt = self.comparisons
        inside = np.bincount(members, minlength=len(self.attempts)) > 0
        genuine, impostor = inside[attempt] & same, inside[attempt] & ~same
        if not (genuine.any() and impostor.any()):
            raise Unmeasurable("it takes both genuine and impostor scores")
        _require_resolution(int(impostor.sum()), metric, "impostor scores")
        exact = Roc.from_scores(scores[genuine], scores[impostor])
        resampled = resampled_roc(
            scores[genuine],
            self.subjects[attempt[genuine]],
            scores[impostor],
            self.subjects[attempt[impostor]],
            self.weights,
        )
        value, values = (
            roc.tar_at(metric.level) if metric.kind == "tar" else getattr(roc, metric.kind)()
            for roc in (exact, resampled)
        )
        values = np.where(np.isnan(resampled.far[:, 0]), np.nan, values)
        missed = int(self._values["missed"][members].sum())
        total = int(genuine.sum() if metric.kind == "tar" else genuine.sum() + impostor.sum())
        correct = round(float(value) * total) if metric.kind == "tar" else None
        return Measurement(float(value), values, np.unique(self.subjects[members]), total, missed, correct)


def _require_resolution(count: int, metric: Metric, noun: str) -> None:
    if metric.level and count * metric.level < 1 - 1e-9:
        raise Unmeasurable(f"{count} {noun} cannot show a false accept rate of {metric.level:g}")
