import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from pifr.metrics import resampling
from pifr.metrics.resampling import interval, paired_p_value, resampled_rate, resampled_roc, subject_weights
from pifr.metrics.verification import Roc


def test_copies_of_a_subjects_attempts_do_not_narrow_the_interval():
    credit, weights = np.arange(100) % 2, subject_weights(100)
    once = resampled_rate(credit, np.arange(100), weights)
    assert once.std() == pytest.approx(0.05, rel=0.1)
    assert interval(resampled_rate(np.repeat(credit, 50), np.repeat(np.arange(100), 50), weights)) == interval(once)


def test_a_resampled_curve_is_that_of_the_drawn_subjects_scores():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(1.5, size=(30, 20)), rng.normal(size=(30, 200))
    weights = subject_weights(30)[:3]
    owners = [np.repeat(np.arange(30), width) for width in (20, 200)]
    roc = resampled_roc(genuine.ravel(), owners[0], impostor.ravel(), owners[1], weights)
    for drawn, eer, tar in zip(weights.astype(int), roc.eer(), roc.tar_at(0.01), strict=True):
        exact = Roc.from_scores(np.repeat(genuine, drawn, 0).ravel(), np.repeat(impostor, drawn, 0).ravel())
        assert [eer, tar] == pytest.approx([exact.eer(), exact.tar_at(0.01)], abs=0.01)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 0), (9, 3), (30, 18)])
def test_with_one_attempt_a_subject_the_paired_test_is_mcnemars(wins, losses):
    differences = np.repeat([1.0, -1, 0], [wins, losses, 7])
    expected = binomtest(wins, wins + losses).pvalue if wins else 1
    assert paired_p_value(differences) == pytest.approx(expected, abs=0.01)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=70), st.lists(st.integers(-8, 8), min_size=1, max_size=20))
def test_the_quick_quantiles_and_bins_are_numpys(scores, edges):
    scores, edges, shares = np.array(scores, np.float32), np.unique(edges).astype(float), np.linspace(0, 1, 9)
    np.testing.assert_allclose(resampling._quantiles(scores, shares), np.quantile(scores, shares), atol=1e-6)
    np.testing.assert_array_equal(resampling._bins_of(scores, edges), np.searchsorted(edges, scores, "right"))
