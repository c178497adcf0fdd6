"""What the page shows of each result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pifr.errors import InputError
from pifr.experiment.cells import fill_in
from pifr.experiment.measures import Metric
from pifr.experiment.result import Result
from pifr.experiment.summary import Cell, Summary
from pifr.report import grids
from pifr.report.grids import Grid
from pifr.report.page.mistakes import Mistake, Shown, Thumbnails, worst_mistakes
from pifr.report.plots.picture import Picture
from pifr.report.plots.result_plots import ResultPlots


@dataclass(frozen=True)
class Section:
    """Each table comes with that of its intervals, and each picture with its files by format."""

    path: Path
    summary: Summary
    tables: list[tuple[Grid, Grid]]
    pictures: list[tuple[Picture, dict[str, bytes]]]
    omissions: list[str]
    mistakes: list[tuple[str, list[Mistake]]]
    thumbnails: dict[Shown, bytes]


def make_sections(
    paths: Sequence[Path], formats: Sequence[str], metrics: Sequence[str], errors: int, roots: Mapping[str, Path]
) -> list[Section]:
    """A metric is added to each result whose task has it."""
    results = [Result.load(path) for path in paths]
    tasks = {result.summary.task for result in results}
    for name in metrics:
        Metric.parse(name, next(iter(tasks)) if len(tasks) == 1 else None)
    datasets = list(dict.fromkeys(name for result in results for name in result.summary.roots))
    if unknown := [name for name in roots if name not in datasets]:
        raise InputError(f"the results have no dataset {unknown[0]!r}; they have {', '.join(datasets) or 'none'}")
    if errors and not datasets:
        raise InputError("--errors needs images, and imported scores have none")
    return [
        _section(path, result, formats, metrics, errors, roots) for path, result in zip(paths, results, strict=True)
    ]


def _section(
    path: Path, result: Result, formats: Sequence[str], metrics: Sequence[str], errors: int, roots: Mapping[str, Path]
) -> Section:
    summary = result.summary
    rows = [row for row in summary.rows if errors and summary.roots and row.id in result.outcomes]
    mistakes = [(row.label, worst_mistakes(result, row.id, errors)) for row in rows]
    images = dict.fromkeys(shown for _, own in mistakes for mistake in own for shown in mistake.images)
    thumbnails = dict(zip(images, map(Thumbnails(summary.roots, roots).jpeg, images), strict=True))
    _add_metrics(result, metrics)
    tables = [
        (grid, _intervals(summary, name)) for name, grid in zip(summary.metrics, grids.grids(summary), strict=True)
    ]
    plots = ResultPlots(result)
    pictures = [(picture, picture.render(formats)) for picture in plots.pictures()]
    omissions = plots.omissions() + ["Imported scores have no images."] * bool(errors and not summary.roots)
    return Section(path, summary, tables, pictures, omissions, mistakes, thumbnails)


def _add_metrics(result: Result, names: Sequence[str]) -> None:
    summary, wanted = result.summary, {}
    for name in names:
        try:
            metric = Metric.parse(name, summary.task)
        except InputError:
            continue  # it is meant for another of the results
        wanted[str(metric)] = metric
    if further := [metric for name, metric in wanted.items() if name not in summary.metrics]:
        saved = summary.cells
        summary.cells = saved + fill_in(result, further).summary.cells


def _intervals(summary: Summary, metric: str) -> Grid:
    cells = {(cell.method, cell.column): cell for cell in summary.cells if cell.metric == metric}
    digits = grids.decimals(summary)

    def text(cell: Cell) -> str:
        if cell.interval is None:
            return grids.count_text(cell)
        count = grids.count_text(cell) or f"of {cell.total}"
        return f"{cell.interval[0]:.{digits}f}\N{EN DASH}{cell.interval[1]:.{digits}f}\n{count}"

    lines = [[row.label, *(text(cells[row.id, column]) for column in summary.columns)] for row in summary.rows]
    return Grid(
        f"{metric}: 95% intervals from resampling subjects, and counts",
        ["method", *summary.columns],
        [line for line in lines if any(line[1:])],
    )
