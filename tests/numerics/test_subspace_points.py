import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pifr.numerics.subspace_points import as_points, orthonormalise, paired_squared_distances, squared_distances


def bases_of(vectors):
    bases = vectors.astype(np.float32)
    orthonormalise(bases.swapaxes(0, 1))
    return bases


def test_a_point_is_the_upper_triangle_of_the_projector_with_a_scaled_diagonal():
    [point] = as_points(bases_of(np.array([[[[3.0, 4.0]]]])))
    assert point == pytest.approx([0.36 / 2**0.5, 0.48, 0.64 / 2**0.5])


@given(st.integers(1, 300), st.integers(1, 4), st.integers(1, 3), st.integers(0, 999))
def test_distances_from_bases_are_those_between_the_points(count, vectors, subspaces, seed):
    rng = np.random.default_rng(seed)
    raw = rng.normal(size=(2 * count, vectors, subspaces, 6)) * (rng.random((2 * count, vectors, subspaces, 1)) < 0.8)
    first, second = np.split(bases_of(raw), 2)
    expected = cdist(as_points(first), as_points(second), "sqeuclidean")
    np.testing.assert_allclose(squared_distances(first, second), expected, atol=1e-4)
    np.testing.assert_allclose(paired_squared_distances(first, second), expected.diagonal(), atol=1e-4)


def test_a_point_depends_on_the_span_alone():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3, 8))
    others = np.array([[2, 0, 1], [1, -1, 0], [0, 3, 5]]) @ vectors
    first, second = as_points(bases_of(np.stack([vectors, others])[:, :, None]))
    assert first == pytest.approx(second, abs=1e-5)


def test_a_dependent_vector_adds_no_direction():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    basis = bases_of(np.stack([first, -3 * first, second, first + second, 0 * first])[None, :, None])
    assert np.linalg.norm(basis, axis=-1).ravel() == pytest.approx([1, 0, 1, 0, 0])
