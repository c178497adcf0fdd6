"""Other tools' files of scores, as one table of comparisons."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.errors import InputError, some_of
from pifr.io.numerals import is_numeric
from pifr.io.text_files import line_error, read_words
from pifr.io.text_tables import TextTable, read_table
from pifr.metrics.influence import linked_groups

PROBE, PROBE_SUBJECT = "probe_template_id", "probe_subject_id"
REFERENCE, REFERENCE_SUBJECT = "bio_ref_template_id", "bio_ref_subject_id"

# The names in bob.bio.base 8, in 5 to 7, and in its older files. One column may serve as both id and subject.
_HEADINGS = {
    PROBE: (PROBE, "probe_key", "test_label"),
    PROBE_SUBJECT: (PROBE_SUBJECT, "probe_reference_id", "real_id"),
    REFERENCE: (REFERENCE, "bio_ref_reference_id", "model_label", "claimed_id"),
    REFERENCE_SUBJECT: (REFERENCE_SUBJECT, "bio_ref_reference_id", "claimed_id"),
}
_BY_WIDTH = {
    4: ["claimed_id", "real_id", "test_label", "score"],
    5: ["claimed_id", "model_label", "real_id", "test_label", "score"],
}
_WANTED = (
    f"a table of scores: a CSV with the columns {', '.join(_HEADINGS)} and score, or bob's lines of 4 or 5 fields. "
    "For bare scores give --impostors too, and for lines of probe, reference and score give --true-pairs"
)


def read_score_table(source: Path | pd.DataFrame, true_pairs: Path | None = None) -> TextTable:
    """With the four columns that name each comparison's two sides, as categories, and the number `score`."""
    if true_pairs is not None:
        return _with_true_pairs(source, true_pairs)
    table = _read(source, list(_HEADINGS), _BY_WIDTH, _WANTED)
    named = {key: next(name for name in names if name in table.cells) for key, names in _HEADINGS.items()}
    for name in named.values():
        table.refuse_empty(name)
    return replace(table, cells=table.cells.assign(**{key: table.cells[name] for key, name in named.items()}))


def read_bare_scores(source: Path | pd.DataFrame) -> pd.Series:
    """The last number of each line, as pyeer takes genuine and impostor scores."""
    forms = {width: [*(f"field_{place}" for place in range(1, width)), "score"] for width in range(1, 10)}
    return _read(source, [], forms, "a list of scores, each at the end of its line").numbers["score"]


def _read(source: Path | pd.DataFrame, needed: list[str], forms: dict[int, list[str]], wanted: str) -> TextTable:
    def numeric(header: list[str]) -> list[str]:
        if missing := [repr(key) for key in needed if set(_HEADINGS[key]).isdisjoint(header)]:
            raise InputError(f"no column {' or '.join(missing)} among {some_of(header, 8)}")
        return ["score"]

    def unheaded(cells: list[str], separator: str) -> list[str] | None:
        is_decimal_comma = separator == "," and len(cells) == 2 and cells[1].isdecimal()
        return forms.get(len(cells)) if is_numeric(cells[-1]) and not is_decimal_comma else None

    return read_table(source, ["score"], numeric, categories=True, unheaded=unheaded, wanted=wanted)


def _with_true_pairs(source: Path | pd.DataFrame, true_pairs: Path) -> TextTable:
    """pyeer's lines of probe, reference and score. Whatever its list of true pairs links is one subject."""
    wanted = "a list of scores, with a probe, a reference and a score on each line"
    table = _read(source, [], {3: [PROBE, REFERENCE, "score"]}, wanted)
    if table.cells.shape[1] != 2:
        raise InputError(f"{table.path} is not {wanted}")
    table = replace(table, cells=table.cells.set_axis([PROBE, REFERENCE], axis="columns"))
    probes, references = (table.cells[key].cat for key in (PROBE, REFERENCE))
    lines = read_words(true_pairs)
    for line, words in lines:
        if len(words) != 2 or words[0] not in probes.categories or words[1] not in references.categories:
            raise line_error(true_pairs, line, f"expected a probe and a reference of {table.path}")
    names = np.array([*references.categories, *(f"probe {name}" for name in probes.categories)])
    mated = probes.categories.get_indexer(pd.Index([words[0] for _, words in lines])) + len(references.categories)
    groups = linked_groups(
        mated, references.categories.get_indexer(pd.Index([words[1] for _, words in lines])), len(names)
    )
    subjects = pd.Categorical(names[np.unique(groups, return_index=True)[1]][groups])
    sides = {
        PROBE_SUBJECT: subjects[len(references.categories) :].remove_unused_categories()[probes.codes.to_numpy()],
        REFERENCE_SUBJECT: subjects[: len(references.categories)].remove_unused_categories()[
            references.codes.to_numpy()
        ],
    }
    return replace(table, cells=table.cells.assign(**sides))
