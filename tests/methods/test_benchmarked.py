"""Every method gives right answers on the benchmarks' inputs, though nothing is timed here."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import rivals
from benchmarks.posed_features import posed_features
from benchmarks.rfsme import ITERATION_LADDER, fewest_iterations
from benchmarks.rivals_tasks import SMALL, Task, faces_task, features_task, with_pifr
from pifr.chain.registry import METHODS

ESTIMATE_POSE = {"pose-classifier", "yaw-bins"}
MATCH_FEATURES = sorted(METHODS.builtin.keys() - ESTIMATE_POSE - {"elastic-model"})
# These do not learn what varies between one person's images.
CANNOT_LEARN_LIGHTING = {"block-pca", "cosine", "euclidean", "gfk", "pca", "pose-centring", "sgf", "yaw-terms"}


def answer(method, task):
    case = rivals.cases_of(method)[0]
    return with_pifr(task, {"step": method, **case.parameters, **case.small}).answer


def strangers_task(method, lighting=0):
    """Sixty people who are not trained on, enrolled frontally. `lighting` shifts each image along three directions."""
    width, rng = rivals.cases_of(method)[0].width, np.random.default_rng(1)
    people, directions = posed_features(60, 1, 5, width), rng.normal(size=(3, width))
    gallery, probes = (people.take(np.flatnonzero((people.poses == "0") == frontal)) for frontal in (True, False))
    lit = []
    for batch in (features_task(SMALL, width).train, gallery, probes):
        shifts = lighting * rng.normal(size=(len(batch.features), 3)) @ directions
        lit.append(replace(batch, features=(batch.features + shifts).astype(np.float32)))
    return Task(*lit)


def rank_one(method, task):
    return np.mean(task.gallery.subjects[answer(method, task).argmax(axis=1)] == task.probes.subjects)


@pytest.mark.parametrize("method", MATCH_FEATURES)
def test_every_method_names_strangers_across_poses(method):
    assert rank_one(method, strangers_task(method)) > 0.7


@pytest.mark.parametrize("method", sorted(set(MATCH_FEATURES) - CANNOT_LEARN_LIGHTING))
def test_a_trained_method_overcomes_lighting_that_defeats_the_cosine(method):
    task = strangers_task(method, lighting=4)
    assert rank_one(method, task) > rank_one("cosine", task) + 0.1


@pytest.mark.parametrize("method", sorted(ESTIMATE_POSE))
def test_estimated_poses_lie_near_the_true_ones(method):
    task = strangers_task(method)
    assert np.mean(np.abs(answer(method, task).astype(float) - task.probes.poses.astype(float)) < 15) > 0.85


def test_the_elastic_model_names_turned_heads():
    nearest = answer("elastic-model", faces_task(SMALL)).argmax(axis=1)
    # The gallery repeats four heads, and the probes show each of those in three poses.
    assert (nearest % 4).tolist() == (np.arange(SMALL.probes) // 3 % 4).tolist()


# The other peers are installed for the benchmarks alone.
@pytest.mark.parametrize(
    "case",
    [case for case in rivals.CASES if case.peer and case.peer[0] == rivals.SKLEARN],
    ids=lambda case: case.method,
)
def test_a_method_that_scikit_learn_has_agrees_with_it(case):
    agreement = case.agree(case.side(with_pifr, SMALL)()(), case.side(case.peer[1], SMALL)()(), SMALL)
    assert agreement.holds, agreement.detail


def test_the_search_for_iterations_is_exact_where_fits_are_short_and_never_too_low():
    for needed in range(1, ITERATION_LADDER[-1] + 1):
        found = fewest_iterations(needed.__le__)
        assert found == needed if needed <= ITERATION_LADDER[0] else found >= needed
