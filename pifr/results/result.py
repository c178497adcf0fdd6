"""The result artifact: a summary, and every attempt behind it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools
from pifr.errors import InputError
from pifr.io import artifacts
from pifr.io.outputs import check_output
from pifr.protocol.columns import ordered_columns
from pifr.protocol.schema import AVERAGE, Columns
from pifr.results.summary import RowSummary, Summary
from pifr.tasks.registry import TASKS
from pifr.tasks.scoring import MAX_KEPT_SCORES, Comparisons, Outcome
from pifr.tasks.task import COLUMN_NOTE, Task


@dataclass(repr=False)
class Result:
    """A trial is one tested split. Rows that ran on the same split share it."""

    summary: Summary
    trials: dict[str, Task]
    outcomes: dict[str, dict[str, Outcome]]  # by row, then by trial

    def row(self, row_id: str) -> RowSummary:
        for row in self.summary.rows:
            if row.id == row_id and row_id in self.outcomes:
                return row
        raise InputError(f"the result has no measured row {row_id!r}; it has {', '.join(self.outcomes)}")

    def parts(self, row_id: str) -> Iterator[tuple[str, Task, Outcome]]:
        return ((name, self.trials[name], outcome) for name, outcome in self.outcomes[self.row(row_id).id].items())

    def attempts(self, row_id: str) -> pd.DataFrame:
        """A row's attempts in all its trials, with each one's probe and `trial`, and the subject it was taken for."""
        tables = [trial.attempts(outcome).assign(trial=name) for name, trial, outcome in self.parts(row_id)]
        return pd.concat(tables, ignore_index=True, join="inner")

    def comparisons(self, row_id: str) -> Comparisons:
        """The scores may be the result's own, so they must not be written to."""
        parts, start = [], 0
        for _, trial, outcome in self.parts(row_id):
            if (own := trial.comparisons(outcome)) is None:
                raise InputError(f"{row_id} made over {MAX_KEPT_SCORES:,} comparisons, so only its ranks were kept")
            parts.append(own._replace(attempt=own.attempt + start) if start else own)
            start += len(outcome.attempts)
        return parts[0] if len(parts) == 1 else Comparisons(*map(np.concatenate, zip(*parts, strict=True)))

    def regrouped(self, rule: Columns) -> Self:
        """With other columns, whose cells are still to be filled. Published figures are for the paper's columns."""
        if any(AVERAGE not in row.columns and len(row.columns) > 1 for row in self.summary.rows):
            raise InputError(
                f"the columns of {self.summary.protocol} are different experiments, and cannot be regrouped"
            )
        trials = {name: trial.labelled(rule) for name, trial in self.trials.items()}
        summary = self.summary.model_copy(deep=True)
        summary.by = next(iter(trials.values())).by
        summary.notes = [note for note in summary.notes if not note.startswith(COLUMN_NOTE)]
        summary.notes += dict.fromkeys(note for trial in trials.values() for note in trial.column_notes())
        for row in summary.rows:
            row.published, row.published_standard_error = {}, None
        return replace(self, summary=summary, trials=trials)._with_own_columns()

    def without(self, cases: Mapping[str, Bools]) -> Self:
        """Less the attempts at these cases of each trial. Its cells are still to be filled."""
        outcomes = {
            row: {name: rest for name, outcome in own.items() if len((rest := outcome.without(cases[name])).attempts)}
            for row, own in self.outcomes.items()
        }
        outcomes = {row: own for row, own in outcomes.items() if own}
        return replace(self, summary=self.summary.model_copy(deep=True), outcomes=outcomes)._with_own_columns()

    def _with_own_columns(self) -> Self:
        """Give the table the columns that its attempts count in."""
        found = {
            row: {
                name
                for _, trial, one in self.parts(row)
                for name in trial.cases["column"].iloc[one.attempts["probe"]].unique()
            }
            for row in self.outcomes
        }
        every = set().union(*found.values())
        for row in self.summary.rows:
            is_averaged = AVERAGE in row.columns or bool(self.summary.by)
            row.columns = ordered_columns(found.get(row.id, every) - {AVERAGE}) + [AVERAGE] * is_averaged
        averaged = any(AVERAGE in row.columns for row in self.summary.rows)
        self.summary.columns = ordered_columns(every - {AVERAGE}) + [AVERAGE] * averaged
        return self

    def save(self, path: str | Path) -> None:
        check_output(Path(path), "result")
        with artifacts.writing(Path(path), "result") as writer:
            writer.metadata |= self.summary.model_dump(mode="json") | {"trials": list(self.trials)}
            writer.metadata["tasks"] = [trial.kind for trial in self.trials.values()]
            writer.metadata["outcomes"] = {row: list(outcomes) for row, outcomes in self.outcomes.items()}
            for number, trial in enumerate(self.trials.values()):
                trial.store(writer, f"trial{number}")
            for row_number, outcomes in enumerate(self.outcomes.values()):
                for number, outcome in enumerate(outcomes.values()):
                    outcome.store(writer, f"row{row_number}.part{number}")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.restore(artifacts.read(Path(path), "result"))

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        summary, metadata = artifact.facts(Summary), artifact.metadata
        kinds = metadata.get("tasks") or [summary.task] * len(metadata["trials"])  # format 1 has the summary's alone
        trials = {
            name: TASKS[kind].restore(artifact, f"trial{number}")
            for number, (name, kind) in enumerate(zip(metadata["trials"], kinds, strict=True))
        }
        outcomes = {
            row: {name: Outcome.restore(artifact, f"row{place}.part{number}") for number, name in enumerate(names)}
            for place, (row, names) in enumerate(metadata["outcomes"].items())
        }
        return cls(summary, trials, outcomes)
