"""Scores in the CSV form of bob.bio.base, out and in."""

import hashlib
import io
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.artifacts import column_array
from pifr.datasets.labels import composed, read_subjects, respelled, unified_poses
from pifr.datasets.text_files import column_name
from pifr.datasets.text_tables import TextTable, coded_text, guarded, read_table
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
    import polars as pl

    scores, _, attempt = result.comparisons(row_id)
    *texts, reference = _sides(result, row_id)
    probes, references = (
        pl.DataFrame({key: [guarded(cell) for cell in side[key].tolist()] for key in side}) for side in texts
    )
    with atomic_write(path) as stream:
        for span in row_blocks(len(scores), _BLOCK_SCORES):
            block = probes[attempt[span]].hstack(references[reference[span]]).with_columns(score=scores[span])
            # Through Python, so that a full disk raises its usual error.
            block.write_csv(buffer := io.BytesIO(), include_header=span.start == 0)
            stream.write(buffer.getbuffer())
    return len(scores)


def read_scores(path: Path, name: str, by: str | None = None) -> Result:
    """Identification where every probe meets every reference, and else verification. Its cells are still to be filled.

    As in bob, a NaN is a failure to acquire. It gets a score below all others.
    """
    ids = [(_PROBE, "probe_reference_id"), (_REFERENCE, "bio_ref_reference_id")]
    table = read_table(path, [*ids, _PROBE_SUBJECT, _REFERENCE_SUBJECT, "score"], lambda _: ["score"], categories=True)
    by = column_name(by) if by else next((key for key in (_COLUMN, "probe_pose") if key in table.cells), None)
    lines = _in_order(table, _comparisons(table, by))
    starts = np.searchsorted(lines["trial"].cat.codes, np.arange(len(lines["trial"].cat.categories) + 1)).tolist()
    trials = {
        key: lines.iloc[start:end]
        for key, (start, end) in zip(lines["trial"].cat.categories, pairwise(starts), strict=True)
    }
    widths = list(map(_gallery_size, trials.values()))
    task: Task = "identification" if all(widths) else "verification"
    if task == "identification":
        parts = [_identification(table, group, width, by) for group, width in zip(trials.values(), widths, strict=True)]
    else:
        parts = list(map(_verification, trials.values()))

    columns = list(dict.fromkeys([*ordered_columns(lines["column"].cat.categories.tolist()), AVERAGE]))
    row = RowSummary(id=name, label=name, columns=columns, scorer=f"imported from {path.name}")
    kinds: list[str] = table.cells[_DATA].cat.categories.tolist() if _DATA in table.cells else []
    row.data = "stand-in" if "stand-in" in map(str.lower, kinds) else "real"
    summary = Summary(
        protocol=path.stem, title=path.name, task=task, columns=columns, rows=[row], made_by="import-scores"
    )
    summary.inputs = {str(path): hashlib.sha256(np.ascontiguousarray(lines["score"]).data).hexdigest()[:32]}
    tested, outcomes = (dict(zip(trials, side, strict=True)) for side in zip(*parts, strict=True))
    return Result(summary, tested, {name: outcomes})


def _comparisons(table: TextTable, by: str | None) -> pd.DataFrame:
    """The lines in one spelling. All text is categories, and the work on millions of lines is done on their codes."""
    scores, texts = table.numbers["score"], table.cells
    if (missed := scores.isna()).all():
        raise InputError(f"{table.path} has no score that is a number")
    if missed.any():
        scores = scores.fillna(max((least := float(scores.min())) - 1 - abs(least), -sys.float_info.max))
    if by and by not in texts:
        raise InputError(f"{table.path} has no column {by!r} to tabulate by; it has {some_of(texts.columns, 12)}")

    def constant(text: str) -> pd.Series:
        return pd.Series(coded_text(np.zeros(len(texts), np.int8), {0: text}), texts.index)

    # A table's own labels and ids are text, in which 07 is not 7.
    spelled = composed if by and (by == _COLUMN or by.endswith(("_id", "subject"))) else unified_poses
    subjects = read_subjects(table, _PROBE_SUBJECT, _REFERENCE_SUBJECT)
    columns = {
        **{key: composed(texts[key]) for key in (_PROBE, _REFERENCE)},
        **dict(zip((_PROBE_SUBJECT, _REFERENCE_SUBJECT), subjects, strict=True)),
        "column": respelled(spelled(texts[by]), lambda label: label or "unknown") if by else constant(AVERAGE),
        "trial": composed(texts[_TRIAL]) if _TRIAL in texts else constant("scores"),
    }
    for key, subject in ((_PROBE, _PROBE_SUBJECT), (_REFERENCE, _REFERENCE_SUBJECT)):
        ids, owners = (columns[name].cat.codes.to_numpy() for name in (key, subject))
        first_owner = np.empty(len(columns[key].cat.categories), owners.dtype)
        first_owner[ids[::-1]] = owners[::-1]
        table.refuse(pd.Series(first_owner[ids] != owners, texts.index), key, "has had another subject")
    return pd.DataFrame(columns | {"score": scores, "missed": missed}, copy=False)


def _in_order(table: TextTable, lines: pd.DataFrame) -> pd.DataFrame:
    """By trial, probe and reference, which together stand only once."""
    keys = np.zeros(len(lines), np.int64)
    for name in ("trial", _PROBE, _REFERENCE):
        if (int(keys.max()) + 1) * (count := len(lines[name].cat.categories)) >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= count
        keys += lines[name].cat.codes.to_numpy()
    if (keys[1:] > keys[:-1]).all():
        return lines
    order = np.argsort(keys)
    if (np.diff(keys[order]) == 0).any():
        table.refuse(pd.Series(keys, lines.index).duplicated(), _PROBE, "meets this reference a second time")
    return lines.take(order)


def _gallery_size(lines: pd.DataFrame) -> int:
    """How many references there are, if every probe meets them all and they could rank it; else 0."""
    probes, references = (lines[key].cat.codes.to_numpy() for key in (_PROBE, _REFERENCE))
    width = int(np.searchsorted(probes, probes[0], "right"))
    if len(lines) % width or (references.reshape(-1, width) != references[:width]).any():
        return 0
    enrolled = set(lines[_REFERENCE_SUBJECT].iloc[:width].tolist())
    is_full = (probes[::width] == probes[width - 1 :: width]).all()
    is_mated = not enrolled.isdisjoint(lines[_PROBE_SUBJECT].iloc[::width].tolist())
    return width if is_full and len(enrolled) > 1 and is_mated else 0


def _sides(result: Result, row_id: str) -> tuple[pd.DataFrame, pd.DataFrame, Ints]:
    """The columns of each attempt's probe and of each reference, and which reference each comparison has."""
    attempts = result.attempts(row_id)
    has_draws = attempts.groupby("trial")["draw"].transform("max") > 0
    trial = attempts["trial"] + (" draw " + (attempts["draw"] + 1).astype(str)).where(has_draws, "")
    ids = attempts["id"]
    if "same" in attempts:
        references = pd.DataFrame({_REFERENCE: attempts["other_id"], _REFERENCE_SUBJECT: attempts["other"]})
        reference = np.arange(len(attempts))
    else:
        if trial.nunique() > 1:  # bob ranks all the scores of one probe id together, so repeats need ids of their own
            ids = ids + " in " + trial
        subjects, counts = zip(
            *((part.subjects, len(outcome.attempts)) for _, part, outcome in result.parts(row_id)), strict=True
        )
        references = pd.DataFrame(dict.fromkeys((_REFERENCE, _REFERENCE_SUBJECT), np.concatenate(subjects)))
        spans = pairwise(np.cumsum([0, *map(len, subjects)]).tolist())
        reference = np.concatenate(
            [np.tile(np.arange(*span), count) for span, count in zip(spans, counts, strict=True)]
        )
    probes = {_PROBE: ids, _PROBE_SUBJECT: attempts["subject"], _COLUMN: attempts["column"], _TRIAL: trial}
    return pd.DataFrame(probes).assign(**{_DATA: result.row(row_id).data}), references, reference


def _trial(gallery: pd.DataFrame, probes: pd.DataFrame) -> Trial:
    def table(lines: pd.DataFrame, id_key: str, subject_key: str) -> pd.DataFrame:
        return pd.DataFrame({"dataset": "", "id": lines[id_key].to_numpy(), "subject": lines[subject_key].to_numpy()})

    return Trial(
        table(gallery, _REFERENCE, _REFERENCE_SUBJECT),
        table(probes, _PROBE, _PROBE_SUBJECT).assign(column=probes["column"].to_numpy()),
    )


def _identification(table: TextTable, lines: pd.DataFrame, width: int, by: str | None) -> tuple[Trial, Outcome]:
    columns = lines["column"].cat.codes.to_numpy().reshape(-1, width)
    table.refuse(pd.Series((columns != columns[:, :1]).ravel(), lines.index), _PROBE, f"has had another {by}")
    trial = _trial(lines.iloc[:width], lines.iloc[::width])
    owners = np.unique(column_array(trial.gallery["subject"]), return_inverse=True)[1]
    scores = subject_scores(lines["score"].to_numpy().reshape(-1, width), owners)
    truth = pd.Index(trial.subjects).get_indexer(pd.Index(trial.probes["subject"]))
    # A probe is missed where no score of its own subject was had, or for a stranger none at all.
    gaps = lines["missed"].to_numpy().reshape(-1, width)
    missed, rows = np.zeros(len(truth), bool), np.flatnonzero(gaps.any(axis=1))
    counted = (owners == truth[rows, None]) | (truth[rows, None] < 0)
    missed[rows] = (gaps[rows] | ~counted).all(axis=1)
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
