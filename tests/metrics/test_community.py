import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from benchmarks.peers import insightface as plain
from pifr.metrics import community

seeds = st.integers(0, 2**16)


@given(st.integers(10, 200))
def test_folds_are_scikit_learns(pairs):
    expected = np.concatenate([[fold] * len(test) for fold, (_, test) in enumerate(KFold(10).split(range(pairs)))])
    assert community.consecutive_folds(pairs).tolist() == expected.tolist()


@given(seeds, st.integers(10, 150), st.sampled_from([0, 0.3, 2]), st.booleans())
def test_each_pair_is_judged_as_by_trying_every_threshold(seed, pairs, gap, coarse):
    random = np.random.default_rng(seed)
    same = random.random(pairs) < 0.5
    cosines = np.tanh(random.normal(gap * same, 0.4))
    if coarse:  # distances that lie exactly on thresholds, and at both ends
        cosines = np.round(cosines * 8) / 8
    folds = community.consecutive_folds(pairs)
    accepted, thresholds = community.grid_decisions(cosines, same, folds)
    assert ((accepted == same) == np.concatenate(plain.fold_decisions(2 - 2 * cosines, same))).all()
    assert (accepted == (cosines > thresholds[folds])).all()


@given(seeds, st.integers(1, 60), st.integers(1, 2000), st.sampled_from([0, 1, 2, 12]))
def test_tar_is_read_at_the_nearest_point_of_scikit_learns_curve(seed, genuines, impostors, digits):
    random, fars = np.random.default_rng(seed), (1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.9)
    genuine, impostor = random.normal(2, 1, genuines).round(digits), random.normal(0, 1, impostors).round(digits)
    expected = plain.nearest_tars(np.append(genuine, impostor), np.arange(genuines + impostors) < genuines, fars)
    found = [100 * np.mean(genuine >= community.nearest_threshold(genuine, np.sort(impostor), far)) for far in fars]
    assert found == pytest.approx(expected)


def test_a_hit_must_pass_the_kth_stranger_and_at_least_the_best():
    strangers = np.random.default_rng(0).permutation(250).astype(float)
    assert [community.stranger_threshold(strangers, rate) for rate in (0.001, 0.01, 0.1)] == [249, 248, 225]


@given(seeds, st.integers(1, 6), st.integers(0, 30))
def test_average_precision_is_the_area_under_the_whole_curve(seed, mates, others):
    hits = np.random.default_rng(seed).permutation(mates + others) < mates
    angles = np.linspace(0, 1, len(hits))
    _, expected = plain.image_search([[1, 0]], [True], np.stack([np.cos(angles), np.sin(angles)], axis=1), hits, [1])
    assert 100 * community.average_precision(np.cumsum(~hits)[hits]) == pytest.approx(expected)
