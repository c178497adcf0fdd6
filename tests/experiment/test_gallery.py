import numpy as np
import pytest

from pifr.experiment.gallery import _best


@pytest.mark.parametrize("subjects", [1, 3, 250])
@pytest.mark.parametrize("count", [1, 3, 200, 201, 1000])
def test_the_best_candidates_are_the_start_of_a_stable_sort(subjects, count):
    scores = np.random.default_rng(0).integers(-3, 3, (20, subjects)).astype(np.float32)
    expected = [sorted(range(subjects), key=lambda place: -row[place])[:count] for row in scores.tolist()]
    places, values = _best(scores, count)
    assert places.tolist() == expected
    assert values.tolist() == [sorted(row, reverse=True)[:count] for row in scores.tolist()]
