"""Intervals and paired tests, against the textbook cases that they must reduce to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pifr.metrics.distributions import beta_quantile, t_critical, t_p_value
from pifr.metrics.estimates import Estimate, contrast
from pifr.metrics.influence import Influence, Units
from pifr.metrics.measuring import Scores, rate
from pifr.metrics.verification import Roc

powers = st.floats(-0.3, 7).map(lambda power: 10**power)
few_scores = st.lists(st.sampled_from([-np.inf, -1e30, 0, 1, 2, 3, 1e30]), min_size=1, max_size=30).map(np.array)


def each_alone(count, start=0, of=None):
    return Units(start + np.arange(count), None, of or count)


@given(powers, powers, st.sampled_from([0.025, 0.05, 0.975]))
def test_the_beta_quantile_is_scipys(a, b, share):
    assert stats.beta.cdf(beta_quantile(a, b, share), a, b) == pytest.approx(share, abs=2e-5)


@given(powers, st.floats(-5, 5))
def test_students_distribution_is_scipys(freedom, statistic):
    assert t_p_value(2 * freedom, statistic) == pytest.approx(2 * stats.t.sf(abs(statistic), 2 * freedom), rel=0.01)
    assert t_critical(2 * freedom, 0.05) == pytest.approx(stats.t.ppf(0.975, 2 * freedom), rel=1e-3)


@given(st.integers(0, 40), st.integers(2, 40), st.booleans())
def test_with_one_attempt_a_subject_the_interval_is_clopper_and_pearsons(some, others, flipped):
    credit = np.repeat([not flipped, flipped], [some, others])
    expected = stats.binomtest(credit.sum(), len(credit)).proportion_ci()
    assert rate(credit, each_alone(len(credit))).interval == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("right", [50, 99, 100])
def test_copies_of_a_subjects_attempts_do_not_narrow_the_interval(right):
    credit, many = np.arange(100) < right, np.repeat(np.arange(100), 50)
    once = rate(credit, each_alone(100))
    assert rate(credit[many], Units(many, None, 100)).interval == pytest.approx(once.interval)


def test_one_subject_shows_nothing():
    one, other = (rate(np.arange(9) < right, Units(np.zeros(9, int), None, 1)) for right in (1, 9))
    assert one.interval is None
    assert contrast(one, other)[1:] == ((-1, 1), 1)


@given(st.integers(0, 99), st.booleans())
def test_the_variance_sums_over_every_two_attempts_that_share_a_subject(seed, weighted):
    rng = np.random.default_rng(seed)
    sides = np.unique(np.sort(rng.integers(200, size=(600, 2))), axis=0)
    credit = rng.random(200)[sides].mean(axis=1) > rng.random(len(sides))
    weights = rng.dirichlet(np.ones(len(sides))) if weighted else np.full(len(sides), 1 / len(sides))
    residuals = weights * (credit - weights @ credit)
    share_one = (sides[:, None, :, None] == sides[None, :, None, :]).any(axis=(2, 3))
    influence = Influence.of_mean(credit, Units(*sides.T, 200), weights if weighted else None)
    summed = influence.by_unit @ influence.by_unit
    assert summed - influence.by_pair @ influence.by_pair == pytest.approx(residuals @ share_one @ residuals, rel=1e-5)


def test_with_independent_scores_the_aucs_error_is_delongs():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(1, size=300).round(1), rng.normal(size=300).round(1)
    ordered = (np.sign(genuine[:, None] - impostor) + 1) / 2
    expected = np.sqrt(sum(ordered.mean(axis).var(ddof=1) / 300 for axis in (0, 1)))
    estimate = Scores(genuine, each_alone(300, of=600), impostor, each_alone(300, 300, 600)).auc()
    assert (estimate.value, estimate.standard_error) == pytest.approx((ordered.mean(), expected), rel=0.002)


def test_the_paired_test_is_the_t_test_of_the_subjects_rates():
    rng = np.random.default_rng(0)
    credits = rng.random((2, 9, 1000)) < rng.uniform(0.3, 0.6, (2, 9, 1)) + np.reshape([0.1, 0], (2, 1, 1))
    units = Units(np.repeat(np.arange(9), 1000), None, 9)
    found, expected = contrast(*(rate(own.ravel(), units) for own in credits)), stats.ttest_rel(*credits.mean(axis=2))
    assert (found.p_value, found.interval[0]) == pytest.approx(
        (expected.pvalue, expected.confidence_interval().low), abs=1e-4
    )


def test_the_mean_of_equal_columns_is_the_figure_of_them_all():
    credit, subjects = np.random.default_rng(0).random((3, 40)) < 0.8, np.arange(40) % 10
    mean = Estimate.mean_of([rate(column, Units(subjects, None, 10)) for column in credit])
    whole = rate(credit.ravel(), Units(np.tile(subjects, 3), None, 10))
    assert (mean.value, *mean.interval) == pytest.approx((whole.value, *whole.interval))


def test_images_that_genuine_pairs_link_are_one_unit():
    units = Units.linked(np.array([0, 1, 2, 3]), np.array([1, 2, 3, 4]), np.array([True, True, False, True]), 6)
    assert (units.first.tolist(), units.second.tolist(), units.count) == ([0, 0, 0, 1], [0, 0, 1, 1], 3)


@given(few_scores, few_scores, st.sampled_from([0.05, 0.5, 0.99]), st.integers(2, 9))
def test_any_scores_give_the_curves_figures_inside_their_intervals(genuine, impostor, far, subjects):
    own, other = np.arange(len(genuine)) % subjects, np.arange(len(impostor)) % subjects
    sides = Units(own, own, subjects), Units(other, (other + 1) % subjects, subjects)
    scores, flipped = (Scores(sign * genuine, sides[0], sign * impostor, sides[1]) for sign in (1, -1))
    roc = Roc.from_scores(genuine, impostor)
    for name, arguments in (("auc", []), ("eer", []), ("tar_at", [far])):
        estimate, opposite = (getattr(side, name)(*arguments) for side in (scores, flipped))
        low, high = estimate.interval or (0, 1)
        assert estimate.value == pytest.approx(getattr(roc, name)(*arguments))
        assert 0 <= low <= estimate.value <= high <= 1 and low < high
        difference, (least, most), p_value = contrast(estimate, opposite)
        assert least <= difference <= most and (p_value < 0.05) == (least > 0 or most < 0)
