"""Scores in the CSV form of bob.bio.base, out and in."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.artifacts import column_array
from pifr.datasets.labels import composed, unified_poses
from pifr.datasets.text_tables import TextTable, guarded, read_table, unguarded
from pifr.errors import InputError
from pifr.experiment.cache import fingerprint
from pifr.experiment.protocol import AVERAGE, Task
from pifr.experiment.result import Result, Trial
from pifr.experiment.scoring import Outcome
from pifr.experiment.selection import ordered_columns
from pifr.experiment.summary import RowSummary, Summary
from pifr.files import atomic_write
from pifr.metrics.identification import rank_probes, subject_scores
from pifr.parallel import row_blocks

_PROBE, _PROBE_SUBJECT = "probe_template_id", "probe_subject_id"
_REFERENCE, _REFERENCE_SUBJECT = "bio_ref_template_id", "bio_ref_subject_id"
_COLUMN, _TRIAL, _DATA = "probe_column", "probe_trial", "probe_data"
_BLOCK_SCORES = 500_000


def write_scores(result: Result, row_id: str, path: Path) -> int:
    """One line for each comparison, and their number. In identification, a reference is a gallery subject."""
    count = 0
    with atomic_write(path) as stream:
        for block in _score_blocks(result, row_id):
            block.to_csv(stream, index=False, header=count == 0, lineterminator="\n")
            count += len(block)
    return count


def read_scores(path: Path, name: str, by: str | None = None) -> Result:
    """Identification where every probe meets every reference, and else verification. Its cells are still to be filled.

    As in bob, a NaN is a failure to acquire. It gets a score below all others.
    """
    table = read_table(
        path, [(_PROBE, "probe_reference_id"), _PROBE_SUBJECT, (_REFERENCE, "bio_ref_reference_id"), _REFERENCE_SUBJECT]
    )
    if "score" not in table.cells or (by and by not in table.cells):
        raise InputError(f"{path} has no column {by if 'score' in table.cells else 'score'!r}")
    scores = table.numbers("score", allow_empty=True)
    if np.isnan(scores).all():
        raise InputError(f"{path} has no score that is a number")
    table = TextTable(path, table.cells.drop(columns="score").map(unguarded).apply(composed))
    by = by or next((key for key in (_COLUMN, "probe_pose") if key in table.cells), None)
    cells = table.cells.assign(
        score=np.where(np.isnan(scores), np.nanmin(scores) - 1 - abs(np.nanmin(scores)), scores),
        missed=np.isnan(scores),
        column=unified_poses(table.cells[by]).replace("", "unknown") if by else AVERAGE,
        trial=table.cells.get(_TRIAL, "scores"),
    )
    for key, subject in ((_PROBE, _PROBE_SUBJECT), (_REFERENCE, _REFERENCE_SUBJECT)):
        table.refuse(cells[subject] != cells.groupby(key)[subject].transform("first"), key, "has had another subject")
    table.refuse(cells.duplicated(["trial", _PROBE, _REFERENCE]), _PROBE, "meets this reference a second time")
    trials = {str(key): group.sort_values([_PROBE, _REFERENCE]) for key, group in cells.groupby("trial")}
    identifies = all(map(_is_full_matrix, trials.values()))
    parts = {key: (_identification if identifies else _verification)(group) for key, group in trials.items()}
    columns = list(dict.fromkeys([*ordered_columns(list(cells["column"].unique())), AVERAGE]))
    row = RowSummary(id=name, label=name, columns=columns, scorer=f"imported from {path.name}")
    row.data = "stand-in" if _DATA in cells and (cells[_DATA] == "stand-in").any() else "real"
    task: Task = "identification" if identifies else "verification"
    summary = Summary(
        protocol=path.stem, title=path.name, task=task, columns=columns, rows=[row], made_by="import-scores"
    )
    summary.inputs = {str(path): fingerprint(scores.tolist())}
    return Result(
        summary,
        {key: trial for key, (trial, _) in parts.items()},
        {name: {key: outcome for key, (_, outcome) in parts.items()}},
    )


def _score_blocks(result: Result, row_id: str) -> Iterator[pd.DataFrame]:
    data = result.row(row_id).data
    attempts = result.attempts(row_id)
    scores, _, attempt = result.comparisons(row_id)
    has_draws = attempts["draw"].iloc[-1] > 0
    trial = attempts["trial"] + attempts["draw"].map(lambda draw: f" draw {draw + 1}" if has_draws else "")
    if "same" in attempts:
        probe_ids, references, owners = (
            attempts["id"],
            attempts["other_id"].map(guarded),
            attempts["other"].map(guarded),
        )
        reference = attempt
    else:  # bob ranks all the scores of one probe id together, so repeats need ids of their own
        probe_ids = attempts["id"] + " in " + trial if trial.nunique() > 1 else attempts["id"]
        subjects = [(trial.subjects, len(outcome.attempts)) for _, trial, outcome in result.parts(row_id)]
        references = owners = pd.Series(np.concatenate([names for names, _ in subjects])).map(guarded)
        starts = np.cumsum([0] + [len(names) for names, _ in subjects])
        reference = np.concatenate(
            [
                np.tile(start + np.arange(len(names)), count)
                for start, (names, count) in zip(starts, subjects, strict=False)
            ]
        )
    texts = {_PROBE: probe_ids, _PROBE_SUBJECT: attempts["subject"], _COLUMN: attempts["column"], _TRIAL: trial}
    probes = pd.DataFrame(texts).map(guarded).assign(**{_DATA: data})
    for span in row_blocks(len(scores), _BLOCK_SCORES):
        others = {
            _REFERENCE: references.to_numpy()[reference[span]],
            _REFERENCE_SUBJECT: owners.to_numpy()[reference[span]],
        }
        yield probes.iloc[attempt[span]].assign(**others, score=scores[span])


def _is_full_matrix(lines: pd.DataFrame) -> bool:
    full = len(lines) == lines[_PROBE].nunique() * lines[_REFERENCE].nunique()
    return (
        full
        and lines[_REFERENCE_SUBJECT].nunique() > 1
        and bool(lines[_PROBE_SUBJECT].isin(lines[_REFERENCE_SUBJECT]).any())
    )


def _trial(gallery: pd.DataFrame, probes: pd.DataFrame) -> Trial:
    def table(lines: pd.DataFrame, id_key: str, subject_key: str) -> pd.DataFrame:
        return pd.DataFrame({"dataset": "", "id": lines[id_key].to_numpy(), "subject": lines[subject_key].to_numpy()})

    return Trial(
        table(gallery, _REFERENCE, _REFERENCE_SUBJECT),
        table(probes, _PROBE, _PROBE_SUBJECT).assign(column=probes["column"].to_numpy()),
    )


def _identification(lines: pd.DataFrame) -> tuple[Trial, Outcome]:
    width = lines[_REFERENCE].nunique()
    trial = _trial(lines.iloc[:width], lines.iloc[::width])
    owners = np.unique(column_array(trial.gallery["subject"]), return_inverse=True)[1]
    scores = subject_scores(lines["score"].to_numpy().reshape(-1, width), owners)
    truth = pd.Index(trial.subjects).get_indexer(pd.Index(trial.probes["subject"]))
    failed = subject_scores(np.where(lines["missed"], 0.0, 1.0).reshape(-1, width), owners) == 0
    missed = np.where(truth >= 0, failed[np.arange(len(truth)), truth], failed.all(axis=1))
    attempts = {"probe": np.arange(len(truth)), "draw": 0, "missed": missed, **rank_probes(scores, truth)._asdict()}
    return trial, Outcome(pd.DataFrame(attempts), scores)


def _verification(lines: pd.DataFrame) -> tuple[Trial, Outcome]:
    trial = _trial(lines, lines)
    trial.probes["same"] = trial.probes["subject"] == trial.gallery["subject"]
    attempts = {
        "probe": np.arange(len(lines)),
        "draw": 0,
        "missed": lines["missed"].to_numpy(),
        "score": lines["score"].to_numpy(),
    }
    return trial, Outcome(pd.DataFrame(attempts))
