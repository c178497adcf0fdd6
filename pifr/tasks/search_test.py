"""Probes searched for among all of a gallery's entries, as in TinyFace and IJB's 1:N test."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.io.artifacts import Artifact, Writer
from pifr.metrics.community import average_precision, stranger_threshold
from pifr.metrics.estimates import Estimate
from pifr.metrics.identification import rank_credit
from pifr.metrics.influence import Units
from pifr.metrics.measuring import Scores, rate
from pifr.numerics.cosines import unit_length
from pifr.parallel import parallel_map, row_blocks
from pifr.tasks.identification import Identification
from pifr.tasks.scoring import Outcome
from pifr.tasks.set_test import Credits, Embeddings, Figure, SetTest
from pifr.tasks.task import IMAGE_COLUMNS, counted

_BLOCK_PROBES = 256
_ROUNDING = 4 * np.finfo(np.float32).eps  # by which BLAS lets equal scores differ
_BELOW_COSINES = -2.0
_RANKED = ["better", "tied", "nearest", "mate", "genuine", "impostor", "precision"]
_RULES = {
    "rank": "Ranks count the gallery's images or templates, not its subjects.",
    "map": "mAP is the mean area under a probe's precision and recall, by trapezoids.",
    "open-set": "The open-set rate (TPIR) is the mean over the galleries, each with the other's people as strangers.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchTest(SetTest, Identification):
    """Every probe is tried against each `draw` of the gallery. A distractor's subject is "".

    An attempt's `mate` is the best entry of its own subject, or -1, and `nearest` is the best of any other. Both are
    rows of `gallery`.
    """

    kind = "benchmark search"
    own_metrics = ("rank", "open-set")

    @classmethod
    def of(cls, gallery: pd.DataFrame, probes: pd.DataFrame) -> Self:
        name = probes["dataset"].iloc[0]
        return cls(name=name, gallery=gallery, probes=probes.assign(column=name))

    @property
    def metric_kinds(self) -> tuple[str, ...]:
        return ("rank", "map", "fta") + ("open-set",) * bool(self.impostors)

    @property
    def usual_metrics(self) -> list[str]:
        return ["rank-1"]

    @cached_property
    def impostors(self) -> int:
        strangers = (~self.probes["subject"].isin(own["subject"].unique()) for _, own in self.gallery.groupby("draw"))
        return min(int(marks.sum()) for marks in strangers)

    def rule(self, kind: str) -> str | None:
        return _RULES.get(kind)

    def judge(self, embeddings: Embeddings) -> Outcome:
        draws = self.gallery["draw"].to_numpy()
        parts = [self._search(embeddings, np.flatnonzero(draws == own)).assign(draw=own) for own in np.unique(draws)]
        return Outcome(pd.concat(parts, ignore_index=True))

    def _search(self, embeddings: Embeddings, entries: Ints) -> pd.DataFrame:
        enrolled, items = self.gallery.iloc[entries], self.probes["item"].to_numpy()
        gallery, probes = (
            unit_length(embeddings.values[embeddings.rows[own]], np.float32) for own in (enrolled["item"], items)
        )
        blank_entries, blank_probes = np.flatnonzero(~gallery.any(axis=1)), ~np.asarray(probes.any(axis=1))
        mates = {subject: np.asarray(own) for subject, own in enrolled.groupby("subject").indices.items()}
        subjects = self.probes["subject"].tolist()

        def search(block: slice) -> list[tuple[Any, ...]]:
            scores = probes[block] @ gallery.T
            scores[:, blank_entries] = scores[blank_probes[block]] = _BELOW_COSINES
            return [_ranked(row, mates.get(subject)) for row, subject in zip(scores, subjects[block], strict=True)]

        blocks = parallel_map(search, row_blocks(len(probes), _BLOCK_PROBES), f"searching {self.name}")
        found = pd.DataFrame([row for block in blocks for row in block], columns=_RANKED)
        return found.assign(
            probe=np.arange(len(probes)),
            missed=embeddings.missed[items] | blank_probes | (found["genuine"] == _BELOW_COSINES),
            nearest=entries[found["nearest"]],
            mate=np.where(found["mate"] < 0, -1, entries[found["mate"]]),
        )

    def figure(self, outcome: Outcome, kind: str, level: float) -> Figure:
        is_mated = outcome.attempts["mate"] >= 0
        mated = outcome.attempts[is_mated]
        cases, missed = mated["probe"].to_numpy(), mated["missed"].to_numpy()
        better, tied = mated["better"].to_numpy(), mated["tied"].to_numpy()
        credit: Array = rank_credit(better, tied, int(level) if kind == "rank" else 1)
        if kind == "open-set":
            credit, estimate = self._open_set(mated, outcome.attempts[~is_mated], credit == 1, level)
        else:
            credit = {"rank": credit, "map": mated["precision"].to_numpy(), "fta": missed}[kind]
            estimate = rate(credit, self._units[cases])
        return Figure(estimate, Credits(cases, credit, self._units[cases], missed))

    def _open_set(
        self, mated: pd.DataFrame, strangers: pd.DataFrame, first: Bools, far: float
    ) -> tuple[Bools, Estimate]:
        hits, estimates = first.copy(), []
        for draw, rows in mated.groupby("draw").indices.items():
            own, unknown = mated.iloc[rows], strangers[strangers["draw"] == draw]
            genuine, best = own["genuine"].to_numpy(), unknown["impostor"].to_numpy()
            hits[rows] &= genuine > stranger_threshold(best, far)
            scores = Scores(
                genuine, self._units[own["probe"].to_numpy()], best, self._units[unknown["probe"].to_numpy()]
            )
            estimates.append(scores.tar_at(far, first[rows]).at(float(hits[rows].mean())))
        return hits, Estimate.mean_of(estimates)

    @property
    def has_yaws(self) -> bool:
        return "yaw" in self.probes

    def yaws(self, cases: Ints) -> tuple[Floats, Floats]:
        """A probe's own, and the nearest to it among its subject's entries."""
        enrolled, probes = self.gallery["yaw"].to_numpy(), self.probes.iloc[cases]
        mates = self.gallery.groupby("subject").indices
        choices = (
            (enrolled[mates[subject]], yaw) for subject, yaw in zip(probes["subject"], probes["yaw"], strict=True)
        )
        return np.array([own[abs(own - yaw).argmin()] for own, yaw in choices]), probes["yaw"].to_numpy()

    def attempts(self, outcome: Outcome) -> pd.DataFrame:
        probes = self.probes[[*IMAGE_COLUMNS, "column"]].iloc[outcome.attempts["probe"]].reset_index(drop=True)
        other = self.gallery["subject"].array.take(outcome.attempts["nearest"].to_numpy())
        return pd.concat([outcome.attempts, probes], axis=1).assign(other=other, mated=outcome.attempts["mate"] >= 0)

    def roles(self) -> str:
        names = [*self.gallery["subject"].tolist(), *self.probes["subject"].tolist()]
        return json.dumps(
            [hashlib.sha256("\0".join(names).encode()).hexdigest(), np.bincount(self.gallery["draw"]).tolist()]
        )

    def description(self) -> str:
        sizes = " and ".join(f"{size:,}" for size in np.bincount(self.gallery["draw"]))
        galleries = "galleries" if self.gallery["draw"].any() else "a gallery"
        distractors = int((self.gallery["subject"] == "").sum())
        among = f", with {counted(distractors, 'distractor')} among them" * bool(distractors)
        return f"{counted(len(self.probes), 'probe')} against {galleries} of {sizes} entries{among}"

    def store(self, writer: Writer, prefix: str) -> None:
        writer.add_table(f"{prefix}.gallery", self.gallery)
        writer.add_table(f"{prefix}.probes", self.probes)

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        return cls.of(artifact.table(f"{prefix}.gallery"), artifact.table(f"{prefix}.probes"))

    @cached_property
    def _units(self) -> Units:
        subjects, names = pd.factorize(self.probes["subject"])
        return Units(subjects, None, len(names))


def _ranked(scores: Floats, mates: Ints | None) -> tuple[Any, ...]:
    """One probe's values of `_RANKED`. Its `scores` are overwritten."""
    if mates is None:
        return len(scores), 0, scores.argmax(), -1, -np.inf, scores.max(), 0.0
    mates = mates[np.argsort(-scores[mates])]
    genuine, scores[mates] = scores[mates], -np.inf
    better = np.array([np.count_nonzero(scores > own + _ROUNDING * abs(own)) for own in genuine])
    reaching = np.array([np.count_nonzero(scores >= own - _ROUNDING * abs(own)) for own in genuine])
    precision, nearest = average_precision((better + reaching) / 2), scores.argmax()
    if genuine[0] == _BELOW_COSINES:  # nothing could be compared, which earns no credit at any rank
        return np.iinfo(np.int32).max, 0, nearest, mates[0], genuine[0], scores[nearest], 0.0
    return better[0], reaching[0] - better[0], nearest, mates[0], genuine[0], scores[nearest], precision
