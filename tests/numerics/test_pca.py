import numpy as np
import pytest

from pifr.errors import InputError
from pifr.numerics import pca
from pifr.numerics.pca import principal_components


@pytest.fixture(params=["exact", "iterated"])
def either_solver(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(pca, "EXACT_UP_TO", 0)


def falling_spectrum(shape, rank):
    random = np.random.default_rng(0)
    scores = random.normal(size=(shape[0], rank)) * 0.8 ** np.arange(rank)
    return (5 + scores @ random.normal(size=(rank, shape[1]))).astype(np.float32)


@pytest.mark.parametrize("shape", [(200, 90), (90, 200)])
def test_agrees_with_the_svd(either_solver, shape):
    rows = falling_spectrum(shape, 60)
    _, values, axes = np.linalg.svd(rows - rows.mean(axis=0, dtype=float), full_matrices=False)
    _, basis, variances = principal_components(rows, 8)
    np.testing.assert_allclose(variances, values[:8] ** 2 / (len(rows) - 1), rtol=1e-4)
    np.testing.assert_allclose(np.abs(axes[:8] @ basis), np.eye(8), atol=1e-2)
    np.testing.assert_allclose(basis.T @ basis, np.eye(8), atol=1e-8)


def test_returns_no_more_components_than_the_rank(either_solver):
    assert principal_components(falling_spectrum((200, 90), 3), 8).basis.shape == (90, 3)


def test_refuses_constant_rows(either_solver):
    with pytest.raises(InputError, match="all the same"):
        principal_components(np.full((200, 90), 0.1, np.float32), 8)
