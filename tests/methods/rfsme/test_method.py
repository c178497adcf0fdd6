import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pifr.chain.chain import Chain
from pifr.errors import InputError
from pifr.methods.rfsme.method import Rfsme
from pifr.methods.scorers import Cosine
from pifr.parallel import machines, workers
from tests.methods.posed_subjects import posed_subjects

ANGLES = np.array(["0", "-30", "30"])
PLAIN = {"ridge": 3.0, "focus": 0.0, "untrained": 0.0, "shared": 0.0}  # each pose's regression alone


def faces(seed, people=30, width=60, turn=0.0):
    """Identity spans 6 directions under a stronger nuisance. With `turn`, each pose shows it along other ones."""
    world, random = np.random.default_rng(99), np.random.default_rng(seed)
    shown = (1 - turn) * world.normal(size=(6, width)) + turn * world.normal(size=(3, 6, width))
    nuisance = 3 * random.normal(size=(people * 3, 3)) @ world.normal(size=(3, width))
    identity = np.einsum("sk,pkd->spd", random.normal(size=(people, 6)), shown).reshape(-1, width)
    features = identity + nuisance * (np.arange(people * 3) % 3 > 0)[:, None] + 0.2 * random.normal(size=nuisance.shape)
    return features.astype(np.float32), np.repeat(np.arange(people), 3).astype(str), np.tile(ANGLES, people)


def small(**parameters):
    return Rfsme(**{"encoders": 2, "outputs": 200} | parameters)


def rank_one(scorer, rows):
    return np.mean([scorer.compare(rows[pose::3], rows[::3]).argmax(axis=1) == np.arange(30) for pose in (1, 2)])


def test_defaults_have_the_papers_sizes_and_recognise_new_people():
    step = Rfsme().fit(*faces(0))
    summary = json.loads(json.dumps(step.summary()))
    assert [summary[key] for key in ("encoders", "hidden", "outputs", "dead_units")] == [20, 44, 2500, 0]
    assert summary["objective"] == step.objective_.mean() < 2500 / 24
    assert len(set(step.objective_)) == 20
    features = faces(1)[0]
    assert rank_one(step, step.transform(features)) > 0.9 > 0.7 > rank_one(Cosine(), features)


def test_model_2_undoes_a_map_for_each_pose_where_model_1_cannot():
    features, _, poses = faces(1, turn=1)
    steps = [small(model=model, **PLAIN).fit(*faces(0, 60, turn=1)) for model in (1, 2)]
    one, two = (rank_one(step, step.transform(features, poses)) for step in steps)
    assert two > one + 0.3
    np.testing.assert_array_equal(*(steps[1].transform(features, np.full(90, pose)) for pose in ("30", "45")))


@pytest.mark.parametrize("model", [1, 2])
def test_only_model_2_counts_as_using_true_poses(model):
    assert Chain([{"step": "rfsme", "model": model}]).uses_true_poses == (model == 2)


@pytest.mark.parametrize("model", [1, 2])
def test_codes_are_the_sigmoid_of_the_stored_weights(model):
    features, subjects, poses = faces(0, width=401)
    step = small(model=model, hidden=3).fit(features, subjects, poses)
    pose = step.poses_.tolist().index("30") if model == 2 else 0
    expected = expit(features[2::3] * step.input_scale_ @ step.first_weights(1, pose) + step.first_bias_[1, pose])
    np.testing.assert_allclose(step.transform(features, poses)[2::3, 3:], expected, atol=1e-5)


@given(st.sampled_from([1e-6, 1 / 255, 255, 1e6]), st.sampled_from([0, 30]))
def test_the_units_and_offset_of_the_features_do_not_matter(factor, offset):
    features, subjects, _ = faces(0, 8)
    plain, moved = (
        small(encoders=1, iterations=2).fit(rows, subjects).transform(rows)
        for rows in (features, (features + offset) * np.float32(factor))
    )
    np.testing.assert_allclose(moved, plain, atol=2e-3)


def test_the_seed_alone_decides_the_bits():
    def codes(count, seed):
        with workers(count):
            return small(encoders=3).fit(*faces(0), seed=seed).transform(faces(1)[0])

    np.testing.assert_array_equal(codes(1, 0), codes(3, 0))
    assert not np.allclose(codes(1, 0), codes(1, 1), atol=0.01)


@pytest.mark.parametrize("width", [20, 600])
def test_l1_zeroes_more_weights_as_it_grows_and_l2_none(width):
    def zeros(penalty, strength):
        step = small(penalty=penalty, lambda1=strength, lambda2=strength, scale=0.2).fit(*faces(0, width=width))
        return step.summary()["zero_weights"]

    assert zeros("l2", 1e-4) == zeros("l1", 0) == 0 < zeros("l1", 1e-4) < zeros("l1", 1e-3)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("parameters", [{"lambda1": 100}, {"lambda2": 100}, {"lambda1": 1, "lambda2": 1}])
@pytest.mark.parametrize("width", [20, 600])
def test_refuses_a_model_that_the_penalty_has_flattened(penalty, parameters, width):
    with pytest.raises(InputError, match=r"learned nothing.*lambda"):
        small(penalty=penalty, iterations=20, **parameters).fit(*faces(0, width=width))


def test_virtual_frontal_faces_of_new_people_come_near_their_real_ones():
    features, subjects, poses = faces(0, 60)
    step = Rfsme(target="frontal").fit(features * 40 + 500, subjects, poses)
    assert (step.summary()["encoders"], step.summary()["outputs"]) == (1, 60)
    features = faces(1)[0] * 40 + 500
    error = np.mean((step.virtual_frontal(features[1::3]) - features[::3]) ** 2)
    assert error < 0.2 * features[::3].var(axis=0).mean()


def test_the_balance_of_subjects():
    subjects = np.repeat(["a", "b", "c"], [2, 8, 200])

    def totals(**parameters):
        shares = np.add.reduceat(Rfsme(**parameters).image_shares(subjects), [0, 2, 10])
        assert shares.sum() == pytest.approx(1)
        return shares / shares[0]

    np.testing.assert_allclose(totals(balance=0, subject_cap=None), [1, 4, 100], rtol=1e-5)
    np.testing.assert_allclose(totals(balance=0.5, subject_cap=18), [1, 2, 3], rtol=1e-5)
    np.testing.assert_allclose(totals(balance=1), 1, rtol=1e-5)
    np.testing.assert_allclose(totals(literal=True), [1, 4, 100], rtol=1e-5)


def test_subjects_with_one_image_are_left_out():
    features, subjects, _ = faces(0, 8)
    more = np.concatenate([features, faces(1)[0][:2]]), np.append(subjects, ["x", "y"])
    np.testing.assert_array_equal(small().fit(*more).objective_, small().fit(features, subjects).objective_)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"model": 2}, {"target": "frontal", "outputs": None}, {"hidden": 40}, {"literal": True, "iterations": 30}],
)
@pytest.mark.parametrize("flaw", ["constant column", "duplicates", "one column", "two people", "no frontal"])
def test_awkward_data_still_train(flaw, parameters):
    features, subjects, poses = faces(0, 6)
    rows = {"duplicates": np.arange(36) % 18, "two people": np.arange(6), "no frontal": np.arange(1, 18)}
    features, subjects, poses = (array[rows.get(flaw, np.arange(18))] for array in (features, subjects, poses))
    if flaw == "constant column":
        features[:, 0] = 7
    if flaw == "one column":
        features = features[:, :1]
    codes = small(**parameters).fit(features, subjects, poses).transform(features, poses)
    assert np.isfinite(codes).all()
    assert codes.std(axis=0).max() > 0.01


@pytest.mark.parametrize(
    ("parameters", "change", "cause"),
    [
        ({}, {"subjects": np.arange(90).astype(str)}, "two or more images"),
        ({}, {"subjects": np.full(90, "a")}, "two training subjects"),
        ({}, {"features": np.full((90, 4), 0.1, np.float32)}, "no two different training images"),
        ({"model": 2}, {"poses": np.append("75", np.tile(ANGLES, 30)[1:])}, "in the pose '75'"),
        ({"model": 2}, {"poses": None}, "model=2 needs the images' poses"),
        ({"model": 2}, {"poses": np.full(90, "0")}, "two poses"),
        ({"target": "frontal", "outputs": None}, {"poses": None}, "target=frontal needs the images' poses"),
        ({"target": "frontal"}, {}, "has 60 outputs"),
    ],
)
def test_refuses_what_it_cannot_learn_from(parameters, change, cause):
    with pytest.raises(InputError, match=cause):
        small(**parameters).fit(**dict(zip(("features", "subjects", "poses"), faces(0), strict=True)) | change)


def test_random_faces_give_no_virtual_frontal_face():
    with pytest.raises(InputError, match="target=frontal"):
        small().fit(*faces(0)).virtual_frontal(faces(1)[0])


def test_encoders_that_train_elsewhere_on_a_read_only_copy_give_the_same_model():
    class Elsewhere:
        sent = 0

        def takes_tasks(self):
            return True

        def map(self, function, items):
            self.sent += len(items)
            buffers = []
            message = pickle.dumps(function, protocol=5, buffer_callback=buffers.append)
            copy = pickle.loads(message, buffers=[bytes(buffer.raw()) for buffer in buffers])
            yield from (pickle.loads(pickle.dumps(copy(item))) for item in items)

    train = posed_subjects(subjects=8)
    here = Rfsme(3, outputs=100, model=2).fit(train.features, train.subjects, train.poses)
    with machines(elsewhere := Elsewhere()):
        there = Rfsme(3, outputs=100, model=2).fit(train.features, train.subjects, train.poses)
    assert elsewhere.sent == 3
    np.testing.assert_equal(vars(there), vars(here))
