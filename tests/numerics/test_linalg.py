import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from pifr.numerics import linalg
from pifr.numerics.scatter import class_scatters
from pifr.parallel import workers


def test_a_large_product_has_the_same_bits_with_any_number_of_workers():
    left, right = np.random.default_rng(0).normal(size=(2, 1100, 1100)).astype(np.float32)
    products = []
    for count in (1, 3):
        with workers(count):
            products.append(linalg.product(left, right))
    np.testing.assert_array_equal(*products)
    np.testing.assert_allclose(products[0], left @ right, atol=1e-3)


@pytest.mark.parametrize("shape", [(700, 777), (400, 1031)])
def test_a_large_gram_matrix_is_exactly_symmetric_with_the_same_bits_from_any_number_of_workers(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    grams = []
    for count in (1, 3):
        with workers(count):
            grams.append(linalg.gram(rows))
    np.testing.assert_array_equal(grams[0], grams[1].T)
    np.testing.assert_allclose(grams[0], rows.T @ rows, atol=1e-9)


@given(st.integers(0, 999), st.sampled_from([np.float32, np.float64]))
def test_fixed_signs_make_the_first_of_the_largest_entries_positive(seed, dtype):
    columns = np.random.default_rng(seed).integers(-2, 3, (3, 20)).astype(dtype)
    fixed = linalg.with_fixed_signs(columns)
    assert fixed.dtype == dtype
    np.testing.assert_array_equal(fixed, linalg.with_fixed_signs(-columns))
    np.testing.assert_array_equal(fixed, columns * np.sign(columns[np.abs(columns).argmax(axis=0), np.arange(20)]))


@pytest.mark.parametrize("fails", [False, True])
def test_large_problems_have_one_answer_whether_or_not_the_quick_solvers_succeed(monkeypatch, fails):
    def fail(*_, **__):
        raise np.linalg.LinAlgError

    if fails:
        monkeypatch.setattr(scipy.linalg, "cho_factor", fail)
    rows = np.random.default_rng(0).normal(size=(300, 210))
    matrix = rows.T @ rows
    values, vectors = linalg.eigh_descending(matrix, 7)
    assert values == pytest.approx(np.linalg.eigvalsh(matrix)[::-1][:7])
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-9)
    np.testing.assert_allclose(matrix @ linalg.solve_positive(matrix, rows[0]), rows[0], atol=1e-9)


@pytest.mark.parametrize(
    "spectrum",
    [
        np.linspace(-1, 1, 210),
        0.1 ** np.arange(210),
        np.arange(210) // 30 * 1.0,
        np.eye(210)[0],
        np.zeros(210),
        np.ones(210),
    ],
    ids=["spread", "falling", "repeated", "rank one", "zero", "equal"],
)
@pytest.mark.parametrize("count", [1, 70])
@pytest.mark.parametrize(("single", "error"), [(False, 1e-11), (True, 1e-5)])
def test_the_top_eigenpairs_are_right_for_any_spectrum(spectrum, count, single, error):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(210, 210)))[0]
    matrix = rotation * spectrum @ rotation.T
    values, vectors = linalg.eigh_descending(matrix, count, single)
    np.testing.assert_allclose(values, np.sort(spectrum)[::-1][:count], atol=error)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=10 * error)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-10)


@pytest.mark.parametrize("width", [20, 210])
@pytest.mark.parametrize("weakest", [1, 1e-6, 1e-15, 0])
def test_a_whitener_leaves_out_just_the_directions_without_variance(width, weakest):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    covariance = rotation * np.append(np.linspace(1, 2, width - 1), weakest) @ rotation.T
    whitening = linalg.whitener(covariance)
    np.testing.assert_allclose(whitening.T @ covariance @ whitening, np.eye(width - (weakest < 1e-6)), atol=1e-8)


def test_generalised_eigenvalues_agree_with_scipy():
    rows = np.random.default_rng(0).normal(size=(60, 5))
    within, between = class_scatters(rows, np.arange(60) % 7)
    np.testing.assert_allclose(within + between, np.cov(rows.T) * 59)
    values, vectors = linalg.generalised_eigh(between, within)
    assert values == pytest.approx(scipy.linalg.eigvalsh(between, within)[::-1])
    np.testing.assert_allclose(vectors.T @ within @ vectors, np.eye(5), atol=1e-10)


def test_svd_survives_a_driver_that_does_not_converge(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(np.linalg, "svd", fail)
    left, values, right = linalg.svd(np.ones((4, 3)))
    np.testing.assert_allclose(left * values @ right, 1)
