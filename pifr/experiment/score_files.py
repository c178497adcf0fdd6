"""Scores in the CSV form of bob.bio.base, out and in."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.artifacts import column_array
from pifr.datasets.labels import composed, read_subjects, unified_poses
from pifr.datasets.text_files import column_name
from pifr.datasets.text_tables import guarded, read_table
from pifr.errors import InputError, some_of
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
    cells = _read_lines(path, by)
    trials = {str(key): group for key, group in cells.groupby("trial", observed=True)}
    identifies = all(map(_is_full_matrix, trials.values()))
    parts = {key: (_identification if identifies else _verification)(group) for key, group in trials.items()}
    columns = list(dict.fromkeys([*ordered_columns(list(cells["column"].unique())), AVERAGE]))
    row = RowSummary(id=name, label=name, columns=columns, scorer=f"imported from {path.name}")
    row.data = "stand-in" if (cells[_DATA] == "stand-in").any() else "real"
    task: Task = "identification" if identifies else "verification"
    summary = Summary(
        protocol=path.stem, title=path.name, task=task, columns=columns, rows=[row], made_by="import-scores"
    )
    summary.inputs = {str(path): hashlib.sha256(cells["score"].to_numpy().tobytes()).hexdigest()[:32]}
    return Result(
        summary,
        {key: trial for key, (trial, _) in parts.items()},
        {name: {key: outcome for key, (_, outcome) in parts.items()}},
    )


def _read_lines(path: Path, by: str | None) -> pd.DataFrame:
    """The comparisons in the order of their trial, probe and reference. Text is held as categories."""
    ids = [(_PROBE, "probe_reference_id"), (_REFERENCE, "bio_ref_reference_id")]
    table = read_table(path, [*ids, _PROBE_SUBJECT, _REFERENCE_SUBJECT, "score"], lambda header: ["score"])
    scores, texts = table.numbers["score"], table.cells
    if scores.isna().all():
        raise InputError(f"{path} has no score that is a number")
    by = column_name(by) if by else next((key for key in (_COLUMN, "probe_pose") if key in texts), None)
    if by and by not in texts:
        raise InputError(f"{path} has no column {by!r} to tabulate by; it has {some_of(texts.columns, 12)}")
    # A table's own labels and ids are text, in which 07 is not 7.
    spelled = composed if by and (by == _COLUMN or by.endswith(("_id", "subject"))) else unified_poses
    subjects = read_subjects(table, _PROBE_SUBJECT, _REFERENCE_SUBJECT)
    cells = pd.DataFrame(
        {
            **{key: composed(texts[key]) for key in (_PROBE, _REFERENCE)},
            **dict(zip((_PROBE_SUBJECT, _REFERENCE_SUBJECT), subjects, strict=True)),
            "column": spelled(texts[by]).replace("", "unknown") if by else AVERAGE,
            "trial": composed(texts[_TRIAL]) if _TRIAL in texts else "scores",
            _DATA: texts[_DATA].str.lower() if _DATA in texts else "real",
        }
    ).astype("category")
    for key, subject in ((_PROBE, _PROBE_SUBJECT), (_REFERENCE, _REFERENCE_SUBJECT)):
        table.refuse(_strays(cells, subject, [key]), key, "has had another subject")
    table.refuse(cells.duplicated(["trial", _PROBE, _REFERENCE]), _PROBE, "meets this reference a second time")
    if by and all(_is_full_matrix(group) for _, group in cells.groupby("trial", observed=True)):
        table.refuse(_strays(cells, "column", ["trial", _PROBE]), _PROBE, f"has had another {by}")
    lowest = max(float(scores.min()) - 1 - abs(float(scores.min())), -sys.float_info.max)
    return cells.assign(score=scores.fillna(lowest), missed=scores.isna()).sort_values(["trial", _PROBE, _REFERENCE])


def _strays(cells: pd.DataFrame, column: str, keys: list[str]) -> pd.Series:
    """The lines whose value differs from that of the first with the same keys."""
    codes = cells[column].cat.codes
    return codes != codes.groupby([cells[key] for key in keys], observed=True).transform("first")


def _score_blocks(result: Result, row_id: str) -> Iterator[pd.DataFrame]:
    data = result.row(row_id).data
    attempts = result.attempts(row_id)
    scores, _, attempt = result.comparisons(row_id)
    has_draws = attempts.groupby("trial")["draw"].transform("max") > 0
    trial = attempts["trial"] + (" draw " + (attempts["draw"] + 1).astype(str)).where(has_draws, "")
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
