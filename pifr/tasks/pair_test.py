"""Listed pairs of images or templates, scored as insightface scores the packs and IJB's 1:1 test."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from operator import call
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Array, Floats, Ints
from pifr.io.artifacts import Artifact, Writer
from pifr.metrics.community import grid_decisions, nearest_threshold
from pifr.metrics.influence import Units
from pifr.metrics.measuring import Scores, accuracy, rate
from pifr.numerics.cosines import pair_cosines, unit_length
from pifr.parallel import parallel_map
from pifr.tasks.listed_pairs import SIDES
from pifr.tasks.scoring import Outcome
from pifr.tasks.set_test import Credits, Embeddings, Figure, SetTest
from pifr.tasks.task import counted
from pifr.tasks.verification import Verification

_USUAL_FAR = 1e-4
_BEYOND_COSINES = 2.0
_RULES = {
    "accuracy": "Accuracy follows insightface: each fold is judged at the best of the thresholds 0, 0.01, ..., 3.99 on "
    "the other folds, on the squared distance of unit vectors.",
    "tar": "TAR follows insightface: it is read at the point of the ROC whose false accept rate is nearest, above or "
    "below.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class PairTest(SetTest, Verification):
    """All of a set's pairs. If they have a `fold`, counted from 1, an attempt has that fold's `threshold` too.

    Images with the same `unit` are known to show one person.
    """

    kind = "benchmark pairs"
    own_metrics = ("accuracy",)

    @classmethod
    def of(cls, images: pd.DataFrame, pairs: pd.DataFrame) -> Self:
        name = images["dataset"].iloc[0]
        column = pd.Categorical.from_codes(np.zeros(len(pairs), np.int8), pd.Index([name]), validate=False)
        return cls(name=name, images=images, pairs=pairs.assign(column=column))

    @property
    def metric_kinds(self) -> tuple[str, ...]:
        return ("accuracy",) * ("fold" in self.pairs) + ("tar", "eer", "auc", "fta")

    @property
    def usual_metrics(self) -> list[str]:
        return ["accuracy" if "fold" in self.pairs else f"tar@{_USUAL_FAR:g}"]

    @property
    def impostors(self) -> int:
        return len(self.pairs) - int(np.count_nonzero(self._column("same")))

    @property
    def own_columns(self) -> list[str]:
        return [*super().own_columns, *self.pairs.columns.drop([*SIDES, "column"])]

    def rule(self, kind: str) -> str | None:
        return _RULES.get(kind)

    def judge(self, embeddings: Embeddings) -> Outcome:
        units, items = unit_length(embeddings.values), self.images["item"].to_numpy()
        rows, same = embeddings.rows[items].astype(np.int32), self._column("same")
        scores = pair_cosines(units, *(rows[self._column(side)] for side in SIDES))
        is_blank = ~np.asarray(units.any(axis=1))[rows]
        blank, decisions = self._involve(is_blank), {}
        if "fold" in self.pairs:
            folds = self._column("fold") - 1
            # A pair that no threshold accepts has no say in the choice of one.
            accepted, thresholds = grid_decisions(np.where(blank, -1, scores), same, folds)
            decisions = {"accepted": np.where(blank, ~same, accepted), "threshold": thresholds[folds]}
        scores[blank] = np.where(same[blank], -_BEYOND_COSINES, _BEYOND_COSINES)  # an error either way
        attempts = {
            "probe": np.arange(len(same), dtype=np.int32),
            "draw": np.zeros(len(same), np.int8),
            "missed": self._involve(is_blank | embeddings.missed[items]),
            "score": scores,
        }
        return Outcome(pd.DataFrame(attempts | decisions, copy=False))

    def figure(self, outcome: Outcome, kind: str, level: float) -> Figure:
        same, missed = self._column("same"), outcome.attempts["missed"].to_numpy()
        if kind == "fta":
            return Figure(rate(missed, self._units), Credits(np.arange(len(same)), missed, self._units, missed))
        if kind == "accuracy":
            right, folds = outcome.attempts["accepted"].to_numpy() == same, self._column("fold") - 1
            sizes = np.bincount(folds)
            estimate = accuracy(right, self._units, 1 / (sizes[folds] * len(sizes)))
            credits = Credits(np.arange(len(same)), right, self._units, missed)
            return Figure(estimate, credits, np.bincount(folds, right) / sizes)
        scores = Scores.of(outcome.attempts["score"].to_numpy(), same, self._units)
        if kind != "tar":
            return Figure(getattr(scores, kind)())
        # The two long passes over the impostors, side by side.
        impostor, _ = parallel_map(call, [lambda: scores.sorted_impostor, lambda: scores.impostor_units.sizes])
        accepted = scores.genuine >= nearest_threshold(scores.genuine, impostor, level)
        credits = Credits(np.flatnonzero(same), accepted, scores.genuine_units, missed[same])
        return Figure(scores.tar_at(level).at(float(accepted.mean())), credits)

    def thresholds(self, outcome: Outcome) -> Floats:
        """For each pair, the cosine at which the usual figure judged it."""
        if "threshold" in outcome.attempts:
            return outcome.attempts["threshold"].to_numpy()
        scores, same = outcome.attempts["score"].to_numpy(), self._column("same")
        return np.broadcast_to(min(nearest_threshold(scores[same], np.sort(scores[~same]), _USUAL_FAR), 1), len(scores))

    @property
    def has_yaws(self) -> bool:
        return "yaw" in self.images

    def yaws(self, cases: Ints) -> tuple[Floats, Floats]:
        first, second = (self.images["yaw"].to_numpy()[self._column(side)[cases]] for side in SIDES)
        return first, second

    def roles(self) -> str:
        columns = (
            self._column(name).astype("<i4", copy=False) for name in [*SIDES, "same", "fold"] if name in self.pairs
        )
        return json.dumps([hashlib.sha256(np.ascontiguousarray(column).data).hexdigest() for column in columns])

    def description(self) -> str:
        folds = f" in {self.pairs['fold'].max()} folds" if "fold" in self.pairs else ""
        mismatched = counted(self.impostors, "mismatched pair")
        return f"{len(self.pairs) - self.impostors:,} matched and {mismatched}{folds}"

    def store(self, writer: Writer, prefix: str) -> None:
        writer.add_table(f"{prefix}.images", self.images)
        writer.add_table(f"{prefix}.pairs", self.pairs.drop(columns="column"))

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        return cls.of(artifact.table(f"{prefix}.images"), artifact.table(f"{prefix}.pairs"))

    @cached_property
    def _units(self) -> Units:
        unit = self.images["unit"].to_numpy(np.int32)
        return Units(unit[self._column("first")], unit[self._column("second")], int(unit.max()) + 1)

    def _column(self, name: str) -> Array:
        return self.pairs[name].to_numpy()

    def _involve(self, marked: Array) -> Array:
        """Which pairs have one of the marked images."""
        if not marked.any():
            return np.zeros(len(self.pairs), bool)
        return marked[self._column("first")] | marked[self._column("second")]
