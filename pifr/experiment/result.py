"""The result artifact: a summary, and every attempt behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pifr import artifacts
from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.errors import InputError
from pifr.experiment.scoring import MAX_KEPT_SCORES, Outcome
from pifr.experiment.splits import Split
from pifr.experiment.summary import RowSummary, Summary


@dataclass(frozen=True)
class Trial:
    """The images that one split tested. Rows that ran on the same split share it."""

    gallery: pd.DataFrame
    probes: pd.DataFrame

    @classmethod
    def of(cls, split: Split) -> Self:
        probe_columns = ["dataset", "id", "subject", "column", *(["same"] if split.train_pairs is not None else [])]
        return cls(split.gallery[["dataset", "id", "subject"]], split.probes[probe_columns])

    @property
    def subjects(self) -> Texts:
        """The gallery's subjects, in the order of the scores' columns."""
        return np.unique(artifacts.column_array(self.gallery["subject"]))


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
                table = table.assign(other=other["subject"].to_numpy(), other_id=other["id"].to_numpy())
            else:
                table = table.assign(
                    other=trial.subjects[table["nearest"]], mated=table["subject"].isin(trial.subjects)
                )
            joined.append(table.assign(trial=name))
        return pd.concat(joined, ignore_index=True)

    def comparisons(self, row_id: str) -> Comparisons:
        scores, same, widths = [], [], []
        for _, trial, outcome in self.parts(row_id):
            probes = trial.probes.iloc[outcome.attempts["probe"].to_numpy()]
            if "same" in probes:
                matrix, matches = outcome.attempts[["score"]].to_numpy(), probes[["same"]].to_numpy()
            elif outcome.scores is None:
                raise InputError(f"{row_id} made over {MAX_KEPT_SCORES:,} comparisons, so only its ranks were kept")
            else:
                own = pd.Index(trial.subjects).get_indexer(pd.Index(probes["subject"]))
                matrix, matches = outcome.scores, own[:, None] == np.arange(len(trial.subjects))
            scores.append(matrix.ravel())
            same.append(matches.ravel())
            widths.append(np.full(len(matrix), matrix.shape[1]))
        repeats = np.concatenate(widths)
        return Comparisons(np.concatenate(scores), np.concatenate(same), np.repeat(np.arange(len(repeats)), repeats))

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
        artifact = artifacts.read(Path(path), "result")
        trials = {
            name: Trial(artifact.table(f"trial{number}.gallery"), artifact.table(f"trial{number}.probes"))
            for number, name in enumerate(artifact.metadata["trials"])
        }
        outcomes = {
            row: {name: Outcome.restore(artifact, f"row{row_number}.part{number}") for number, name in enumerate(names)}
            for row_number, (row, names) in enumerate(artifact.metadata["outcomes"].items())
        }
        return cls(Summary(**artifact.metadata), trials, outcomes)
