import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from pifr.numerics.svm import linear_svm


def two_classes(seed, count, width, gap):
    positive = np.arange(count) % 3 == 0
    return np.random.default_rng(seed).normal(size=(count, width)) + gap * positive[:, None], positive


@given(st.integers(0, 1000), st.sampled_from([2, 10, 80]), st.sampled_from([0.0, 0.5, 5.0]))
def test_the_gradient_vanishes_all_along_the_path(seed, width, gap):
    rows, positive = two_classes(seed, 50, width, gap)
    labels = np.where(positive, 1, -1)
    costs = [0.01, 1.0, 100.0]
    for cost, (weights, bias) in zip(costs, linear_svm(rows, positive, costs), strict=True):
        pulls = 2 * cost * labels * np.maximum(0, 1 - labels * (rows @ weights + bias))
        np.testing.assert_allclose(weights, pulls @ rows, atol=1e-6)
        assert abs(pulls.sum()) < 1e-6


def test_agrees_with_liblinear_once_its_bias_is_free():
    rows, positive = two_classes(0, 200, 5, 0.6)
    expected = LinearSVC(C=0.3, dual=False, intercept_scaling=100, tol=1e-10).fit(rows, positive)
    [(weights, bias)] = linear_svm(rows, positive, [0.3])
    np.testing.assert_allclose([*weights, bias], [*expected.coef_[0], *expected.intercept_], atol=1e-4)
