"""Scores out, in the CSV form of bob.bio.base, and other tools' scores in."""

import hashlib
import logging
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.datasets.labels import composed, known_poses, read_subjects, unified_poses
from pifr.errors import InputError, some_of
from pifr.io.artifacts import column_array
from pifr.io.files import atomic_write, start_writing_back
from pifr.io.number_lines import joined_lines, side_by_side, spelled
from pifr.io.text_files import column_name
from pifr.io.text_tables import TextTable, guarded, path_of, respelled
from pifr.metrics.identification import rank_probes, subject_scores
from pifr.metrics.influence import linked_groups
from pifr.parallel import parallel_map, row_blocks
from pifr.protocol.columns import ordered_columns
from pifr.protocol.schema import AVERAGE
from pifr.results.result import Result
from pifr.results.score_tables import (
    PROBE,
    PROBE_SUBJECT,
    REFERENCE,
    REFERENCE_SUBJECT,
    read_bare_scores,
    read_score_table,
)
from pifr.results.summary import RowSummary, Summary
from pifr.tasks.identification import Identification
from pifr.tasks.scoring import Outcome
from pifr.tasks.task import Task
from pifr.tasks.verification import Verification

_COLUMN, _TRIAL, _DATA = "probe_column", "probe_trial", "probe_data"
_SAMPLED_SCORES = 100_000
_BLOCK_BYTES = 1 << 20
_BLOCKS_AT_ONCE = 32

logger = logging.getLogger(__name__)


def write_scores(result: Result, row_id: str, path: Path) -> int:
    """One line for each comparison, and their number. In identification, a reference is a gallery subject."""
    scores, same, attempt = result.comparisons(row_id)
    *sides, reference = _sides(result, row_id)
    if (sides[0][PROBE_SUBJECT] == "").any():
        _name_subjects(sides[0], sides[1], reference, same)
    probes, references = map(_csv_rows, sides)
    width = probes.itemsize + references.itemsize
    spans = row_blocks(len(scores), 1 + _BLOCK_BYTES // width)

    def lines(span: slice) -> bytes:
        return joined_lines(probes.take(attempt[span]), references.take(reference[span]), spelled(scores[span]))

    with atomic_write(path) as stream:
        stream.write(",".join([*sides[0], *sides[1], "score\n"]).encode())
        for some in row_blocks(len(spans), _BLOCKS_AT_ONCE):
            start = stream.tell()
            stream.writelines(parallel_map(lines, spans[some]))
            start_writing_back(stream, start)
    return len(scores)


def _name_subjects(probes: pd.DataFrame, references: pd.DataFrame, reference: Ints, same: Bools) -> None:
    """The file tells genuine scores by their subjects alone, so images that matched pairs link get one image's name."""
    images, ids = pd.factorize(pd.concat([probes[PROBE], references[REFERENCE]]))
    own, others = images[: len(probes)], images[len(probes) :]
    groups = linked_groups(own[same], others[reference][same], len(ids))
    if (same != (groups[own] == groups[others[reference]])).any():
        raise InputError("a score file names each image's subject, and these pairs do not show who is who")
    names = ids[np.unique(groups, return_index=True)[1]]
    probes[PROBE_SUBJECT], references[REFERENCE_SUBJECT] = names[groups[own]], names[groups[others]]


def _csv_rows(table: pd.DataFrame) -> Array:
    """Each row as bytes that end in a comma, made once for all the scores that share it."""
    columns = []
    for name in table:
        codes, cells = pd.factorize(np.asarray(table[name]))
        distinct = pd.DataFrame({"cell": list(map(guarded, cells.tolist())), "next": ""})
        quoted = distinct.to_csv(index=False, header=False, lineterminator="\0\r\n")
        columns.append(np.array(quoted.encode().split(b"\0\r\n")[:-1]).take(codes))
    return side_by_side(columns)


def read_scores(
    scores: Path | pd.DataFrame,
    name: str | None = None,
    by: str | None = None,
    *,
    distances: bool | None = None,
    impostors: Path | pd.DataFrame | None = None,
    true_pairs: Path | None = None,
) -> Result:
    """Identification where every probe meets every reference, and else verification. Its cells are still to be filled.

    `name` is the row's id, and `by` the column that makes the table's columns. `distances` says whether lower means
    more alike; where it is None, higher does, and scores that clearly say otherwise are refused. With `impostors`,
    `scores` has only the genuine ones. With `true_pairs`, it has a probe, a reference and a score on each line.
    """
    path, notes = path_of(scores), list[str]()
    if impostors is not None:
        if by or true_pairs:
            raise InputError("lists of genuine and impostor scores have no ids, so --by and --true-pairs do not apply")
        lines, table = _unnamed_comparisons(read_bare_scores(scores), read_bare_scores(impostors)), None
    else:
        table = read_score_table(scores, true_pairs)
        by = column_name(by) if by else next((key for key in (_COLUMN, "probe_pose") if key in table.cells), None)
        lines = _in_order(table, _comparisons(table, by))
    lines["score"] = _similarities(path, lines, distances, notes)
    starts = np.searchsorted(lines["trial"].cat.codes, np.arange(len(lines["trial"].cat.categories) + 1)).tolist()
    trials = {
        key: lines.iloc[start:end]
        for key, (start, end) in zip(lines["trial"].cat.categories, pairwise(starts), strict=True)
    }
    widths = list(map(_gallery_size, trials.values()))
    if table and all(widths):
        parts = [_identification(table, group, width, by) for group, width in zip(trials.values(), widths, strict=True)]
    else:
        parts = [_verification(group[~group["itself"]]) for group in trials.values()]
    for note in notes:
        logger.warning("%s", note)

    name = name or (path.stem if path is scores else "scores")
    labels = {label for trial, _ in parts for label in trial.cases["column"].unique()}
    columns = list(dict.fromkeys([*ordered_columns(sorted(labels)), AVERAGE]))
    row = RowSummary(id=name, label=name, columns=columns, scorer=f"imported from {path.name}")
    row.split_hash = _hash_of_comparisons(lines)
    kinds: list[str] = table.cells[_DATA].cat.categories.tolist() if table and _DATA in table.cells else []
    row.data = "stand-in" if "stand-in" in map(str.lower, kinds) else "real"
    summary = Summary(
        protocol=path.stem, title=path.name, task=parts[0][0].kind, columns=columns, rows=[row], made_by="import-scores"
    )
    summary.notes = notes
    summary.inputs = {str(path): hashlib.sha256(np.ascontiguousarray(lines["score"]).data).hexdigest()[:32]}
    tested, outcomes = (dict(zip(trials, side, strict=True)) for side in zip(*parts, strict=True))
    return Result(summary, tested, {name: outcomes})


def _constant(text: str, index: pd.Index) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(len(index), np.int8), pd.Index([text])), index)


def _unnamed_comparisons(genuine: pd.Series, impostor: pd.Series) -> pd.DataFrame:
    """Images and subjects are unknown, and so empty."""
    scores = pd.concat([genuine, impostor], ignore_index=True)
    texts = dict.fromkeys((PROBE, PROBE_SUBJECT, REFERENCE, REFERENCE_SUBJECT), "")
    texts |= {"column": AVERAGE, "trial": "scores"}
    lines = pd.DataFrame({key: _constant(text, scores.index) for key, text in texts.items()})
    return lines.assign(score=scores, missed=scores.isna(), same=scores.index < len(genuine), itself=False)


def _similarities(path: Path, lines: pd.DataFrame, distances: bool | None, notes: list[str]) -> Floats:
    """Higher means more alike. A missing score is the worst that it could have been, so it never helps."""
    scores = -lines["score"].to_numpy() if distances else lines["score"].to_numpy()
    same, missed, itself = (lines[key].to_numpy() for key in ("same", "missed", "itself"))
    if missed.all():
        raise InputError(f"{path} has no score that is a number")
    if itself.any():
        if not (same & ~itself).any():
            raise InputError(
                f"every genuine score in {path} compares an id with itself, which never counts; "
                "if probes and references are different images, give them different ids"
            )
        notes.append(f"{itself.sum():,} comparisons of an image with itself were left out.")
    genuine, impostor = scores[same & ~missed & ~itself], scores[~same & ~missed]
    if len(genuine) and len(impostor):
        # A sign test: by chance, half of the genuine scores would be below the middle impostor's.
        signs = np.sign(np.median(impostor[:: 1 + len(impostor) // _SAMPLED_SCORES]) - genuine)
        if (deviations := signs.sum() / np.sqrt(len(signs))) >= 2:
            finding = f"most genuine scores in {path.name} are {'above' if distances else 'below'} most impostor scores"
            if distances is None and deviations >= 4 and signs.mean() > 0.5:
                raise InputError(
                    f"{finding}, so they look like distances; give --distances, or --similarities if they are not"
                )
            notes.append(
                f"The scores may be reversed: {finding}, as {'similarities' if distances else 'distances'} are."
            )
    if not missed.any():
        return scores
    if gaps := int((missed & ~itself).sum()):
        notes.append(
            f"{gaps:,} scores are missing, and count as errors: genuine ones as the lowest score, and impostors' as "
            "the highest. If your system rejects such comparisons, write its lowest score in their place."
        )
    beyond = min(1 + 2 * float(np.nanmax(np.abs(scores))), sys.float_info.max)
    return np.where(missed, np.where(same, -beyond, beyond), scores)


def _hash_of_comparisons(lines: pd.DataFrame) -> str:
    """Of who was compared with whom, whatever the file's form and order."""
    digest = hashlib.sha256(np.packbits(lines["same"]).data)
    for key in ("trial", PROBE, REFERENCE):
        digest.update("\0".join(lines[key].cat.categories.tolist()).encode())
        digest.update(np.ascontiguousarray(lines[key].cat.codes).data)
    return digest.hexdigest()[:32]


def _comparisons(table: TextTable, by: str | None) -> pd.DataFrame:
    """The lines in one spelling. All text is categories, and the work on millions of lines is done on their codes."""
    scores, texts = table.numbers["score"], table.cells
    if by and by not in texts:
        raise InputError(f"{table.path} has no column {by!r} to tabulate by; it has {some_of(texts.columns, 12)}")

    subjects = read_subjects(table, PROBE_SUBJECT, REFERENCE_SUBJECT)
    columns = {
        **{key: composed(texts[key]) for key in (PROBE, REFERENCE)},
        **dict(zip((PROBE_SUBJECT, REFERENCE_SUBJECT), subjects, strict=True)),
        "column": _column_labels(texts[by], by) if by else _constant(AVERAGE, texts.index),
        "trial": composed(texts[_TRIAL]) if _TRIAL in texts else _constant("scores", texts.index),
    }
    for key, subject in ((PROBE, PROBE_SUBJECT), (REFERENCE, REFERENCE_SUBJECT)):
        ids, owners = (columns[name].cat.codes.to_numpy() for name in (key, subject))
        first_owner = np.empty(len(columns[key].cat.categories), owners.dtype)
        first_owner[ids[::-1]] = owners[::-1]
        table.refuse(pd.Series(first_owner[ids] != owners, texts.index), key, "has had another subject")
    same, itself = _equal(*subjects), _equal(columns[PROBE], columns[REFERENCE])
    # Where an id belongs to two subjects, probes and references are numbered apart.
    itself &= same[itself].all()
    return pd.DataFrame(
        columns | {"score": scores, "missed": scores.isna(), "same": same, "itself": itself}, copy=False
    )


def _column_labels(cells: pd.Series, by: str) -> pd.Series:
    """A table's own labels and ids are text, in which 07 is not 7. Any other column is read as poses."""
    if by == _COLUMN or by.endswith(("_id", "subject")):
        labels = composed(cells)
    else:
        labels = unified_poses(known_poses(cells) if by.endswith("pose") else cells)
    return respelled(labels, lambda label: label or "unknown")


def _equal(one: pd.Series, other: pd.Series) -> Bools:
    """Whether two columns of categories have the same text."""
    recoded = other.cat.categories.get_indexer(one.cat.categories).astype(np.int32)
    return recoded[one.cat.codes] == other.cat.codes.to_numpy()


def _in_order(table: TextTable, lines: pd.DataFrame) -> pd.DataFrame:
    """By trial, probe and reference, which together stand only once."""
    keys = np.zeros(len(lines), np.int64)
    for name in ("trial", PROBE, REFERENCE):
        if (int(keys.max()) + 1) * (count := len(lines[name].cat.categories)) >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= count
        keys += lines[name].cat.codes.to_numpy()
    if (keys[1:] > keys[:-1]).all():
        return lines
    order = np.argsort(keys, kind="stable")  # which is quick on the ordered runs that such files have
    if (np.diff(keys[order]) == 0).any():
        table.refuse(pd.Series(keys, lines.index).duplicated(), PROBE, "meets this reference a second time")
    return lines.take(order)


def _gallery_size(lines: pd.DataFrame) -> int:
    """How many references there are, if every probe meets them all and they could rank it; else 0."""
    probes, references = (lines[key].cat.codes.to_numpy() for key in (PROBE, REFERENCE))
    width = int(np.searchsorted(probes, probes[0], "right"))
    if len(lines) % width or (references.reshape(-1, width) != references[:width]).any():
        return 0
    enrolled = set(lines[REFERENCE_SUBJECT].iloc[:width].tolist())
    is_full = (probes[::width] == probes[width - 1 :: width]).all()
    is_mated = not enrolled.isdisjoint(lines[PROBE_SUBJECT].iloc[::width].tolist())
    return width if is_full and len(enrolled) > 1 and is_mated else 0


def _sides(result: Result, row_id: str) -> tuple[pd.DataFrame, pd.DataFrame, Ints]:
    """The columns of each attempt's probe and of each reference, and which reference each comparison has."""
    attempts = result.attempts(row_id)
    repeats = attempts[["trial", "draw"]].drop_duplicates()
    has_draws = repeats.groupby("trial")["draw"].transform("max") > 0
    names = repeats["trial"] + (" draw " + (repeats["draw"] + 1).astype(str)).where(has_draws, "")
    trial = pd.Series(names.array.take(attempts.groupby(["trial", "draw"], sort=False).ngroup().to_numpy()))
    ids = attempts["id"]
    sides = [part.sides(outcome) for _, part, outcome in result.parts(row_id)]
    tables = [side.images[["id", "subject"]] for side in sides]
    rows = [side.other if side.enrolled is None else np.tile(side.enrolled, len(side.own)) for side in sides]
    if len(names) > 1 and sides[0].enrolled is not None:
        ids = ids + " in " + trial  # bob ranks all the scores of one probe id together, so repeats need their own
    references = pd.concat(tables).set_axis([REFERENCE, REFERENCE_SUBJECT], axis=1)
    starts = np.cumsum([0, *map(len, tables)])
    reference = np.concatenate([own + start for own, start in zip(rows, starts, strict=False)])
    probes = {PROBE: ids, PROBE_SUBJECT: attempts["subject"], _COLUMN: attempts["column"], _TRIAL: trial}
    return pd.DataFrame(probes).assign(**{_DATA: result.row(row_id).data}), references, reference


def _images(lines: pd.DataFrame, id_key: str, subject_key: str) -> pd.DataFrame:
    return pd.DataFrame({"dataset": "", "id": lines[id_key].to_numpy(), "subject": lines[subject_key].to_numpy()})


def _identification(table: TextTable, lines: pd.DataFrame, width: int, by: str | None) -> tuple[Task, Outcome]:
    columns = lines["column"].cat.codes.to_numpy().reshape(-1, width)
    table.refuse(pd.Series((columns != columns[:, :1]).ravel(), lines.index), PROBE, f"has had another {by}")
    scores, same, gaps, itself = (
        lines[key].to_numpy().reshape(-1, width) for key in ("score", "same", "missed", "itself")
    )
    probes = lines.iloc[::width]
    if itself.any():
        # An image whose subject has no other reference is only a reference.
        kept = (same & ~itself).any(axis=1) | ~itself.any(axis=1)
        scores, same, gaps = np.where(itself, -np.inf, scores)[kept], (same & ~itself)[kept], (gaps & ~itself)[kept]
        probes = probes.take(np.flatnonzero(kept))
    probes = _images(probes, PROBE, PROBE_SUBJECT).assign(column=probes["column"].to_numpy())
    trial = Identification(gallery=_images(lines.iloc[:width], REFERENCE, REFERENCE_SUBJECT), probes=probes)
    scores = subject_scores(scores, np.unique(column_array(trial.gallery["subject"]), return_inverse=True)[1])
    truth = trial.truth
    missed = (gaps & ~same).any(axis=1) | (same.any(axis=1) & ~(same & ~gaps).any(axis=1))
    attempts = {"probe": np.arange(len(truth)), "draw": 0, "missed": missed, **rank_probes(scores, truth)._asdict()}
    return trial, Outcome(pd.DataFrame(attempts), scores)


def _verification(lines: pd.DataFrame) -> tuple[Task, Outcome]:
    sides, rows = [], []
    for key, subject in ((REFERENCE, REFERENCE_SUBJECT), (PROBE, PROBE_SUBJECT)):
        codes, distinct = pd.factorize(lines[key].cat.codes.to_numpy())
        places = np.empty(len(distinct), np.intp)
        places[codes] = np.arange(len(codes))  # any one line of each id
        sides.append(_images(lines.iloc[places], key, subject))
        rows.append(codes)
    pairs = pd.DataFrame({"same": lines["same"].to_numpy(), "column": lines["column"].array})
    trial = Verification.of_sides(sides[0], sides[1], pairs.assign(first=rows[0], second=rows[1]))
    attempts = {
        "probe": np.arange(len(lines)),
        "draw": 0,
        "missed": lines["missed"].to_numpy(),
        "score": lines["score"].to_numpy(),
    }
    return trial, Outcome(pd.DataFrame(attempts))
