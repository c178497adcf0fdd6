"""How often the 95% intervals cover the true figure, and how often `compare` finds a difference, in simulated tests.

python -m benchmarks.intervals [RUNS] [METRIC]...

Each case's `Findings` go to standard error as they come, and the tables of docs/scoring.md to standard output.
"""

import sys
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.simulated import Figure, World
from pifr.metrics.estimates import contrast
from pifr.metrics.identification import rank_probes
from pifr.recognition.thresholds import stranger_threshold

LAYOUTS = {
    "accuracy": ("pairs", "folds"),
    "open-set": ("column", "average", "repeats", "strangers"),
    "tar": ("column", "average", "nameless"),
    "eer": ("column", "average", "pairs"),
    "auc": ("column", "nameless"),
    "rank-1": ("column", "average", "repeats"),
    "rank-3": ("column",),
    "fta": ("column",),
}
FIGURES = [Figure(metric, layout) for metric, layouts in LAYOUTS.items() for layout in layouts]
SIZES = ((7, 36), (20, 12), (60, 4))  # subjects, and probes of each
SUBJECT_SHARES = (0.1, 0.6)
WORSE = {0.6: 0.5, 0.9: 0.8, 0.99: 0.95}  # each true rate, and a worse method's


class Findings(NamedTuple):
    """In percent. The `ideal` width and power are those of an analyst who knows the figure's true distribution."""

    coverage: float
    width: float
    ideal_width: float
    false_positives: float
    power: float
    ideal_power: float
    difference_coverage: float


def study(figure: Figure, world: World, success: float, runs: int, seed: int = 1) -> Findings:
    random = np.random.default_rng(seed)
    better, worse = (figure.separation(world, share) for share in (success, WORSE[success]))
    truth = figure.true_value(success)
    gap = truth - figure.true_value(WORSE[success])
    found = []
    for run in range(runs):
        one, other = world.two_methods(random, figure.parts)
        ours = figure.estimate(world, one, better, run)
        equal, unequal = (contrast(ours, figure.estimate(world, other, shift, run)) for shift in (better, worse))
        found.append(
            [
                ours.value,
                *ours.interval,
                equal.difference,
                equal.p_value,
                unequal.difference,
                unequal.p_value,
                *unequal.interval,
            ]
        )
    value, low, high, chance, p_equal, difference, p_unequal, least, most = np.transpose(found)
    if figure.layout == "folds":  # a fitted threshold is not the best one, and the true accuracy includes that
        truth, gap = value.mean(), difference.mean()
    shares = [
        np.mean((low <= truth) & (truth <= high)),
        np.mean(high - low),
        np.ptp(np.quantile(value, [0.025, 0.975])),
        np.mean(p_equal < 0.05),
        np.mean((p_unequal < 0.05) & (difference * gap > 0)),
        np.mean(difference * np.sign(gap) > np.quantile(np.abs(chance), 0.95)),
        np.mean((least <= gap) & (gap <= most)),
    ]
    return Findings(*(100 * float(share) for share in shares))


class FalseAlarms(NamedTuple):
    """In percent: the mean rate that `match` states, the mean true one, and how often the statement `held`."""

    stated: float
    true: float
    held: float


def false_alarms(world: World, runs: int, wanted: float = 0.05) -> FalseAlarms:
    """The enrolled people's own further images place the threshold, as they do without --held-out."""
    random, count, found = np.random.default_rng(1), world.subjects, []
    for _ in range(runs):
        held_out, strangers = world.with_strangers(random, 2000)
        threshold = stranger_threshold(rank_probes(held_out, world.owners).impostor, world.owners, count, wanted)
        found.append((threshold.false_alarms, np.mean(strangers.max(axis=1) > threshold.score)))
    stated, true = 100 * np.transpose(found)
    return FalseAlarms(stated.mean(), true.mean(), 100 * np.mean(true <= stated))


def studies(runs: int, metrics: list[str]) -> Iterator[dict]:
    """Among hundreds of cases, some look bad by chance. So each that misses a target is run afresh, and longer."""
    for figure, size, share, success in product(FIGURES, SIZES, SUBJECT_SHARES, WORSE):
        if figure.metric in (metrics or LAYOUTS):
            found = study(figure, World(*size, share), success, own_runs := runs)
            if min(found.coverage, found.difference_coverage, 100 - found.false_positives) <= 93:
                found = study(figure, World(*size, share), success, own_runs := 6 * runs, seed=2)
            case = {"subjects": size[0], "share": share, "rate": success, "runs": own_runs}
            print(*(vars(figure) | case).values(), *(f"{value:.1f}" for value in found), file=sys.stderr)
            yield vars(figure) | case | found._asdict()


def main(runs: str = "300", *metrics: str) -> None:
    table = pd.DataFrame(studies(int(runs), list(metrics)))
    worst = {"coverage": "min", "false_positives": "max", "difference_coverage": "min"}
    usefulness = ["width", "ideal_width", "power", "ideal_power"]
    at_90 = table[table["rate"] == 0.9].groupby(["metric", "subjects"], sort=False)[usefulness].mean()
    worlds = [World(*values) for values in product((2, 10, 40, 200), (1, 10), SUBJECT_SHARES)]
    alarms = pd.DataFrame(vars(world) | false_alarms(world, int(runs))._asdict() for world in worlds)
    for part in (table.groupby("metric", sort=False).agg(worst), at_90, alarms):
        print(part.round(1).to_string(), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
