"""What the page shows of each result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pifr.errors import InputError
from pifr.protocol.schema import AVERAGE
from pifr.report.cell_texts import CellTexts, count_text, row_names
from pifr.report.differences import Standing, standings
from pifr.report.grid import Grid
from pifr.report.grids import POOLED, grids
from pifr.report.page.mistakes import Mistake, Shown, Thumbnails, worst_mistakes
from pifr.report.plots import set_plots
from pifr.report.plots.chart import Chart
from pifr.report.plots.columns import by_column
from pifr.report.plots.picture import Picture
from pifr.report.plots.result_plots import ResultPlots
from pifr.results.cells import fill_in
from pifr.results.measures import Metric
from pifr.results.result import Result
from pifr.results.summary import Cell, Summary

Drawn = tuple[Picture, dict[str, bytes]]  # a picture, and its files by format


@dataclass(frozen=True)
class Section:
    """The first of the `tables`, the `headline` plot and the `standings` are the answer. The rest lies deeper."""

    path: Path
    summary: Summary
    tables: list[Grid]
    headline: list[Drawn]
    standings: list[Standing]
    intervals: list[Grid]
    curves: list[Drawn]
    omissions: list[str]
    mistakes: list[tuple[str, list[Mistake]]]
    thumbnails: dict[Shown, bytes]
    image_files: list[Path]


def make_sections(
    results: Sequence[tuple[Path, Result]],
    formats: Sequence[str],
    metrics: Sequence[str],
    errors: int,
    roots: Mapping[str, Path],
) -> list[Section]:
    """A metric is added to each result whose task has it."""
    tasks = {result.summary.task for _, result in results}
    for name in metrics:
        Metric.parse(name, next(iter(tasks)) if len(tasks) == 1 else None)
    datasets = list(dict.fromkeys(name for _, result in results for name in result.summary.roots))
    if unknown := [name for name in roots if name not in datasets]:
        raise InputError(f"the results have no dataset {unknown[0]!r}; they have {', '.join(datasets) or 'none'}")
    if errors and not datasets:
        raise InputError("--errors needs images, and imported scores have none")
    for _, result in results:
        _add_metrics(result, metrics)
    methods = [row for _, result in results for row in result.outcomes]
    return [_section(path, result, formats, methods, errors, roots) for path, result in results]


def _section(
    path: Path, result: Result, formats: Sequence[str], methods: Sequence[str], errors: int, roots: Mapping[str, Path]
) -> Section:
    summary = result.summary
    rows = [row for row in summary.rows if errors and summary.roots and row.id in result.outcomes]
    mistakes = [(row.label, worst_mistakes(result, row.id, errors)) for row in rows]
    images = dict.fromkeys(shown for _, own in mistakes for mistake in own for shown in mistake.images)
    thumbnails = Thumbnails(summary.roots, roots)
    jpegs = {shown: thumbnails.jpeg(shown) for shown in images}
    headline, curves, omissions = _pictures(result, methods)
    return Section(
        path,
        summary,
        [_average_first(grid) for grid in grids(summary, counts=False, degrees=True)],
        [(picture, picture.render(formats)) for picture in headline],
        standings(result),
        [_average_first(_intervals(summary, metric)) for metric in summary.metrics],
        [(picture, picture.render(formats)) for picture in curves],
        omissions + ["Imported scores have no images."] * bool(errors and not summary.roots),
        mistakes,
        jpegs,
        list(map(thumbnails.path, images)),
    )


def _pictures(result: Result, methods: Sequence[str]) -> tuple[list[Picture], list[Picture], list[str]]:
    """The headline plots, the curves, and why some curves are missing."""
    chart = Chart.of(result.summary, None, methods)
    if result.summary.is_benchmark:
        by_pose = [*set_plots.breakdown_plots(result.summary, chart), *set_plots.yaw_maps(result, chart)]
        return by_pose, list(set_plots.curves(result, chart)), []
    headline, experiments = by_column(result.summary, chart), ResultPlots.of_each_experiment(result, methods)
    omissions = list(dict.fromkeys(reason for plots in experiments for reason in plots.omissions()))
    return [headline] if headline else [], [picture for plots in experiments for picture in plots.pictures()], omissions


def _average_first(grid: Grid) -> Grid:
    """A narrow screen shows only the first few columns."""
    order = [0, *sorted(range(1, len(grid.header)), key=lambda place: grid.header[place] not in (AVERAGE, POOLED))]
    header, *lines = ([line[place] for place in order] for line in [grid.header, *grid.lines])
    return Grid(grid.caption, header, lines, grid.parts)


def _add_metrics(result: Result, names: Sequence[str]) -> None:
    summary, wanted = result.summary, {}
    for name in names:
        try:
            metric = Metric.parse(name, summary.task)
        except InputError:
            continue  # it is meant for another of the results
        wanted[str(metric)] = metric
    if further := [metric for name, metric in wanted.items() if name not in summary.metrics]:
        cells, groups = summary.cells, summary.groups
        fill_in(result, further)
        summary.cells, summary.groups = cells + summary.cells, groups + summary.groups


def _intervals(summary: Summary, metric: str) -> Grid:
    cells = {(cell.method, cell.column): cell for cell in summary.cells if cell.metric == metric}
    texts = CellTexts(summary)

    def text(cell: Cell) -> str:
        count = count_text(cell) or f"of {cell.total}" * bool(cell.total)
        return "\n".join(filter(None, [texts.interval(cell), count]))

    lines = [
        [name, *(text(cells[row, column]) for column in summary.columns)] for row, name in row_names(summary).items()
    ]
    caption = f"{metric}: 95% intervals and counts"
    return Grid(caption, ["method", *summary.columns], [line for line in lines if any(line[1:])])
