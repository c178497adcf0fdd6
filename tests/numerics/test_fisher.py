import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from pifr.numerics.fisher import fisher_directions, separating_directions


@given(st.integers(0, 999), st.integers(2, 9), st.sampled_from([0, 0.1, 10]))
def test_directions_solve_the_generalised_eigenproblem(seed, width, ridge):
    rng = np.random.default_rng(seed)
    offsets = rng.normal(size=(5, width))
    between = offsets.T @ offsets
    totals = np.trace(between) * rng.uniform(1.1, 3, width)
    total = np.diag(totals + ridge * totals.mean())

    directions, shares = separating_directions(offsets, totals, ridge, 2)
    assert shares == pytest.approx(scipy.linalg.eigvalsh(between, total)[::-1][:2])
    assert between @ directions == pytest.approx(total @ directions * shares)
    assert directions.T @ total @ directions == pytest.approx(np.eye(2))

    fisher = fisher_directions(offsets, totals, ridge, 2)
    assert fisher.T @ (total - between) @ fisher == pytest.approx(np.eye(2))


def test_a_direction_without_within_class_scatter_stays_finite():
    assert np.isfinite(fisher_directions(np.eye(2), np.ones(2), 0, 2)).all()
