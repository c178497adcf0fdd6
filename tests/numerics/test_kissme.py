import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.dpfd_reference import listed_pairs, metric_root, pair_covariance
from pifr.numerics.kissme import kissme, pair_covariances


def metric_of(rows, subjects, ridge):
    values, vectors = kissme(pair_covariances(rows, subjects), ridge)
    return vectors * values @ vectors.T


@given(st.lists(st.integers(0, 5), max_size=20), st.integers(1, 30), st.integers(0, 999))
def test_class_scatters_give_what_listed_pairs_give(labels, width, seed):
    subjects = np.array([0, 0, 1, *labels])
    rows = 100 + np.random.default_rng(seed).normal(size=(len(subjects), width))
    pairs = listed_pairs(subjects)
    for covariance, listed in zip(pair_covariances(rows, subjects), pairs, strict=True):
        assert covariance == pytest.approx(pair_covariance(rows, listed), abs=1e-9)
    root = metric_root(rows, pairs, 0.1 / width)
    assert metric_of(rows, subjects, 0.1) == pytest.approx(root @ root, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_distances_do_not_depend_on_units_when_matched_images_are_identical(scale):
    subjects = np.arange(16) // 2
    rows = np.random.default_rng(0).normal(size=(8, 4))[subjects]
    metric = metric_of(rows, subjects, 0.01)
    assert np.linalg.matrix_rank(metric) == 4
    assert metric_of(rows * scale, subjects, 0.01) * scale**2 == pytest.approx(metric)
