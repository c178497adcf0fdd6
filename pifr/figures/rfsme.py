"""Figures 6 and 8 of Zhang, Shao, Wong and Fu (ICCV 2013)."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pifr.arrays import Floats
from pifr.figures.sheets import degrees, sheet
from pifr.figures.study import Setup, Study
from pifr.protocol.rows import with_parameters
from pifr.report.plots.picture import Picture, line_style
from pifr.runner.training import ranked

_POSES = (-45, -30, -15, 0, 15, 30, 45)
_PEOPLE = 3
LAMBDAS = (0.0, 1e-5, 1e-4, 1e-3, 1e-2)
CODE_SIZES = (50, 80, 110, 140)
ITERATIONS = (1, 5, 20, 100, 400)


def virtual_faces(study: Study) -> Picture:
    setup = study.setup("virtual")
    frontal_mean = setup.chain.links[-2].step.pose_means(np.array(["0"]))
    batches = [setup.tested(pose, _PEOPLE) for pose in _POSES]
    given = np.stack([setup.as_images(batch.features) for batch in batches], axis=1)
    made = np.stack(
        [
            setup.as_images(setup.chain.through_last("virtual_frontal", batch, "probe") + frontal_mean)
            for batch in batches
        ],
        axis=1,
    )
    rows = [row for own, virtual in zip(given, made, strict=True) for row in (("Test face", own), ("Virtual", virtual))]
    title = "RF-SME Figure 6: virtual frontal faces of unseen people, by Model-1"
    return sheet("rfsme-figure6", title, study.data, rows, list(map(degrees, _POSES)))


def sweeps(study: Study) -> Picture:
    setup = study.setup("swept")
    penalties = {
        penalty: sweep(setup, {"rfsme.lambda2": LAMBDAS, "rfsme.lambda1": LAMBDAS}, {"rfsme.penalty": penalty})
        for penalty in ("l1", "l2")
    }
    by_size = sweep(setup, {"rfsme.hidden": CODE_SIZES, "rfsme.iterations": ITERATIONS}, {})
    limits = np.nanmin(list(penalties.values())), np.nanmax(list(penalties.values()))

    def draw(figure: Figure) -> None:
        *left, right = figure.subplots(1, 3)
        for axes, (penalty, rates) in zip(left, penalties.items(), strict=True):
            _draw_lambdas(axes, rates, limits)
            axes.set_title(f"{penalty.upper()} penalty: rank-1 (%)")
        for number, (size, rates) in enumerate(zip(CODE_SIZES, by_size, strict=True)):
            right.plot(ITERATIONS, rates, marker="o", label=f"{size} units", **line_style(number))
        right.set(xscale="log", xlabel="L-BFGS iterations", ylabel="Rank-1 (%)", title="Code size", ylim=(0, 100))
        right.set_xticks(ITERATIONS, list(map(str, ITERATIONS)))
        right.xaxis.set_minor_locator(NullLocator())
        right.grid()
        right.legend(loc="lower right")

    title = (
        "RF-SME Figure 8: Model-1 over its parameters. On the test people: an illustration, not a way to choose them"
    )
    return Picture("rfsme-figure8", title, study.data, (9.6, 3.2), draw)


def sweep(setup: Setup, grid: dict[str, tuple[Any, ...]], fixed: dict[str, Any]) -> Floats:
    """Rank-1 in percent with an axis for each key of the grid, and NaN where the method refuses the values."""
    row = with_parameters(setup.row, fixed).model_copy(update={"grid": grid})
    rates = {tuple(values.values()): 100 * rate for values, rate in ranked(row, [setup.trainer.try_grid(row)])}
    return np.reshape([rates.get(values, np.nan) for values in product(*grid.values())], list(map(len, grid.values())))


def _draw_lambdas(axes: Axes, rates: Floats, limits: tuple[float, float]) -> None:
    axes.imshow(rates, cmap="Blues", vmin=limits[0], vmax=limits[1], origin="lower", aspect="auto")
    for (row, column), rate in np.ndenumerate(rates):
        colour = "white" if rate > 0.4 * limits[0] + 0.6 * limits[1] else "black"
        axes.text(column, row, "dead" if np.isnan(rate) else f"{rate:.1f}", ha="center", va="center", color=colour)
    for axis, name in ((axes.xaxis, "λ₁, on the first layer"), (axes.yaxis, "λ₂, on the second layer")):
        axis.set_ticks(
            range(len(LAMBDAS)), [f"{value:.0e}".replace("e-0", "e-") if value else "0" for value in LAMBDAS]
        )
        axis.set_label_text(name)
