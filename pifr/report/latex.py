"""Tables as LaTeX floats, in the style of booktabs."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from pifr.report import escaping
from pifr.report.grid import Best, Grid
from pifr.report.grids import bold_note, grids
from pifr.report.notes import recipes, remarks, setting
from pifr.results.summary import Summary

# The ems across and lines down that an article's page has in each size, beside a caption and notes. The last reaches
# into both margins, since \tiny is hard to read.
_ROOM = {"normalsize": (34, 30), "small": (37, 33), "footnotesize": (40, 38), "scriptsize": (58, 46)}
_PANEL_EMS = 48  # about the text's width, in the last of those
_RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))
_FIGURES = re.compile(r"[-+\d.,/°±\N{EN DASH} ]+( to [-\d.°]+)?")
_LONGEST_KEY = 48


def latex_tables(summary: Summary, counts: bool = False) -> str:
    tables = grids(summary, counts, degrees=True)
    floats: list[str] = []
    notes = " ".join(setting(summary) + bold_note(tables) + remarks(summary))
    for metric, grid in zip(summary.metrics, tables, strict=not summary.is_benchmark):  # which has one table
        label = f"tab:{_key(summary.title)[:_LONGEST_KEY].strip('-') or 'pifr'}-{_key(metric)}"
        floats += _floats(grid, label, notes)
        for number, part in enumerate(grid.parts, 1):
            floats += _floats(part, f"{label}-row{number}", "")
    return "\n".join([*floats, *(f"% {escaping.latex(line)}" for line in recipes(summary))])


def tabular(grid: Grid, text_columns: int = 1) -> str:
    """The first `text_columns` are set left, and the others right."""
    header, *lines = (" & ".join(map(_cell, line)) + r" \\" for line in [grid.header, *grid.lines])
    alignment = "".join("l" if index < text_columns else "r" for index in range(len(grid.header)))
    body = [r"\toprule", header, r"\midrule", *lines, r"\bottomrule"]
    return "\n".join([_RULES + "%", rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])


def _floats(grid: Grid, label: str, notes: str) -> Iterator[str]:
    """A table too wide for the page is cut into panels, which go on in further floats where they fill a page."""
    panels, most_lines = _panels(grid), _ROOM["scriptsize"][1]
    size = type_size(grid) if len(panels) == 1 else "scriptsize"
    together = max(most_lines // (len(grid.lines) + 3), 1)
    for start in range(0, len(panels), together):
        caption = escaping.latex(grid.caption) + ", continued" * bool(start)
        is_last = start + together >= len(panels)
        boxes = (rf"\makebox[\linewidth]{{{tabular(panel)}}}\par" for panel in panels[start : start + together])
        yield "\n".join(
            [
                r"\begin{table}[htp]",
                r"\centering",
                rf"\caption{{{caption}.}}",
                rf"\label{{{label}{f'-part{start // together + 1}' * bool(start)}}}",
                rf"\smallskip{{\{size}\setlength{{\tabcolsep}}{{0.35em}}\renewcommand{{\arraystretch}}{{1.1}}",
                "\\medskip\n".join(boxes) + "}",
                *[rf"\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {escaping.latex(notes)}}}"]
                * (is_last and bool(notes)),
                r"\end{table}",
            ]
        )


def type_size(grid: Grid) -> str:
    """The largest type in which the table fits a plain article's page. Scaling it would take a package."""
    ems = sum(_widths(grid))
    return next((size for size, (across, down) in _ROOM.items() if ems <= across and len(grid.lines) < down), "tiny")


def _panels(grid: Grid) -> list[Grid]:
    """As few as fit, with equally many columns, and each with the rows' names."""
    names, *widths = _widths(grid)
    if names + sum(widths) <= _ROOM["scriptsize"][0]:
        return [grid]
    for count in range(2, len(widths) + 1):
        step = -(-len(widths) // count)
        if all(names + sum(widths[start : start + step]) <= _PANEL_EMS for start in range(0, len(widths), step)):
            break
    else:
        return [grid]  # the names alone are too wide, so cutting would not help
    cut = [
        [[line[0], *line[at : at + step]] for line in [grid.header, *grid.lines]]
        for at in range(1, len(widths) + 1, step)
    ]
    return [replace(grid, header=header, lines=lines) for header, *lines in cut]


def _widths(grid: Grid) -> list[float]:
    columns = zip(grid.header, *grid.lines, strict=True)
    return [
        0.7 + max(sum(map(_ems, text)) * (1.15 if isinstance(text, Best) else 1) for text in column)
        for column in columns
    ]


def _ems(character: str) -> float:
    """About its width in Computer Modern."""
    return 0.33 if character in " .,()ijlt" else 0.75 if character.isupper() or character in "+-±mw" else 0.5


def _cell(text: str) -> str:
    signed = re.sub(r"(?<![^ ])-(?=\d)", "\N{MINUS SIGN}", text) if _FIGURES.fullmatch(text) else text
    if isinstance(text, Best):
        figure, space, spread = signed.partition(" ")
        return rf"\textbf{{{figure}}}{space}{escaping.latex(spread)}"
    return r"\quad " * text.startswith("  ") + escaping.latex(signed.strip())


def _key(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z\d.]+", letters.lower()))
