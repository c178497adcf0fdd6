import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der
from sklearn.linear_model import Lasso

from pifr.numerics.lbfgs import minimise


def least_squares(design, wanted):
    def smooth(x):
        residual = design @ x - wanted
        return float(residual @ residual) / 2 / len(wanted), design.T @ residual / len(wanted)

    return smooth


@given(st.integers(0, 1000), st.sampled_from([0.01, 0.1, 0.5]))
def test_finds_the_lasso_solution_with_its_exact_zeros(seed, l1):
    random = np.random.default_rng(seed)
    design, wanted = random.normal(size=(40, 12)), random.normal(size=40)
    expected = Lasso(l1, fit_intercept=False, tol=1e-14, max_iter=10**5).fit(design, wanted).coef_
    smooth = least_squares(design, wanted)
    found, value = minimise(smooth, random.normal(size=12), np.full(12, l1), np.ones(12), 200)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_array_equal(found == 0, expected == 0)
    assert value == pytest.approx(smooth(found)[0] + l1 * np.abs(found).sum())


def test_unpenalised_weights_cross_zero_on_a_curved_valley():
    found, _ = minimise(lambda x: (rosen(x), rosen_der(x)), np.array([-0.5, -1.0, 1.0]), np.zeros(3), np.ones(3), 300)
    np.testing.assert_allclose(found, 1, atol=1e-5)


def test_the_true_curvature_solves_a_badly_scaled_problem_in_one_step():
    curvature = np.logspace(-4, 4, 9)
    found, _ = minimise(
        lambda x: (curvature @ (x - 2) ** 2 / 2, curvature * (x - 2)), np.zeros(9), np.zeros(9), curvature, 1
    )
    np.testing.assert_allclose(found, 2)


def test_more_iterations_never_raise_the_value_and_float32_stays_float32():
    random = np.random.default_rng(0)
    smooth = least_squares(random.standard_normal((20, 50), np.float32), random.standard_normal(20, np.float32))
    ones = np.ones(50, np.float32)
    runs = [minimise(smooth, ones, ones * 0.05, ones * 1e-3, iterations) for iterations in range(30)]
    assert np.all(np.diff([value for _, value in runs]) < 0)
    assert runs[-1][0].dtype == np.float32
