"""A table's figures against its columns: as lines, or for a two-way table as heat maps."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pifr.arrays import Floats
from pifr.poses import angle_of
from pifr.report.axes import Axis, split_column
from pifr.report.plots.chart import Chart
from pifr.report.plots.picture import WIDTH, Picture, shortened
from pifr.results.measures import Metric
from pifr.results.summary import Summary

_LETTERS_ALONG_AXIS = 56
_LONGEST_TICK = 20
_INCHES_A_LETTER = 0.06
_INCHES_A_FIGURE = 0.2  # what a heat map's square needs to show its figure


def by_column(summary: Summary, chart: Chart) -> Picture | None:
    """The first metric. None where there are not two columns to draw."""
    axes, metric = Axis.of(summary), summary.metrics[0]
    figures: dict[str, dict[str, float]] = {}
    for cell in summary.cells:
        if cell.metric == metric and cell.value is not None:
            figures.setdefault(cell.method, {})[cell.column] = cell.value
    if not figures or math.prod(len(axis.values) for axis in axes) < 2:
        return None
    return (
        _lines(figures, axes[0], metric, chart)
        if len(axes) == 1
        else _heat_maps(figures, *axes, metric=metric, chart=chart)
    )


def _lines(figures: dict[str, dict[str, float]], axis: Axis, metric: str, chart: Chart) -> Picture | None:
    angles = [angle for value in axis.values if (angle := angle_of(value)) is not None]
    is_numeric = len(angles) == len(axis.values)
    places = sorted(zip(angles if is_numeric else range(len(axis.values)), axis.values, strict=True))
    names = [shortened(value, _LONGEST_TICK) for _, value in places]
    upright = not is_numeric and max(map(len, names)) * len(names) > _LETTERS_ALONG_AXIS

    def dress(axes: Axes) -> None:
        axes.set_xticks([place for place, _ in places], names, rotation=90 * upright, size=7 if upright else 9)
        axes.set(xlabel=shortened(axis.title), ylabel=f"{metric} (%)")

    points = {row: [(place, own[value]) for place, value in places if value in own] for row, own in figures.items()}
    lines = {row: tuple(np.transpose(own)) for row, own in points.items() if own}
    height = 3.2 + upright * _INCHES_A_LETTER * max(map(len, names))
    return chart.lines("pose", f"{metric} (%) by {axis.words or 'column'}", lines, dress, "o", height)


def _heat_maps(figures: dict[str, dict[str, float]], across: Axis, down: Axis, *, metric: str, chart: Chart) -> Picture:
    """One for each row, all on one scale, on which brighter is better."""
    maps = {row: _matrix(own, across, down) for row, own in figures.items()}
    scale = Normalize(*np.nanpercentile(list(maps.values()), [0, 100]))
    beside = 1 if len(maps) <= 2 else 2
    below, square = math.ceil(len(maps) / beside), (WIDTH - 0.7) / beside / len(across.values)
    height = below * (0.55 + min(len(down.values) * min(square, 0.3), 3.5)) + 0.8
    colours = "viridis_r" if Metric.parse(metric).lower_is_better else "viridis"

    def draw(figure: Figure) -> None:
        for place, (row, matrix) in enumerate(maps.items(), 1):
            axes = figure.add_subplot(below, beside, place)
            mesh = axes.pcolormesh(matrix, norm=scale, cmap=colours)
            for side, axis in ((axes.xaxis, across), (axes.yaxis, down)):
                side.set_ticks(np.arange(len(axis.values)) + 0.5, [shortened(value, 12) for value in axis.values])
            axes.tick_params(labelsize=7, length=0)
            axes.spines[:].set_visible(False)
            axes.set_title(shortened(chart.names[row], 66 // beside), fontsize=8)
            axes.set_xlabel(shortened(across.title, 40) * (place > len(maps) - beside), size=8)
            axes.set_ylabel(shortened(down.title, 24) * (place % beside == 1 % beside), size=8)
            if square >= _INCHES_A_FIGURE and len(down.values) * _INCHES_A_FIGURE <= 3.5:
                for y, x in np.argwhere(np.isfinite(matrix)):
                    ink = "black" if mesh.to_rgba(matrix[y, x])[1] > 0.55 else "white"
                    axes.text(x + 0.5, y + 0.5, f"{matrix[y, x]:.0f}", ha="center", va="center", size=7, color=ink)
        figure.colorbar(mesh, ax=figure.axes, location="bottom", aspect=40, pad=0.1 / height, label=f"{metric} (%)")

    return Picture("heat-map", f"{metric} (%) by {across.words} and {down.words}", chart.data, (WIDTH, height), draw)


def _matrix(figures: dict[str, float], across: Axis, down: Axis) -> Floats:
    """NaN where nothing was tested."""
    known = {split_column(column): value for column, value in figures.items()}
    return np.array([[known.get((x, y), np.nan) for x in across.values] for y in down.values])
