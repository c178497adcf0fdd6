import numpy as np
import pytest
import scipy.linalg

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
