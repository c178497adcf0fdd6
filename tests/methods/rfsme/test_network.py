import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pifr.methods.rfsme import network
from pifr.methods.rfsme.network import Examples, Weights, squared_error


def problem(seed, widths, spread=1.0):
    random = np.random.default_rng(seed)
    count = 7 * len(widths)
    inputs = [random.normal(size=(7, width)) for width in widths]
    examples = Examples(inputs, random.integers(4, size=count), random.dirichlet(np.ones(count)))
    layout = Weights(widths, 3, 5)
    return layout.like(spread * random.normal(size=len(layout.vector))), examples, random.random((4, 5))


@given(st.integers(0, 1000), st.sampled_from([(4,), (2, 5, 3)]))
def test_the_gradient_matches_central_differences(seed, widths):
    weights, examples, targets = problem(seed, widths)

    def error(vector):
        return squared_error(weights.like(vector), examples, targets)[0]

    steps = 1e-5 * np.eye(len(weights.vector))
    numerical = [(error(weights.vector + step) - error(weights.vector - step)) / 2e-5 for step in steps]
    np.testing.assert_allclose(squared_error(weights, examples, targets)[1].vector, numerical, atol=1e-7)


@pytest.mark.parametrize("spread", [0.1, 3, 10, 1000])
def test_the_error_is_the_papers_even_where_sigmoids_saturate(spread):
    weights, examples, targets = problem(0, (4,), spread)
    hidden = expit(examples.inputs[0] @ weights.first[0] + weights.first_bias[0])
    outputs = expit((hidden - 0.5) @ weights.second + weights.second_bias)
    expected = examples.shares @ ((outputs - targets[examples.subjects]) ** 2).sum(axis=1) / 2
    assert squared_error(weights, examples, targets)[0] == pytest.approx(expected, abs=2e-8)


@pytest.mark.parametrize("task_operations", [1, 120, 10**9])
def test_blocks_of_rows_change_nothing(monkeypatch, task_operations):
    whole = squared_error(*problem(0, (2, 5)))
    monkeypatch.setattr(network, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(network, "_MIN_BLOCK_ROWS", 4)
    monkeypatch.setattr(network, "_TASK_OPERATIONS", task_operations)
    blocked = squared_error(*problem(0, (2, 5)))
    assert blocked[0] == pytest.approx(whole[0])
    np.testing.assert_allclose(blocked[1].vector, whole[1].vector)
