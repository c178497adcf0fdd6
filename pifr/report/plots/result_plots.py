"""The plots of one result: its columns, CMC, ROC, DET and score histograms."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from pifr.arrays import Array
from pifr.experiment.protocol import AVERAGE
from pifr.experiment.result import Result
from pifr.experiment.scoring import MAX_KEPT_SCORES
from pifr.metrics.verification import Roc
from pifr.poses import angle_of
from pifr.report.plots.picture import COLOURS, WIDTH, Picture, add_legend, legend_height, line_style, shortened
from pifr.report.plots.scores import Scores, deviates

STAND_IN_LABEL = "Stand-in data, not real"
_DET_TICKS = np.array([1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
_MOST_TICKS = 13
_LETTERS_ALONG_AXIS = 56

Lines = Mapping[str, tuple[Array, Array]]


class ResultPlots:
    """Each plot is None where the result has nothing to draw in it. `data` replaces the result's title."""

    def __init__(self, result: Result, data: str | None = None) -> None:
        self._result, self._summary = result, result.summary
        self._data = data or ". ".join([self._summary.title, *[STAND_IN_LABEL] * self._summary.is_stand_in])
        self._rows = [row for row in self._summary.rows if row.id in result.outcomes]
        labels = [row.label for row in self._rows]
        self._names = {row.id: row.label + f" ({row.id})" * (labels.count(row.label) > 1) for row in self._rows}

    def pictures(self) -> list[Picture]:
        plots = [self.by_column(), self.cmc(), self.roc(), self.det(), self.histograms()]
        return [plot for plot in plots if plot]

    def omissions(self) -> list[str]:
        """Why a row is missing from the ROC and DET."""
        reasons = []
        for row in self._rows:
            if row.id not in self.scores:
                reasons.append(f"{row.label} has no ROC, DET or histogram: those take genuine and impostor scores.")
            elif self.scores[row.id].roc is None:
                reasons.append(
                    f"{row.label} has no ROC or DET, as a matrix of over {MAX_KEPT_SCORES:,} scores is not kept. "
                    "Its histogram shows each probe's best impostor."
                )
        return reasons

    @cached_property
    def scores(self) -> dict[str, Scores]:
        # One row at a time, since each may have hundreds of megabytes of comparisons.
        return {row.id: scores for row in self._rows if (scores := Scores.of(self._result, row.id))}

    def by_column(self) -> Picture | None:
        columns = [column for column in self._summary.columns if column != AVERAGE]
        if len(columns) < 2:
            return None
        angles = [angle for column in columns if (angle := angle_of(column)) is not None]
        places = dict(zip(columns, angles if len(angles) == len(columns) else range(len(columns)), strict=True))
        metric = self._summary.metrics[0]
        points: dict[str, list[tuple[float, float]]] = {}
        for cell in self._summary.cells:
            if cell.metric == metric and cell.column in places and cell.value is not None:
                points.setdefault(cell.method, []).append((places[cell.column], cell.value))

        def dress(axes: Axes) -> None:
            shown = columns[:: math.ceil(len(columns) / _MOST_TICKS)]
            names = [shortened(column, 20) for column in shown]
            crowded = max(map(len, names)) * len(names) > _LETTERS_ALONG_AXIS
            slant, side = (35, "right") if crowded else (0, "center")
            axes.set_xticks([places[column] for column in shown], names, rotation=slant, ha=side)
            axes.set(xlabel="Pose, or other condition, of the probe", ylabel=f"{metric} (%)")

        lines = {row: tuple(np.transpose(sorted(own))) for row, own in points.items()}
        return self._lines("pose", f"{metric} (%) by pose", lines, dress, marker="o")

    def cmc(self) -> Picture | None:
        lines = {row.id: (np.arange(1, len(row.cmc) + 1), np.array(row.cmc)) for row in self._rows if row.cmc}

        def dress(axes: Axes) -> None:
            ranks = max(len(rates) for _, rates in lines.values())
            axes.set(xlabel="Rank", ylabel="Probes identified (%)")
            if ranks > 20:
                _logarithmic(axes, (1, 2, 5) if ranks <= 1000 else (1,))
            else:
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))

        return self._lines("cmc", "Cumulative match characteristic", lines, dress)

    def roc(self, logarithmic: bool = True, title: str = "Receiver operating characteristic") -> Picture | None:
        def dress(axes: Axes) -> None:
            axes.set(xlabel="False accept rate (%)", ylabel="True accept rate (%)", ylim=(0, 101))
            if logarithmic:
                _logarithmic(axes, (1,))
            axes.set_xlim(100 * self._least_far if logarithmic else -1, 100)

        lines = {row: (100 * roc.far, 100 * roc.tar) for row, roc in self._curves.items()}
        return self._lines("roc", title, lines, dress)

    def det(self) -> Picture | None:
        def dress(axes: Axes) -> None:
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_ticks(deviates(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
            worst = max(scores.eer or 0 for scores in self.scores.values())
            limits = deviates(np.array([max(self._least_far, _DET_TICKS[0]), 0.8 if worst < 0.4 else 0.95]))
            axes.plot(limits, limits, color="#bbbbbb", linewidth=0.6, zorder=1)
            axes.set(xlabel="False accept rate (%)", ylabel="False reject rate (%)", xlim=limits, ylim=limits)

        lines = {row: (deviates(roc.far), deviates(1 - roc.tar)) for row, roc in self._curves.items()}
        return self._lines("det", "Detection error trade-off", lines, dress)

    def histograms(self, title: str = "Genuine and impostor scores") -> Picture | None:
        if not self.scores:
            return None
        across = 1 if len(self.scores) <= 2 else 2 if len(self.scores) <= 8 else 3
        down = math.ceil(len(self.scores) / across)

        def draw(figure: Figure) -> None:
            for place, (row, scores) in enumerate(self.scores.items(), 1):
                axes = figure.add_subplot(down, across, place)
                handles = [
                    axes.stairs(shares, scores.edges, fill=True, color=colour, alpha=0.6)
                    for shares, colour in zip((scores.genuine, scores.impostor), COLOURS, strict=False)
                ]
                remark = "best impostors only" if scores.eer is None else f"pooled EER {100 * scores.eer:.1f}%"
                axes.set_title(f"{shortened(self._names[row], 66 // across)}\n{remark}", fontsize=8)
                axes.set_yticks([])
                axes.spines["left"].set_visible(False)
                axes.xaxis.set_major_locator(MaxNLocator(8 // across + 1))
                axes.tick_params(labelsize=7)
            add_legend(figure, handles, ["Genuine", "Impostor"])

        return Picture("scores", title, self._data, (WIDTH, max(1.2 * down + 0.3, 3.4)), draw)

    @cached_property
    def _curves(self) -> dict[str, Roc]:
        return {row: scores.roc for row, scores in self.scores.items() if scores.roc}

    @property
    def _least_far(self) -> float:
        """The lowest rate that the impostors can show."""
        return min(1 / max(self.scores[row].counts[1] for row in self._curves), 0.1)

    def _lines(
        self, name: str, title: str, lines: Lines, dress: Callable[[Axes], None], marker: str = ""
    ) -> Picture | None:
        if not lines:
            return None
        names = [self._names[row] for row in lines]

        def draw(figure: Figure) -> None:
            axes = figure.add_subplot()
            styles = {row.id: line_style(number) for number, row in enumerate(self._rows)}
            handles = [axes.plot(*line, marker=marker, **styles[row])[0] for row, line in lines.items()]
            axes.grid()
            dress(axes)
            add_legend(figure, handles, names)

        return Picture(name, title, self._data, (WIDTH, 3.2 + legend_height(names)), draw)


def _logarithmic(axes: Axes, steps: tuple[int, ...]) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
