import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.numerics.lapack import cholesky_solve, top_eigenpairs

SPECTRA = {
    "spread": lambda n: np.linspace(-1, 1, n),
    "falling": lambda n: 0.1 ** np.arange(n),
    "repeated": lambda n: np.arange(n) // 7 * 1.0,
    "rank one": lambda n: np.eye(n)[0],
    "zero": np.zeros,
}


@given(st.integers(3, 90), st.floats(0, 1), st.sampled_from(list(SPECTRA)), st.sampled_from([1e-70, 1, 1e70]))
def test_top_eigenpairs_are_right_or_reported_as_a_failure(n, share, spectrum, scale):
    count, expected = max(1, int(share * n)), np.sort(SPECTRA[spectrum](n))[::-1]
    rotation = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    matrix = rotation * expected @ rotation.T
    given_matrix = scale * matrix
    try:
        values, vectors = top_eigenpairs(given_matrix, np.int64(count))
    except np.linalg.LinAlgError:
        assert spectrum != "spread", "only a cluster may defeat it"
        return
    np.testing.assert_array_equal(given_matrix, scale * matrix)
    np.testing.assert_allclose(values / scale, expected[:count], atol=1e-11)
    np.testing.assert_allclose(matrix @ vectors, vectors * expected[:count], atol=1e-10)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-10)


@given(st.integers(1, 40), st.sampled_from([np.float32, np.float64]))
def test_cholesky_solves_from_any_type_and_layout(n, dtype):
    rows = np.random.default_rng(n).integers(-3, 4, (n, n))
    matrix = np.asfortranarray(rows @ rows.T + np.eye(n), dtype)
    np.testing.assert_allclose(matrix @ cholesky_solve(matrix, rows[:, 0]), rows[:, 0], atol=1e-9)


def test_cholesky_reports_a_matrix_that_is_not_positive():
    with pytest.raises(np.linalg.LinAlgError):
        cholesky_solve(np.diag([1.0, -1.0]), np.ones(2))
