from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.base import clone

from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.chain.registry import METHODS, build_step
from pifr.chain.step import Step
from pifr.errors import InputError


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(20), 6)
    features = (rng.normal(size=(20, 8))[subjects] + rng.normal(size=(120, 8))).astype(np.float32)
    return Batch(features, subjects=subjects.astype(str), poses=np.tile(["-30", "0", "30"], 40))


def chain_of(*classes):
    return Chain([{"step": cls if isinstance(cls, str) else METHODS.register(cls)} for cls in classes])


@pytest.mark.parametrize("name", METHODS.builtin)
def test_every_method_clones(name):
    step = build_step({"step": name})
    assert clone(step).get_params() == step.get_params()


def test_a_step_gets_only_what_it_names_and_never_a_test_identity(batch):
    class Spy:
        def fit(self, features, y, **others):
            self.given_ = (len(y), others)

        def transform(self, features, subjects=None, role=None):
            assert (subjects, role) == (None, "probe")
            return features

    chain = chain_of(Spy)
    chain.fit(batch)
    chain.describe(batch, "probe")
    assert chain.links[0].step.given_ == (120, {})


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (lambda self, features: features * np.nan, "NaN"),
        (lambda self, features: features[1:], "shape"),
        (lambda self, features, colour: features, "asks for 'colour'"),
        (lambda self, features, yaw: features, "needs yaw"),
    ],
)
def test_a_faulty_step_is_named(batch, transform, cause):
    with pytest.raises(InputError, match=f"Faulty.*{cause}"):
        chain_of(type("Faulty", (), {"transform": transform})).describe(batch, "probe")


def test_a_step_cannot_write_to_features_that_other_rows_share(batch):
    vandal = type("Vandal", (), {"transform": lambda self, features: np.negative(features, out=features)})
    with pytest.raises(ValueError, match="read-only"):
        chain_of(vandal).describe(batch, "probe")


def test_true_poses_are_marked_unless_a_step_estimates_them(batch):
    assert chain_of("pose-centring").uses_true_poses
    estimated = chain_of("pose-classifier", "pose-centring")
    estimated.fit(batch)
    assert not estimated.uses_true_poses
    described = [estimated.describe(replace(batch, poses=poses), "probe") for poses in (batch.poses, batch.poses[::-1])]
    np.testing.assert_array_equal(*described)


@pytest.mark.parametrize("method", ["compare", "compare_pairs"])
def test_either_way_of_comparing_gives_the_other(batch, method):
    functions = {
        "compare": lambda self, probes, gallery: probes[:, :1] - 2 * gallery[:, 0],
        "compare_pairs": lambda self, first, second: second[:, 0] - 2 * first[:, 0],
    }
    chain, rows = chain_of(type("Lopsided", (), {method: functions[method]})), batch.features
    np.testing.assert_allclose(chain.compare(rows[:3], rows[3:]), rows[:3, :1] - 2 * rows[3:, 0])
    np.testing.assert_allclose(chain.compare_pairs(rows, rows[::-1]), rows[::-1, 0] - 2 * rows[:, 0])


def test_drawn_pairs_are_balanced_and_their_folds_share_no_subject(batch):
    drawn = batch.with_drawn_pairs()
    people = drawn.subjects[drawn.pairs]
    assert drawn.same.mean() == 0.5
    assert (drawn.same == (people[:, 0] == people[:, 1])).all()
    assert (drawn.pairs[:, 0] != drawn.pairs[:, 1]).all()
    assert sum(len(np.unique(people[drawn.folds == fold])) for fold in set(drawn.folds)) == len(np.unique(people))


def test_the_threshold_comes_from_people_whom_the_supervised_steps_never_saw(batch):
    @dataclass
    class Recorder(Step):
        def fit(self, features, subjects):
            self.seen_ = np.unique(subjects)

    drawn = batch.with_drawn_pairs()
    chain = chain_of("pca", Recorder)
    chain.fit(drawn)
    held = drawn.subjects[drawn.pairs[drawn.folds == drawn.folds[-1]]]
    assert set(chain.links[1].step.seen_) == set(batch.subjects) - set(held.ravel())
    assert -1 < chain.threshold < 1


def test_sharing_a_leading_step_changes_nothing(batch):
    shared, alone = {}, chain_of("pca", "lsml")
    first, second = chain_of("pca", "lda"), chain_of("pca", "lsml")
    first.fit(batch, shared)
    second.fit(batch, shared)
    alone.fit(batch)
    assert first.links[0] is second.links[0]
    np.testing.assert_array_equal(second.describe(batch, "probe"), alone.describe(batch, "probe"))
