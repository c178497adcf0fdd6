from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from pifr.report.plots.chart import Chart
from pifr.report.plots.columns import by_column


def drawn(result, methods=()):
    picture, figures = by_column(result.summary, Chart.of(result.summary, None, methods)), []
    replace(picture, draw=lambda figure: (picture.draw(figure), figures.append(figure))).render(["svg"])
    return figures[0]


@pytest.mark.parametrize(
    "poses", [range(-100, 100, 5), (0, 1, 2, 3, 90), [f"a rather long camera name {number}" for number in range(40)]]
)
def test_ticks_never_overprint(graded, poses):
    labels = [label for label in drawn(graded(1, poses)).axes[0].get_xticklabels() if label.get_visible()]
    assert len(labels) >= max(len(poses) // 5, 2)
    assert not any(
        one.get_window_extent().overlaps(other.get_window_extent()) for one, other in combinations(labels, 2)
    )


def test_the_axis_is_named_after_the_column(graded):
    assert drawn(graded(1, pitches=(0, 15), by="pitch")).axes[0].get_xlabel() == "Pitch (degrees)"
    assert drawn(graded(1, by="subject")).axes[0].get_xlabel() == "Subject"


def test_each_method_has_one_colour_of_its_own(graded):
    order = [f"m{number}" for number in reversed(range(12))]
    many, few = ([line.get_color() for line in drawn(graded(count), order).axes[0].lines] for count in (12, 2))
    assert len(set(many)) == 12 and few == many[:2]


def test_a_heat_map_has_each_cell_in_its_place(graded):
    result = graded(2, (-30, 0, 30, 60), (-15, 15), ["pose", "pitch"])
    values = {(cell.method, cell.column): cell.value for cell in result.summary.cells}
    for row, axes in zip(("m0", "m1"), drawn(result).axes, strict=False):
        poses, pitches = ([label.get_text() for label in side.get_ticklabels()] for side in (axes.xaxis, axes.yaxis))
        expected = [[values[row, f"{pose}, {pitch}"] for pose in poses] for pitch in pitches]
        assert np.shape(expected) == (2, 4)
        np.testing.assert_array_equal(axes.collections[0].get_array(), expected)
