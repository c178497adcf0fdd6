"""A benchmark's plots: each breakdown, the heat map of yaw against yaw, and each set's ROC or CMC."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pifr.arrays import Floats
from pifr.metrics.identification import rank_credit
from pifr.metrics.verification import Roc
from pifr.protocol.columns import UNKNOWN
from pifr.report.axes import Axis
from pifr.report.plots.chart import Chart
from pifr.report.plots.picture import WIDTH, Picture, add_legend, legend_height, shortened
from pifr.report.set_grids import Breakdown, breakdowns
from pifr.results.measures import Metric
from pifr.results.result import Result
from pifr.results.set_figures import can_measure, set_tests
from pifr.results.summary import GroupCell, Summary
from pifr.tasks.scoring import Outcome
from pifr.tasks.set_test import Credits, SetTest

_YAW_STEP, _YAW_STEPS = 15, 5  # to either side; the last holds all larger angles
_LEAST_CASES = 10  # in a square of the heat map
_MOST_NAMED_GROUPS = 7
_CURVE_POINTS = 200


def breakdown_plots(summary: Summary, chart: Chart) -> list[Picture]:
    return [_breakdown(number, *own, chart) for number, own in enumerate(breakdowns(summary).items(), 1)]


def yaw_maps(result: Result, chart: Chart) -> Iterator[Picture]:
    """One for each test that has yaws, by its usual figure, with a panel for each row."""
    for number, (key, test) in enumerate(set_tests(result).items(), 1):
        metric, outcomes = Metric.parse(test.usual_metrics[0]), _outcomes(result, key)
        if test.has_yaws and outcomes and can_measure(test, metric):
            credits = {row: test.figure(own, metric.kind, metric.level).credits for row, own in outcomes.items()}
            maps = {row: _by_two_yaws(test, own) for row, own in credits.items() if own}
            if np.isfinite(list(maps.values())).any():
                yield _heat_maps(f"yaw-map{number}", test.name, maps, metric, chart)


def curves(result: Result, chart: Chart) -> Iterator[Picture]:
    for number, (key, test) in enumerate(set_tests(result).items(), 1):
        draw = _cmc if "rank" in test.metric_kinds else _roc
        if picture := draw(number, test, _outcomes(result, key), chart):
            yield picture


def _outcomes(result: Result, key: str) -> dict[str, Outcome]:
    return {row: own[key] for row, own in result.outcomes.items() if key in own}


def _breakdown(number: int, key: Breakdown, groups: Mapping[str, Mapping[str, GroupCell]], chart: Chart) -> Picture:
    name, metric, by = key
    rows = list(next(iter(groups.values())))
    names, places = [chart.names[row] for row in rows], np.arange(len(groups))
    is_known = np.array([group != UNKNOWN for group in groups])

    def draw(figure: Figure) -> None:
        axes, handles = figure.add_subplot(), []
        for row in rows:
            cells = [own[row] for own in groups.values()]
            values, colour = np.array([cell.value for cell in cells]), chart.styles[row]["color"]
            low, high = np.transpose([cell.interval or (np.nan, np.nan) for cell in cells])
            beside = places + 0.3 * ((rows.index(row) + 0.5) / len(rows) - 0.5)  # so that no interval hides another
            handles += axes.plot(beside[is_known], values[is_known], marker="o", **chart.styles[row])
            axes.plot(beside[~is_known], values[~is_known], "o", color=colour)
            axes.vlines(beside, low, high, color=colour, linewidth=0.8)
        ticks = [f"{shortened(group, 12)}\nn = {own[rows[0]].total:,}" for group, own in groups.items()]
        step = math.ceil(len(groups) / _MOST_NAMED_GROUPS)
        axes.set_xticks(places[::step], ticks[::step], size=8)
        axes.set(
            xlabel=shortened(Axis(by, [group for group in groups if group != UNKNOWN]).title), ylabel=f"{metric} (%)"
        )
        axes.grid()
        add_legend(figure, handles, names)

    title = f"{name}: {metric} by {by.replace('_', ' ')}, with 95% intervals"
    return Picture(f"breakdown{number}", title, chart.data, (WIDTH, 3.2 + legend_height(names)), draw)


def _by_two_yaws(test: SetTest, credits: Credits) -> Floats:
    """The figure for each rounded yaw of the second face (down) and of the first (across)."""
    yaws, side = np.array(test.yaws(credits.cases)), 2 * _YAW_STEPS + 1
    known = np.isfinite(yaws).all(axis=0)
    across, down = np.round(yaws[:, known] / _YAW_STEP).clip(-_YAW_STEPS, _YAW_STEPS).astype(int) + _YAW_STEPS
    sums, counts = (np.bincount(down * side + across, values, side**2) for values in (credits.values[known], None))
    return np.where(counts >= _LEAST_CASES, 100 * sums / np.maximum(counts, 1), np.nan).reshape(side, side)


def _heat_maps(name: str, set_name: str, maps: Mapping[str, Floats], metric: Metric, chart: Chart) -> Picture:
    scale, beside = Normalize(*np.nanpercentile(list(maps.values()), [0, 100])), 1 if len(maps) <= 2 else 2
    below, angles = math.ceil(len(maps) / beside), np.arange(-_YAW_STEPS, _YAW_STEPS + 1) * _YAW_STEP

    def draw(figure: Figure) -> None:
        for place, (row, matrix) in enumerate(maps.items(), 1):
            axes = figure.add_subplot(below, beside, place)
            mesh = axes.pcolormesh(angles, angles, matrix, norm=scale)
            axes.set(xticks=angles if beside == 1 else angles[1::2], yticks=angles)
            axes.set(xlabel="First face's yaw (degrees)", ylabel="Second face's yaw")
            axes.set_title(shortened(chart.names[row], 66 // beside), fontsize=8)
            axes.tick_params(labelsize=7)
            for y, x in np.argwhere(np.isfinite(matrix) & (beside == 1)):
                ink = "black" if scale(matrix[y, x]) > 0.5 else "white"
                axes.text(angles[x], angles[y], f"{matrix[y, x]:.0f}", ha="center", va="center", size=7, color=ink)
        figure.colorbar(mesh, ax=figure.axes, location="bottom", aspect=40, pad=0.02, label=f"{metric} (%)")

    title = f"{set_name}: {metric} by the two faces' yaw (blank: under {_LEAST_CASES} cases)"
    return Picture(name, title, chart.data, (WIDTH, below * (3 if beside == 1 else 2.2) + 0.8), draw)


def _roc(number: int, test: SetTest, outcomes: Mapping[str, Outcome], chart: Chart) -> Picture | None:
    same, fars, lines = test.cases["same"].to_numpy(), np.geomspace(1 / test.impostors, 1, _CURVE_POINTS), {}
    for row, outcome in outcomes.items():
        scores = outcome.attempts["score"].to_numpy()
        roc = Roc.from_scores(scores[same], scores[~same])
        lines[row] = 100 * fars, 100 * np.array([roc.tar_at(far) for far in fars])

    def dress(axes: Axes) -> None:
        axes.set(xlabel="False accept rate (%)", ylabel="True accept rate (%)", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()

    return chart.lines(f"roc{number}", f"{test.name}: receiver operating characteristic", lines, dress)


def _cmc(number: int, test: SetTest, outcomes: Mapping[str, Outcome], chart: Chart) -> Picture | None:
    ranks, lines = np.arange(1, 51), {}
    for row, outcome in outcomes.items():
        better, tied = outcome.attempts.loc[outcome.attempts["mate"] >= 0, ["better", "tied"]].to_numpy().T
        lines[row] = ranks, np.array([100 * rank_credit(better, tied, rank).mean() for rank in ranks.tolist()])

    def dress(axes: Axes) -> None:
        axes.set(xlabel="Rank", ylabel="Probes identified (%)")

    return chart.lines(f"cmc{number}", f"{test.name}: cumulative match characteristic", lines, dress)
