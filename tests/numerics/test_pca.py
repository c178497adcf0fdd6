import numpy as np
import pytest

from pifr.errors import InputError
from pifr.numerics import pca
from pifr.numerics.pca import principal_components


@pytest.fixture(params=["exact", "single", "iterated"])
def either_solver(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(pca, "EXACT_UP_TO", 0)
    if request.param == "single":
        monkeypatch.setattr(pca, "_SINGLE_FROM", 0)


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


@pytest.mark.parametrize("shape", [(500, 300), (300, 500)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 3), (1e-15, 0), (1e15, 0)])
@pytest.mark.parametrize(
    "spectrum",
    [np.ones(250), 1 / np.arange(1, 251), 0.85 ** np.arange(250), np.append(3000, np.ones(249)), np.ones(61)],
    ids=["equal", "slowly falling", "steep", "one far ahead", "low rank"],
)
def test_finds_the_variances_of_any_spectrum_at_any_scale(either_solver, shape, scale, offset, spectrum):
    random = np.random.default_rng(0)
    sides = [random.normal(size=(size, len(spectrum))) for size in shape]
    left, right = (np.linalg.qr(side - side.mean(axis=0))[0] for side in sides)
    rows = (scale * (offset / 100 + left * spectrum @ right.T)).astype(np.float32)
    mean, basis, variances = principal_components(rows, 60)
    np.testing.assert_allclose(variances * (len(rows) - 1), (scale * spectrum[:60]) ** 2, rtol=0.03)
    np.testing.assert_allclose(((rows - mean) @ basis).var(axis=0, ddof=1), variances, rtol=2e-3)
    np.testing.assert_allclose(basis.T @ basis, np.eye(60), atol=1e-7)


@pytest.mark.parametrize("used", [5, 200])
def test_rows_that_each_have_one_value_give_all_their_components(either_solver, used):
    rows = np.eye(200, dtype=np.float32)[np.arange(400) % used]
    variances = principal_components(rows, 40).variances
    assert variances == pytest.approx(np.full(min(40, used - 1), 400 / used / 399), rel=1e-3)
