import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from benchmarks.dpfd_reference import flow
from pifr.numerics.grassmann import along_path, geodesic


def random_bases(count, width, dimensions, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(count, width, dimensions)))[0]


def assert_same_subspace(first, second):
    assert first @ first.T == pytest.approx(second @ second.T, abs=1e-7)


@given(st.integers(1, 8), st.integers(0, 8), st.floats(0, 1), st.integers(0, 999))
def test_a_geodesic_joins_its_ends_at_constant_speed_even_if_they_intersect(dimensions, spare, time, seed):
    first, second = random_bases(2, dimensions + spare, dimensions, seed)
    path = geodesic(first, second)
    assert_same_subspace(path.at(0), first)
    assert_same_subspace(path.at(1), second)
    assert path.at(time).T @ path.at(time) == pytest.approx(np.eye(dimensions), abs=1e-7)
    assert subspace_angles(first, path.at(time))[::-1] == pytest.approx(time * path.angles, abs=1e-6)


def test_it_is_the_flow_that_the_orthogonal_complement_gives():
    first, second = random_bases(2, 20, 6)
    assert_same_subspace(geodesic(first, second).at(0.3), flow(first, second, [0.3])[0])


@pytest.mark.parametrize("angle", [0, 1e-12, 1e-8, 1e-4, np.pi / 2])
def test_tiny_and_right_angles_keep_the_basis_orthonormal(angle):
    [frame] = random_bases(1, 10, 6)
    path = geodesic(frame[:, :3], frame[:, :3] * np.cos(angle) + frame[:, 3:] * np.sin(angle))
    assert path.angles == pytest.approx(np.full(3, angle), abs=1e-10)
    assert path.at(0.5).T @ path.at(0.5) == pytest.approx(np.eye(3), abs=1e-9)


def test_a_path_passes_through_every_stop():
    stops = random_bases(3, 12, 4)
    samples = along_path(stops, np.array([0, 1, 2, 1.25]))
    for sample, expected in zip(samples, [*stops, geodesic(stops[1], stops[2]).at(0.25)], strict=True):
        assert_same_subspace(sample, expected)
