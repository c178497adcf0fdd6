"""A quick part of `python -m benchmarks.intervals`. The bounds allow for the few runs."""

import numpy as np
import pytest

from benchmarks.intervals import FIGURES, study
from benchmarks.simulated import Figure, World


@pytest.mark.parametrize("figure", FIGURES, ids=lambda figure: f"{figure.metric}-{figure.layout}")
def test_seven_subjects_are_not_overstated(figure):
    found = [study(figure, World(7, 36, 0.6), success, 60) for success in (0.6, 0.99)]
    assert min(one.coverage for one in found) >= 90
    assert np.mean([one.false_positives for one in found]) <= 7


@pytest.mark.parametrize("metric", ["rank-1", "eer", "auc", "tar", "open-set"])
def test_a_hundred_subjects_give_a_narrow_interval_and_show_a_difference(metric):
    found = study(Figure(metric, "column"), World(100, 4, 0.1), 0.9, 60)
    assert found.coverage >= 90
    assert found.width < 2 * found.ideal_width
    assert found.power > 0.6 * found.ideal_power
