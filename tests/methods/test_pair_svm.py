import numpy as np
import pytest

from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.errors import InputError
from pifr.methods.pair_svm import PairSvm
from pifr.methods.scorers import Cosine


def people(seed, count=200):
    """Two images each. Only the first 10 of 30 columns tell people apart."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(2 * count, 30)) * np.repeat([0.3, 2.0], [10, 20])
    features[:, :10] += np.repeat(random.normal(size=(count, 10)), 2, axis=0)
    first = np.arange(0, 2 * count, 2)
    pairs = np.concatenate([np.stack([first, first + 1], 1), np.stack([first, (first ^ 2) + 1], 1)])
    return features.astype(np.float32), pairs, np.arange(2 * count) < count, (pairs[:, 0] // 80).astype(str)


def scores_of(scorer, features, pairs):
    return scorer.compare_pairs(features[pairs[:, 0]], features[pairs[:, 1]])


def test_learns_which_columns_matter_and_beats_the_cosine_on_new_people():
    svm = PairSvm(threshold="svm").fit(*people(0))
    features, pairs, same, _ = people(1)
    cosines = scores_of(Cosine(), features, pairs)
    accuracy = np.mean((scores_of(svm, features, pairs) > svm.threshold_) == same)
    assert accuracy > 0.85 > 0.75 > np.mean((cosines > np.median(cosines)) == same)


def test_scores_are_symmetric_ignore_length_and_agree_between_matrix_and_pairs():
    svm = PairSvm().fit(*people(0))
    first, second = np.split(people(1)[0][:20], 2)
    scores = svm.compare_pairs(first, second)
    np.testing.assert_allclose(svm.compare_pairs(second * 8, first / 4), scores)
    np.testing.assert_allclose(svm.compare(first, second).diagonal(), scores)


@pytest.mark.parametrize(("threshold", "placed_by_chain"), [("held-out", True), ("svm", False)])
def test_the_chain_places_the_threshold_only_by_default(threshold, placed_by_chain):
    features, pairs, same, folds = people(0)
    chain = Chain([{"step": "pair-svm", "threshold": threshold}])
    chain.fit(Batch(features, subjects=(np.arange(400) // 2).astype(str), pairs=pairs, same=same, folds=folds))
    assert (chain.threshold != 0) == placed_by_chain


@pytest.mark.parametrize("rows", [[0, 200], [0, 1, 200, 201], slice(None)])
@pytest.mark.parametrize("constant", [False, True])
def test_few_pairs_no_folds_and_constant_features_give_finite_scores(rows, constant):
    features, pairs, same, _ = people(0)
    features = np.ones_like(features) if constant else features
    assert np.isfinite(PairSvm().fit(features, pairs[rows], same[rows]).compare(features, features * 0)).all()


def test_refuses_pairs_of_one_kind():
    features, pairs, same, _ = people(0)
    with pytest.raises(InputError, match="both matched and mismatched"):
        PairSvm().fit(features, pairs[same], same[same])
