from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pifr.numerics.cosines import pair_cosines, unit_length


@given(st.integers(0, 99), st.integers(1, 1200), st.integers(1, 3000), st.integers(1, 4))
def test_pairs_in_any_order_get_their_own_dot_products(seed, vectors, pairs, values):
    random = np.random.default_rng(seed)
    units, (first, second) = random.normal(size=(vectors, values)), random.integers(vectors, size=(2, pairs))
    expected = (units[first] * units[second]).sum(axis=1)
    with mock.patch("pifr.numerics.cosines._MANY_PAIRS", 0):
        np.testing.assert_allclose(pair_cosines(units, first, second), expected, atol=1e-5)
    np.testing.assert_allclose(pair_cosines(units, first, second), expected, atol=1e-12)


def test_millions_of_scores_do_not_tie_by_chance():
    units = unit_length(np.random.default_rng(0).normal(size=(2200, 16)))
    first, second = np.divmod(np.arange(1100**2), 1100)
    cosines = pair_cosines(units, first, second + 1100)
    np.testing.assert_allclose(cosines, (units[:1100] @ units[1100:].T).ravel(), atol=5e-7)
    assert len(np.unique(cosines)) == len(cosines)


def test_vectors_of_any_size_get_unit_length_and_zeros_stay():
    vectors = np.array([[3e30, 4e30], [3e-30, 4e-30], [0, 0]], np.float32)
    np.testing.assert_allclose(unit_length(vectors), [[0.6, 0.8], [0.6, 0.8], [0, 0]], rtol=1e-6)
