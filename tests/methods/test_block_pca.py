import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from pifr.errors import InputError
from pifr.methods.block_pca import BlockPca
from tests.methods.posed_subjects import gram


@given(st.integers(0, 99), st.integers(1, 7), st.integers(1, 5))
def test_it_is_a_plain_pca_of_each_run_of_normalised_blocks(seed, blocks, groups):
    rows = np.random.default_rng(seed).normal(3, np.arange(1, 7), (300, blocks, 6)).astype(np.float32)
    normalised = rows - rows[:280].mean(axis=0)
    normalised /= np.linalg.norm(normalised, axis=2, keepdims=True)
    count, expected = min(groups, blocks), []
    for group in range(count):
        run = normalised[:, group * blocks // count : (group + 1) * blocks // count].reshape(300, -1).astype(float)
        expected.append(run @ PCA(3, svd_solver="full").fit(run[:280]).components_.T)
    rows = rows.reshape(300, -1)
    found = BlockPca(groups, 3).fit(rows[:280], blocks).transform(rows)
    np.testing.assert_allclose(gram(found), gram(np.hstack(expected)), atol=2e-3)


def test_with_few_training_images_the_rows_can_stay_whole():
    rows = np.random.default_rng(0).normal(size=(8, 3, 10)).astype(np.float32)
    centred, flat = rows - rows[:5].mean(axis=0), rows.reshape(8, -1)
    expected = (centred / np.linalg.norm(centred, axis=2, keepdims=True)).reshape(8, -1)
    np.testing.assert_allclose(BlockPca(whole_up_to=5).fit(flat[:5], 3).transform(flat), expected, atol=1e-6)
    assert BlockPca(whole_up_to=4).fit(flat[:5], 3).transform(flat).shape[1] < 30


def test_runs_of_lower_rank_or_none_keep_what_they_have():
    rows = np.random.default_rng(0).normal(size=(30, 3, 5)).astype(np.float32)
    rows[:, 0], rows[:, 1, 2:] = 0.1, 7
    rows = rows.reshape(30, -1)
    found = BlockPca().fit(rows, 3).transform(rows)
    assert found.shape == (30, 2 + 5)
    np.testing.assert_allclose(np.vecdot(found, found), 2, rtol=1e-5)


def test_equal_rows_are_refused():
    with pytest.raises(InputError, match="all the same"):
        BlockPca().fit(np.full((9, 8), 0.3, np.float32), 2)
