from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import top_k_accuracy_score

from pifr.metrics.identification import cmc, open_set_credit, rank_credit, rank_probes, subject_scores


def test_ranks_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    scores, truth = rng.normal(size=(200, 9)), rng.integers(9, size=200)
    ranking = rank_probes(scores, truth)
    expected = [top_k_accuracy_score(truth, scores, k=k) for k in range(1, 9)]
    assert cmc(ranking.better, ranking.tied, 9) == pytest.approx([*expected, 1])


@given(st.lists(st.integers(0, 2), min_size=2, max_size=5), st.integers(1, 5))
def test_a_tie_gets_the_mean_credit_of_every_order(row, rank):
    ranking = rank_probes(np.array([row], float), np.array([0]))
    orders = [sorted(order, key=lambda subject: -row[subject]) for order in permutations(range(len(row)))]
    expected = np.mean([0 in order[:rank] for order in orders])
    assert rank_credit(ranking.better, ranking.tied, rank)[0] == pytest.approx(expected)
    assert cmc(ranking.better, ranking.tied, len(row))[min(rank, len(row)) - 1] == pytest.approx(expected)


def test_scores_that_differ_by_one_rounding_are_tied():
    scores = np.array([[1, np.nextafter(np.float32(1), 2), 0.999]], np.float32)
    assert rank_probes(scores, np.array([1]))[:2] == ([0], [1])


@pytest.mark.parametrize(("combine", "expected"), [("max", [2, 5]), ("mean", [2, 3])])
def test_several_gallery_images_count_as_one_subject(combine, expected):
    assert subject_scores(np.array([[1.0, 2, 5]]), np.array([1, 0, 1]), combine).tolist() == [expected]


def test_an_unknown_probe_is_never_right_and_its_best_score_is_kept():
    ranking = rank_probes(np.array([[0.2, 0.9]]), np.array([-1]))
    assert (ranking.better[0], ranking.impostor[0], ranking.nearest[0]) == (2, 0.9, 1)


def test_open_set_credit_needs_both_the_first_rank_and_the_threshold():
    ranking = rank_probes(np.array([[9.5, 0], [8.5, 0], [9.6, 9.7]]), np.zeros(3, int))
    assert open_set_credit(ranking, np.arange(1.0, 11), 0.1).tolist() == [1, 0, 0]
