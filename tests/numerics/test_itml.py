import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from pifr.numerics.itml import distance_bounds, itml

WIDTH = 4


def pairs(seed):
    same = np.arange(40) < 20
    return np.random.default_rng(seed).normal(size=(40, WIDTH)) * np.where(same[:, None], [2, 1, 0.3, 0.3], 1), same


def plain_objective(metric, differences, same, slack_cost):
    """With each bound moved just as far as its pair needs."""
    ratios = np.einsum("ij,jk,ik->i", differences, metric, differences) / np.where(same, *distance_bounds(differences))
    ratios = np.where(same, np.maximum(ratios, 1), np.minimum(ratios, 1))
    return np.trace(metric) - np.linalg.slogdet(metric)[1] - WIDTH + slack_cost * np.sum(ratios - np.log(ratios) - 1)


@settings(max_examples=10)
@given(st.integers(0, 100), st.sampled_from([0.01, 0.3, 2.0]))
def test_reaches_the_minimum_that_scipy_finds(seed, slack_cost):
    problem = (*pairs(seed), slack_cost)
    metric = itml(*problem, tolerance=1e-9)

    def of_factor(values):
        return plain_objective(values.reshape(WIDTH, -1) @ values.reshape(WIDTH, -1).T, *problem)

    assert plain_objective(metric, *problem) == pytest.approx(minimize(of_factor, np.eye(WIDTH).ravel()).fun, rel=1e-3)
    assert np.linalg.eigvalsh(metric).min() > 0


def test_pairs_of_equal_rows_are_passed_over():
    differences, same = pairs(0)
    padded = itml(np.vstack([differences, np.zeros((9, WIDTH))]), np.append(same, np.arange(9) < 5), 1.0)
    np.testing.assert_array_equal(padded, itml(differences, same, 1.0))
    np.testing.assert_array_equal(itml(np.zeros((40, WIDTH)), same, 1.0), np.eye(WIDTH))
