"""The curves of one result: its CMC, ROC, DET and score histograms."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from pifr.metrics.verification import Roc
from pifr.report.plots.chart import Chart, Lines
from pifr.report.plots.picture import WIDTH, Picture, add_legend, shortened
from pifr.report.plots.scores import Scores, deviates
from pifr.results.attempts import RowAttempts, experiment_of
from pifr.results.result import Result
from pifr.tasks.scoring import MAX_KEPT_SCORES

_DET_TICKS = np.array([1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
_IMPOSTOR_GREY = "#c4c4c4"


class ResultPlots:
    """Of a result with one experiment. A plot is None where it would be empty. `data` replaces the result's title."""

    def __init__(self, result: Result, data: str | None = None, methods: Sequence[str] = (), suffix: str = "") -> None:
        self._result, self._chart, self._suffix = result, Chart.of(result.summary, data, methods), suffix

    @classmethod
    def of_each_experiment(cls, result: Result, methods: Sequence[str] = ()) -> list[Self]:
        """Scores from different experiments never share a line, or a plot."""
        names = list(dict.fromkeys(map(experiment_of, result.trials)))
        if len(names) == 1:
            return [cls(result, None, methods)]
        plots, data = [], Chart.of(result.summary).data
        keys = ["-".join(re.findall(r"[a-z\d]+", name.lower()))[:40] for name in names]
        for number, (name, key) in enumerate(zip(names, keys, strict=True), 1):
            outcomes = {
                row: {trial: outcome for trial, outcome in own.items() if experiment_of(trial) == name}
                for row, own in result.outcomes.items()
            }
            part = replace(result, outcomes={row: own for row, own in outcomes.items() if own})
            plots.append(cls(part, f"{name}. {data}", methods, f"-{key if key and keys.count(key) == 1 else number}"))
        return plots

    def pictures(self) -> list[Picture]:
        return [plot for plot in (self.cmc(), self.roc(), self.det(), self.histograms()) if plot]

    def omissions(self) -> list[str]:
        """Why a row is missing from the ROC and DET."""
        reasons = []
        for row in self._result.outcomes:
            name = self._chart.names[row]
            if row not in self.scores:
                reasons.append(f"{name} has no ROC, DET or histogram: those take genuine and impostor scores.")
            elif self.scores[row].roc is None:
                reasons.append(
                    f"{name} has no ROC or DET, as a matrix of over {MAX_KEPT_SCORES:,} scores is not kept. "
                    "Its histogram shows each probe's best impostor."
                )
        return reasons

    @cached_property
    def scores(self) -> dict[str, Scores]:
        # One row at a time, since each may have hundreds of megabytes of comparisons.
        rows = ((row, RowAttempts(self._result, row)) for row in self._result.outcomes)
        return {row: scores for row, own in rows if (scores := Scores.of(own.of_experiment(*own.experiments)))}

    def cmc(self) -> Picture | None:
        curves = {row: scores.cmc for row, scores in self.scores.items() if scores.cmc is not None}
        lines = {row: (np.arange(1, len(shares) + 1), 100 * shares) for row, shares in curves.items()}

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
                axes.stairs(scores.impostor, scores.edges, fill=True, color=_IMPOSTOR_GREY)
                axes.stairs(scores.genuine, scores.edges, color=self._chart.styles[row]["color"], linewidth=1.4)
                remark = "best impostors only" if scores.eer is None else f"pooled EER {100 * scores.eer:.1f}%"
                axes.set_title(f"{shortened(self._chart.names[row], 66 // across)}\n{remark}", fontsize=8)
                axes.set_yticks([])
                axes.spines["left"].set_visible(False)
                axes.xaxis.set_major_locator(MaxNLocator(8 // across + 1))
                axes.tick_params(labelsize=7)
            handles = [Line2D([], [], color="black"), Line2D([], [], color=_IMPOSTOR_GREY, linewidth=6)]
            add_legend(figure, handles, ["Genuine", "Impostor"])

        return Picture(f"scores{self._suffix}", title, self._chart.data, (WIDTH, max(1.2 * down + 0.3, 3.4)), draw)

    @cached_property
    def _curves(self) -> dict[str, Roc]:
        return {row: scores.roc for row, scores in self.scores.items() if scores.roc}

    @property
    def _least_far(self) -> float:
        """The lowest rate that the impostors can show."""
        return min(1 / max(self.scores[row].counts[1] for row in self._curves), 0.1)

    def _lines(self, name: str, title: str, lines: Lines, dress: Callable[[Axes], None]) -> Picture | None:
        return self._chart.lines(name + self._suffix, title, lines, dress)


def _logarithmic(axes: Axes, steps: tuple[int, ...]) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
