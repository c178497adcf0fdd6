"""The result artifact: a summary, and every attempt behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from pifr import artifacts
from pifr.arrays import Array, Bools, Floats, Ints, Texts
from pifr.errors import InputError
from pifr.experiment.scoring import MAX_KEPT_SCORES, Outcome
from pifr.experiment.splits import Split
from pifr.experiment.summary import RowSummary, Summary

_IMAGES: dict[str, artifacts.Values] = {"dataset": "text", "id": "text", "subject": "text"}
_ATTEMPTS: dict[str, artifacts.Values] = {"probe": "integers", "draw": "integers", "missed": "booleans"}


class _Parts(BaseModel, defer_build=True):
    trials: list[str]
    outcomes: dict[str, list[str]]
    facts: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Trial:
    """The images that one split tested. Rows that ran on the same split share it."""

    gallery: pd.DataFrame
    probes: pd.DataFrame

    @classmethod
    def of(cls, split: Split) -> Self:
        probe_columns = ["dataset", "id", "subject", "column", *(["same"] if split.train_pairs is not None else [])]
        return cls(split.gallery[["dataset", "id", "subject"]], split.probes[probe_columns])

    @cached_property
    def subjects(self) -> Texts:
        """The gallery's subjects, in the order of the scores' columns."""
        return np.unique(artifacts.column_array(self.gallery["subject"]))

    @cached_property
    def truth(self) -> Ints:
        """Each probe's place among the `subjects`, or -1."""
        return pd.Index(self.subjects).get_indexer(pd.Index(self.probes["subject"]))


class Comparisons(NamedTuple):
    """Every score of a row, flat, with whether it compared one subject, and the attempt that it belongs to."""

    scores: Floats
    same: Bools
    attempt: Ints


@dataclass
class Result:
    summary: Summary
    trials: dict[str, Trial]
    outcomes: dict[str, dict[str, Outcome]]  # by row, then by trial

    def row(self, row_id: str) -> RowSummary:
        for row in self.summary.rows:
            if row.id == row_id and row_id in self.outcomes:
                return row
        raise InputError(f"the result has no measured row {row_id!r}; it has {', '.join(self.outcomes)}")

    def parts(self, row_id: str) -> Iterator[tuple[str, Trial, Outcome]]:
        return ((name, self.trials[name], outcome) for name, outcome in self.outcomes[row_id].items())

    def attempts(self, row_id: str) -> pd.DataFrame:
        """A row's attempts in all its trials, with each one's probe and `trial`, and the subject it was taken for."""
        joined = []
        for name, trial, outcome in self.parts(row_id):
            rows = outcome.attempts["probe"].to_numpy()
            table = pd.concat([outcome.attempts, trial.probes.iloc[rows].reset_index(drop=True)], axis=1)
            if "same" in table:
                other = trial.gallery.iloc[rows]
                table = table.assign(other=other["subject"].array, other_id=other["id"].array)
            else:
                table = table.assign(
                    other=pd.Index(trial.subjects)[table["nearest"].to_numpy()], mated=trial.truth[rows] >= 0
                )
            joined.append(table.assign(trial=name))
        return pd.concat(joined, ignore_index=True)

    def comparisons(self, row_id: str) -> Comparisons:
        """The scores may be the result's own, so they must not be written to."""
        scores, same, widths = [], [], []
        for _, trial, outcome in self.parts(row_id):
            rows = outcome.attempts["probe"].to_numpy()
            if "same" in trial.probes:
                matrix, matches = outcome.attempts["score"].to_numpy()[:, None], trial.probes["same"].to_numpy()[rows]
            elif outcome.scores is None:
                raise InputError(f"{row_id} made over {MAX_KEPT_SCORES:,} comparisons, so only its ranks were kept")
            else:
                own = trial.truth[rows]
                matrix, matches = outcome.scores, np.zeros(outcome.scores.shape, bool)
                matches[own >= 0, own[own >= 0]] = True
            scores.append(matrix.ravel())
            same.append(matches.ravel())
            widths.append(np.full(len(matrix), matrix.shape[1]))
        repeats = _joined(widths)
        return Comparisons(_joined(scores), _joined(same), np.arange(len(repeats), dtype=np.int32).repeat(repeats))

    def save(self, path: str | Path) -> None:
        with artifacts.writing(Path(path), "result") as writer:
            writer.metadata |= self.summary.model_dump(mode="json") | {"trials": list(self.trials)}
            writer.metadata["outcomes"] = {row: list(outcomes) for row, outcomes in self.outcomes.items()}
            for number, trial in enumerate(self.trials.values()):
                writer.add_table(f"trial{number}.gallery", trial.gallery)
                writer.add_table(f"trial{number}.probes", trial.probes)
            for row_number, outcomes in enumerate(self.outcomes.values()):
                for number, outcome in enumerate(outcomes.values()):
                    outcome.store(writer, f"row{row_number}.part{number}")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.restore(artifacts.read(Path(path), "result"))

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        summary, parts = artifact.facts(Summary), artifact.facts(_Parts)
        # A default would stand in silently for a lost mark or figure. A key that a later format adds must be let pass.
        if absent := next(summary.unset_keys(), None):
            raise artifact.damaged(f"its metadata lack {absent}")
        if not summary.is_whole:
            raise artifact.damaged("its cells are not one for each row, column and metric")
        if any(round(abs(cell.value - 50), 6) > 50 for cell in summary.cells if cell.value is not None):
            raise artifact.damaged("one of its figures is no percentage")
        if parts.outcomes.keys() != {row.id for row in summary.rows if row.skipped is None}:
            raise artifact.damaged("its measured rows are not those whose attempts it holds")
        trials = {
            name: _restore_trial(artifact, f"trial{number}", summary.task) for number, name in enumerate(parts.trials)
        }
        outcomes: dict[str, dict[str, Outcome]] = {}
        for row_number, (row, names) in enumerate(parts.outcomes.items()):
            prefixes = [f"row{row_number}.part{number}" for number in range(len(names))]
            if not names or not set(names) <= trials.keys() or not set(prefixes) <= parts.facts.keys():
                raise artifact.damaged(f"its metadata lack a trial or the facts of the row {row}")
            outcomes[row] = {
                name: _restore_outcome(artifact, prefix, trials[name], summary.task)
                for name, prefix in zip(names, prefixes, strict=True)
            }
        if len(parts.facts) != sum(map(len, outcomes.values())):
            raise artifact.damaged("it holds attempts that belong to no row")
        return cls(summary, trials, outcomes)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _restore_trial(artifact: artifacts.Artifact, prefix: str, task: str) -> Trial:
    pairs: dict[str, artifacts.Values] = {"same": "booleans"} if task == "verification" else {}
    gallery = artifact.table(f"{prefix}.gallery", **_IMAGES)
    probes = artifact.table(f"{prefix}.probes", **_IMAGES, column="text", **pairs)
    if ("same" in probes) != bool(pairs) or (pairs and len(gallery) != len(probes)):
        raise artifact.damaged(f"the tables of {prefix} are not those of {task}")
    return Trial(gallery, probes)


def _restore_outcome(artifact: artifacts.Artifact, prefix: str, trial: Trial, task: str) -> Outcome:
    name, ends = f"{prefix}.attempts", {"probe": len(trial.probes)}
    if task == "verification":
        artifact.expect_table(name, **_ATTEMPTS, score="floats")
    else:
        ranks: dict[str, artifacts.Values] = {"better": "integers", "tied": "integers", "nearest": "integers"}
        artifact.expect_table(name, **_ATTEMPTS, **ranks, genuine="floats", impostor="floats")
        ends |= {"nearest": len(trial.subjects), "better": len(trial.subjects) + 1, "tied": len(trial.subjects)}
    outcome = Outcome.restore(artifact, prefix)
    if outcome.scores is not None:
        artifact.expect(f"{prefix}.scores", "floats", (len(outcome.attempts), len(trial.subjects)))
    attempts = artifact[name]
    if not len(attempts) or any(attempts[key].min() < 0 or attempts[key].max() >= end for key, end in ends.items()):
        raise artifact.damaged(f"{name} does not fit its probes and gallery")
    if "accepted" in outcome.attempts and not isinstance(outcome.facts.get("threshold"), int | float):
        raise artifact.damaged(f"its metadata lack the threshold of {prefix}")
    return outcome
