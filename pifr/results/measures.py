"""The metrics that a table can show, measured on one row's attempts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from pifr.errors import InputError
from pifr.metrics.estimates import Estimate
from pifr.metrics.identification import Ranking, open_set_credit, rank_credit
from pifr.metrics.measuring import Scores, accuracy, rank_rate, rate
from pifr.protocol.columns import UNKNOWN
from pifr.protocol.schema import AVERAGE
from pifr.results.attempts import Attempts, Unmeasurable
from pifr.tasks.registry import TASKS

_NAME = re.compile(r"(accuracy|eer|auc|fta|map)|(rank)-([1-9]\d{0,8})|(tar|open-set)@(0?\.\d+|\d(?:\.\d+)?e-\d+)")


@dataclass(frozen=True)
class Metric:
    kind: str
    level: float = 0

    @classmethod
    def parse(cls, name: str, task: str | None = None) -> Self:
        match = _NAME.fullmatch(name.strip().lower())
        if not match:
            raise InputError(
                f"{name!r} is not a metric; use rank-K, accuracy, eer, auc, tar@FAR, open-set@FAR, map or fta"
            )
        kind, *level = (group for group in match.groups() if group)
        owners = [own.kind for own in TASKS.values() if kind in own.own_metrics]
        if task and owners and task not in owners:
            raise InputError(f"{name} is a metric for {owners[0]}, but this experiment is {task}")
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
    return Metric.parse(TASKS[task].papers_metric)


@dataclass(frozen=True)
class Measurement:
    """Shares between 0 and 1. `repeats` has the value by fold, split or draw, where those are averaged."""

    estimate: Estimate
    total: int
    missed: int
    correct: float | None = None
    misses_wrong: float | None = None
    repeats: Mapping[int, float] | None = None
    has_folds: bool = False

    @classmethod
    def mean_of(cls, parts: Sequence[Self]) -> Self:
        """Each part counts the same, whatever its size."""
        correct, misses_wrong, repeats = (
            [value for part in parts if (value := getattr(part, name)) is not None]
            for name in ("correct", "misses_wrong", "repeats")
        )
        return cls(
            Estimate.mean_of([part.estimate for part in parts]),
            sum(part.total for part in parts),
            sum(part.missed for part in parts),
            sum(correct) if correct else None,
            fmean(misses_wrong) if misses_wrong else None,
            {key: fmean(own[key] for own in repeats if key in own) for key in set().union(*repeats)} or None,
            parts[0].has_folds,
        )


def averaged_columns(columns: Sequence[str]) -> list[str]:
    """Those whose mean is a row's average. An unknown pose is no pose, so it counts only where there is no other."""
    own = [column for column in columns if column != AVERAGE] or [AVERAGE]
    return [column for column in own if column != UNKNOWN] or own


def measure(metric: Metric, attempts: Attempts) -> Measurement:
    return _from_curve(metric, attempts) if metric.is_from_curve else _from_credit(metric, attempts)


def pooled_value(metric: Metric, attempts: Attempts) -> float:
    """The figure alone, which for a curve takes a fraction of the time that its uncertainty does."""
    if not metric.is_from_curve:
        return _from_credit(metric, attempts).estimate.value
    roc = attempts.scores.roc
    return roc.tar_at(metric.level) if metric.kind == "tar" else float(getattr(roc, metric.kind)())


def _from_curve(metric: Metric, attempts: Attempts) -> Measurement:
    scores, missed = attempts.scores, int(attempts["missed"].sum())
    if metric.kind != "tar":
        return Measurement(getattr(scores, metric.kind)(), len(scores.genuine) + len(scores.impostor), missed)
    require_resolution(len(scores.impostor), metric, "impostor scores")
    estimate = scores.tar_at(metric.level)
    return Measurement(estimate, len(scores.genuine), missed, round(estimate.value * len(scores.genuine)))


def _from_credit(metric: Metric, attempts: Attempts) -> Measurement:
    """The mean over folds, splits or draws of the attempts' mean credit."""
    counted = attempts.only(attempts["mated"]) if metric.kind in ("rank", "open-set") else attempts
    if not len(counted):
        raise Unmeasurable("no probe shows an enrolled subject")
    repeats, missed = counted["repeat"], counted["missed"]
    sizes = np.bincount(repeats)
    present = np.flatnonzero(sizes)
    weights = 1 / (sizes[repeats] * len(present)) if len(present) > 1 else None
    if metric.kind == "fta":
        credit, estimate = missed, rate(missed, counted.pictured, weights)
    elif metric.kind == "accuracy":
        if "accepted" not in counted.values:
            raise Unmeasurable("these scores came without a threshold from training data")
        credit = counted["accepted"] == counted["same"]
        estimate = accuracy(credit, counted.units, weights)
    else:
        ranking = Ranking(*(counted[name] for name in Ranking._fields))
        if metric.kind == "rank":
            credit = rank_credit(ranking.better, ranking.tied, int(metric.level))
            estimate = rank_rate(ranking, int(metric.level), counted.units, weights)
        else:
            # With no unknown people, each probe stands for one against the gallery without its own subject.
            unknown = attempts.only(~attempts["mated"]) if attempts.row_has_strangers else attempts
            require_resolution(len(unknown), metric, "unknown probes")
            credit = open_set_credit(ranking, unknown["impostor"], metric.level)
            scores = Scores(ranking.genuine, counted.units.own, unknown["impostor"], unknown.units)
            estimate = scores.tar_at(metric.level, rank_credit(ranking.better, ranking.tied, 1), weights)
    shares = np.bincount(repeats, credit)[present] / sizes[present]
    return Measurement(
        estimate,
        len(credit),
        int(missed.sum()),
        None if metric.kind == "fta" else float(credit.sum()),
        None if metric.kind == "fta" else float(np.average(credit * ~missed, weights=weights)),
        dict(zip(present.tolist(), shares.tolist(), strict=True)) if len(present) > 1 else None,
        attempts.task.has_folds,
    )


def require_resolution(count: int, metric: Metric, noun: str) -> None:
    if count * metric.level < 1 - 1e-9:
        raise Unmeasurable(f"{count} {noun} cannot show a false accept rate of {metric.level:g}")


def percent(share: float | np.floating) -> float:
    return round(100 * float(share), 10) + 0.0
