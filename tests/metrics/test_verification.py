from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score, roc_curve

from pifr.metrics.verification import Roc, best_threshold, threshold_at_far

scores = st.lists(st.integers(0, 12), min_size=1, max_size=30).map(lambda values: np.array(values, float))


def labelled(genuine, impostor):
    return np.repeat([1, 0], [len(genuine), len(impostor)]), np.concatenate([genuine, impostor])


@given(scores, scores, st.sampled_from([0.01, 0.1, 0.25, 0.5]))
def test_the_curve_agrees_with_scikit_learn_ties_included(genuine, impostor, limit):
    roc = Roc.from_scores(genuine, impostor)
    far, tar, _ = roc_curve(*labelled(genuine, impostor), drop_intermediate=False)
    assert roc.auc() == pytest.approx(roc_auc_score(*labelled(genuine, impostor)))
    assert roc.tar_at(limit) == pytest.approx(tar[far <= limit].max())
    along = np.arange(len(far))
    crossing = brentq(lambda place: np.interp(place, along, far + tar - 1), 0, len(far) - 1)
    assert roc.eer() == pytest.approx(np.interp(crossing, along, far), abs=1e-9)


@given(scores, scores, st.integers(1, 5))
def test_the_figures_do_not_depend_on_where_blocks_begin(genuine, impostor, block):
    whole = Roc.from_scores(genuine, impostor)
    with mock.patch("pifr.metrics.verification._BLOCK_SCORES", block):
        pieced = Roc.from_scores(genuine, impostor)
    np.testing.assert_allclose(*([roc.auc(), roc.eer(), roc.tar_at(0.3)] for roc in (pieced, whole)), atol=1e-12)


def test_constant_scores_are_chance():
    roc = Roc.from_scores(np.ones(5), np.ones(7))
    assert (roc.auc(), roc.eer(), roc.tar_at(0.1)) == (0.5, 0.5, 0)


@given(scores, scores)
def test_no_threshold_makes_fewer_errors_than_the_best(genuine, impostor):
    def errors(threshold):
        return np.sum(genuine <= threshold) + np.sum(impostor > threshold)

    assert errors(best_threshold(genuine, impostor)) == min(map(errors, np.arange(-1, 14)))


@given(scores, st.floats(0.01, 0.99))
def test_the_threshold_at_a_rate_is_the_lowest_that_keeps_it(impostor, far):
    threshold = threshold_at_far(impostor, far)
    assert np.mean(impostor > threshold) <= far + 1e-9 < np.mean(impostor >= threshold) + 1e-9


@given(*[st.lists(st.integers(-5, 5), min_size=1, max_size=12).map(np.float32)] * 2)
def test_the_best_threshold_is_the_middle_one_of_all_that_err_least(genuine, impostor):
    levels = np.union1d(genuine, impostor)
    every = np.array([levels[0] - 1, *(levels[1:] + levels[:-1]) / 2, levels[-1] + 1])
    errors = np.array([np.sum(genuine < one) + np.sum(impostor > one) for one in every])
    best = every[errors == errors.min()]
    assert best_threshold(genuine, impostor) == best[len(best) // 2]
