"""The sentences that go with a table."""

from typing import Any

from pifr.protocol.columns import UNKNOWN
from pifr.protocol.schema import AVERAGE
from pifr.report.cell_texts import CellTexts, footnotes, row_names
from pifr.report.set_grids import set_remarks
from pifr.results.measures import averaged_columns
from pifr.results.summary import Cell, Curves, RowSummary, Summary
from pifr.tasks.task import counted

STAND_IN_NOTICE = "Stand-in data, not the real dataset: these figures are not comparable with published ones."
_CMC_RANKS = (1, 2, 5, 10, 20)
_ROC_PERCENTS = (1, 5, 10, 20)


def setting(summary: Summary) -> list[str]:
    """What the experiment was."""
    return [STAND_IN_NOTICE] * summary.is_stand_in + summary.experiments


def remarks(summary: Summary) -> list[str]:
    """What a reader must know to read the figures rightly."""
    if summary.is_benchmark:
        return set_remarks(summary)
    texts = CellTexts(summary)
    spreads = (cell.spread.kind for cell in summary.cells if cell.spread and texts.is_overall(cell))
    notes = [f"\N{PLUS-MINUS SIGN} is the {kind}." for kind in spreads]
    if any(map(texts.pooled_differs, summary.cells)):
        notes.append(
            "The average is the mean of the columns. The pooled figure counts all their probes or pairs together."
        )
    if {UNKNOWN, AVERAGE} <= {*summary.columns} and UNKNOWN not in averaged_columns(summary.columns):
        notes.append(f"The column {UNKNOWN} is left out of the average.")
    if any(cell.published is not None for cell in summary.cells):
        notes.append(f"Published figures are from {summary.paper or 'the protocol file'}.")
    notes += [f"({letter}) {_sentence(mark)}" for mark, letter in footnotes(summary).items()]
    notes += [
        f"{'Skipped' if row.applicable else 'Not applicable'}: {row.skipped.removesuffix('.')}."
        for row in summary.rows
        if row.skipped
    ]
    measured = {row.id for row in summary.rows if not row.skipped}
    notes += [f"No {cell.metric}: {cell.reason}." for cell in summary.cells if cell.reason and cell.method in measured]
    return list(dict.fromkeys(notes + _misses(summary) + summary.notes))


def recipes(summary: Summary) -> list[str]:
    """The settings, and each row from its features to its scorer."""
    unchanged = {key: value for key, value in summary.settings.items() if key not in summary.overrides}
    settings = {"Settings": unchanged, "Changed": summary.overrides}
    lines = [f"{title}: {_listed(values)}" for title, values in settings.items() if values]
    first_user: dict[str | None, str] = {}
    for row in summary.rows:
        first = first_user.setdefault(row.features, row.id)
        features = f"the features of {first}" if first != row.id and "=" in (row.features or "") else row.features
        steps = [_step(step) for step in row.steps]
        tuned = "; ".join(
            f"{key} from {_plain(list(dict.fromkeys(map(_plain, values))))}" for key, values in row.tuned.items()
        )
        chain = " > ".join(filter(None, [features, *steps]))
        outside = f"; outside data: {row.outside_data}" if row.outside_data else ""
        learns = f" [trained here on {row.supervision}{outside}]" if row.supervision else ""
        lines.append(f"{row.id}{learns}: {chain}" + f"; tuned on each split's training data: {tuned}" * bool(tuned))
    return lines


def curve_lines(row: RowSummary) -> list[str]:
    """A few points of the row's CMC or ROC, for each of its experiments."""
    curves = {f" of {name}": own for name, own in row.curves.items()} or {"": row}
    return [line for name, own in curves.items() if (line := _curve_line(name, own))]


def _curve_line(name: str, curves: Curves) -> str | None:
    if cmc := curves.cmc:
        return f"CMC{name}: " + ", ".join(f"rank {rank} {cmc[rank - 1]:.1f}" for rank in _CMC_RANKS if rank <= len(cmc))
    if curves.roc:
        points = list(zip(curves.roc["far"], curves.roc["tar"], strict=True))
        best = {limit: max(tar for far, tar in points if far <= limit) for limit in _ROC_PERCENTS}
        return f"ROC{name}: " + ", ".join(f"{tar:.1f} accepted at {far}% false accepts" for far, tar in best.items())
    return None


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].removesuffix('.')}."


def _misses(summary: Summary) -> list[str]:
    """Rows with the same number of misses share a sentence."""
    texts, names = CellTexts(summary), row_names(summary)
    alike: dict[tuple[int, str], list[Cell]] = {}
    for cell in summary.cells:
        if cell.metric == summary.metrics[0] and cell.missed and texts.is_overall(cell):
            alike.setdefault((cell.missed, cell.column), []).append(cell)
    notes = []
    for (count, column), cells in alike.items():
        attempts = counted(count, "attempt") + f" of {column}" * (column != AVERAGE)
        rows = ", ".join(f"{names[cell.method]} {texts.number(cell.value_misses_wrong)}".strip() for cell in cells)
        lead = "The rows are" if cells[0].value_misses_wrong is None else "Counting them all as wrong gives"
        notes.append(f"In {attempts}, no face was found. Such attempts stay in the test. {lead} {rows}.")
    return notes


def _step(spec: dict[str, Any]) -> str:
    parameters = _listed({key: value for key, value in spec.items() if key != "step" and value is not None})
    return f"{spec['step']}({parameters})" if parameters else spec["step"]


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={_plain(value)}" for key, value in values.items())


def _plain(value: Any) -> str:
    return (
        ",".join(map(_plain, value))
        if isinstance(value, list | tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )
