"""The settings that RF-SME takes from its training subjects."""

import numpy as np
import pytest

from pifr.methods.baselines.mvda import Mvda
from pifr.methods.rfsme.choice import CANDIDATES
from pifr.methods.rfsme.method import Rfsme
from pifr.methods.scorers import Cosine
from tests.methods.rfsme.test_method import ANGLES, PLAIN, faces, rank_one, small


def distinct_people(seed, people, width=100):
    """Identity fills the whole space, so a few people show only a small part of it."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(people, width)).repeat(3, axis=0) + 1.1 * random.normal(size=(3 * people, width))
    return features.astype(np.float32), np.repeat(np.arange(people), 3).astype(str), np.tile(ANGLES, people)


@pytest.mark.parametrize("model", [1, 2])
@pytest.mark.parametrize("people", [4, 8, 20])
def test_few_subjects_do_not_cost_what_the_features_already_had(people, model):
    features, _, poses = distinct_people(1, 30)
    steps = [Rfsme(outputs=200, model=model, **start).fit(*distinct_people(0, people)) for start in ({}, PLAIN)]
    chosen, plain = (rank_one(step, step.transform(features, poses)) for step in steps)
    assert chosen >= rank_one(Cosine(), features) - (0.04 if people > 4 else 0.15) > plain + 0.1


def test_random_weights_are_left_out_where_they_would_carry_a_nuisance():
    assert small().fit(*faces(0, 60)).untrained_ == 0 < 0.5 <= small().fit(*distinct_people(0, 12)).untrained_


def test_model_2_learns_from_all_poses_together_where_they_show_identity_alike():
    features, _, poses = faces(1)
    steps = [small(model=2, shared=shared).fit(*faces(0, 8)) for shared in (None, 0.0)]
    chosen, apart = (rank_one(step, step.transform(features, poses)) for step in steps)
    assert steps[0].shared_ > 0 and chosen > apart


@pytest.mark.parametrize("turn", [0, 1])
def test_model_2_is_level_with_mvda(turn):
    features, _, poses = faces(1, turn=turn)
    steps = [step.fit(*faces(0, 40, turn=turn)) for step in (Rfsme(outputs=200, model=2), Mvda())]
    ours, theirs = (rank_one(step, step.transform(features, poses)) for step in steps)
    assert ours >= theirs


def test_given_settings_are_kept_and_too_few_subjects_get_the_first_candidates():
    summary = small(model=2, ridge=0.3, untrained=0.1).fit(*faces(0)).summary()
    assert (summary["ridge"], summary["untrained"]) == (0.3, 0.1) and summary["focus"] in CANDIDATES["focus"]
    summary = small(model=2).fit(*faces(0, 5)).summary()
    assert {name: summary[name] for name in CANDIDATES} == {name: tried[0] for name, tried in CANDIDATES.items()}


def test_a_pose_that_one_subject_alone_shows_still_trains():
    features, subjects, poses = faces(0, 12)
    poses[:2] = "75"
    assert np.isfinite(small(model=2).fit(features, subjects, poses).transform(features, poses)).all()
