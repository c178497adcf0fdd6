"""What holds for all of these comparison methods, on good data and on degenerate data."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pifr.chain.chain import Chain
from pifr.errors import InputError
from pifr.parallel import workers
from tests.methods.posed_subjects import fitted_chain, posed_subjects, scores_of, where

PER_POSE = ["mvda", "clsda", "light-field"]
ADAPTING = ["sgf", "gfk", "dictionary-path"]
ON_PAIRS = ["csml", "multi-one-shot"]
NEED_REPEATS = ["lda", "plda", *PER_POSE, *ON_PAIRS]
RIVALS = [*NEED_REPEATS, *ADAPTING, "ksvd"]

SMALL = posed_subjects(subjects=8, width=10)
NUMBER = SMALL.subjects.astype(int)


def with_features(features):
    return replace(SMALL, features=np.asarray(features, np.float32))


# Each case has a training set and the methods that must refuse it. The others must give finite scores.
DEGENERATE = {
    "constant columns": (with_features(np.hstack([SMALL.features, np.full((48, 30), 7), np.zeros((48, 3))])), []),
    "one column": (with_features(SMALL.features[:, :1]), []),
    "rank one": (with_features(np.outer(SMALL.features[:, 0], np.arange(10))), []),
    "far more columns than images": (posed_subjects(subjects=4, repeats=1, width=500), []),
    "every image twice": (SMALL.take(np.arange(48) // 2 * 2), []),
    "all of a subject's images equal": (with_features(SMALL.features[NUMBER * 6]), []),
    "an image at the mean": (with_features(np.eye(8)[NUMBER] * np.tile([1, 0, 1, -3, 2, -1], 8)[:, None]), []),
    "tiny values": (with_features(SMALL.features * 1e-12), []),
    "huge values": (with_features(SMALL.features * 1e12), []),
    "missing cells": (where(SMALL, (NUMBER % 3 != 0) | (SMALL.poses != "30")), []),
    "two subjects": (where(SMALL, NUMBER < 2), ON_PAIRS),
    "one pose": (where(SMALL, SMALL.poses == "0"), PER_POSE + ADAPTING),
    "no poses": (replace(SMALL, poses=None), PER_POSE + ADAPTING),
    "one image in a pose": (where(SMALL, (SMALL.poses != "30") | (np.arange(48) == 4)), PER_POSE),
    "one frontal image": (
        where(SMALL, (SMALL.poses != "0") | (np.arange(48) == 2)),
        [*PER_POSE, *ADAPTING, "ksvd"],
    ),
    "one pose a subject": (where(SMALL, np.arange(48) % 6 // 2 == NUMBER % 3), PER_POSE),
    "one image a subject": (replace(SMALL, subjects=np.arange(48).astype(str)), NEED_REPEATS),
    "one subject": (where(SMALL, NUMBER == 0), [*NEED_REPEATS, "sgf"]),
    "one image": (SMALL.take(np.arange(1)), RIVALS),
    "all images equal": (with_features(np.ones((48, 10))), RIVALS),
    "one unlabelled probe": (replace(SMALL, unlabelled=SMALL.take(np.arange(1))), ADAPTING),
    "two unlabelled probes": (replace(SMALL, unlabelled=SMALL.take(np.arange(2))), []),
}
QUICK = {"plda": {"iterations": 5}, "csml": {"iterations": 1}}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_finite_scores_or_a_refusal(name, case):
    train, refusing = DEGENERATE[case]
    try:
        chain = fitted_chain(name, train, **QUICK.get(name, {}))
    except InputError as error:
        assert name in refusing, error
        assert "NaN" not in str(error)
    else:
        assert name not in refusing
        probes = replace(train, features=np.vstack([train.features[1:], 0 * train.features[:1]]))
        assert np.isfinite(scores_of(chain, probes, train)).all()


@pytest.mark.parametrize("name", PER_POSE)
def test_an_unseen_pose_name_is_refused(name):
    with pytest.raises(InputError, match=f"{name} .* cannot place 'cam9'"):
        fitted_chain(name, SMALL).describe(replace(SMALL, poses=np.full(48, "cam9")), "probe")


def split():
    data = posed_subjects(subjects=120, repeats=1, turn=0.4)
    trains = data.subjects.astype(int) < 60
    gallery, probes = (where(data, ~trains & (data.poses == pose)) for pose in ("0", "30"))
    return replace(where(data, trains), unlabelled=probes), probes, gallery


@cache
def trained(name):
    with workers(1):
        return fitted_chain(name, split()[0])


@pytest.mark.parametrize("name", [name for name in RIVALS if name != "ksvd"])
def test_default_settings_recognise_new_subjects_across_pose_better_than_raw_features(name):
    _, probes, gallery = split()
    raw, learned = (np.mean(scores_of(c, probes, gallery).argmax(1) == range(60)) for c in (Chain([]), trained(name)))
    assert learned > raw + 0.15


@pytest.mark.parametrize("name", RIVALS)
def test_pair_scores_are_the_diagonal_of_the_score_matrix(name):
    _, probes, gallery = split()
    chain = trained(name)
    pair_scores = chain.compare_pairs(chain.describe(gallery, "gallery"), chain.describe(probes, "probe"))
    assert pair_scores == pytest.approx(scores_of(chain, probes, gallery).diagonal(), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("name", RIVALS)
def test_a_model_fitted_with_other_workers_and_restored_from_its_arrays_scores_the_same(name):
    train, probes, gallery = split()
    with workers(3):
        state = fitted_chain(name, train).links[0].state()
    restored = Chain([{"step": name}])
    restored.links[0].restore(state)
    assert np.array_equal(scores_of(restored, probes, gallery), scores_of(trained(name), probes, gallery))
