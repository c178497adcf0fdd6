from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import dpfd_reference as reference
from pifr.errors import InputError
from pifr.methods import dpfd
from pifr.methods.dpfd import Dpfd, Pfd
from tests.methods.posed_subjects import fitted_chain, posed_subjects

DATA = posed_subjects(subjects=12, width=32)


def fit(data=DATA, blocks=2, **parameters):
    return Dpfd(**parameters).fit(data.features, data.poses, data.subjects, blocks)


def distances(method, features):
    descriptors = method.transform(features)
    return -method.compare(descriptors, descriptors)


@settings(max_examples=12)
@given(st.booleans(), st.sampled_from([2, 3]), st.sampled_from([3, 4, 6]), st.integers(4, 8), st.integers(0, 999))
def test_descriptors_and_distances_are_those_of_the_papers_formulas(discriminative, poses, regions, dimensions, seed):
    names = ("-30", "0", "30")[:poses]
    data = posed_subjects(subjects=12, poses=names, width=32, seed=seed)
    if discriminative:
        method = fit(data, dimensions=dimensions, regions=regions, ridge=0.01)
    else:
        method = Pfd(dimensions, regions=regions).fit(data.features, data.poses, 2)
    groups = [np.flatnonzero(data.poses == pose) for pose in names]
    pairs = reference.listed_pairs(data.subjects) if discriminative else None
    model = reference.train(data.features, groups, pairs, 2, dimensions, 0.01, {2: (11,), 3: (6, 5)}[poses], regions)
    images = np.random.default_rng(seed).normal(0, 3, (9, 32)).astype(np.float32)
    expected = reference.describe(model, images.astype(float))
    np.testing.assert_allclose(method.explicit(images), expected, atol=2e-3)
    np.testing.assert_allclose(distances(method, images), reference.squared_distances(expected, expected), atol=5e-3)


def test_sift_sized_descriptors_are_a_twentieth_of_the_explicit_ones_and_give_their_distances():
    data = posed_subjects(subjects=40, repeats=1, width=2 * 128)
    method, images = fit(data), data.features[:6]
    explicit = method.explicit(images).astype(float)
    assert explicit.shape == (6, 2 * 4 * 8256)
    assert method.transform(images).size * 20 < explicit.size
    assert distances(method, images) == pytest.approx(reference.squared_distances(explicit, explicit), abs=1e-4)


def test_the_metric_is_what_separates_subjects_better():
    data = posed_subjects(subjects=80, width=64, turn=0.3, noise=1.0)
    train, test = data.take(np.arange(300)), data.take(np.arange(300, 480))
    gallery, probes = test.features[2::6], test.features[4::6]

    def accuracy(method):
        return np.mean(method.compare(method.transform(probes), method.transform(gallery)).argmax(1) == range(30))

    assert accuracy(fit(train)) > accuracy(Pfd().fit(train.features, train.poses, 2)) + 0.2


def test_with_a_small_ridge_an_image_is_far_from_its_reflection_in_the_mean():
    def relative_distance(ridge):
        method = fit(ridge=ridge)
        apart = -method.compare_pairs(*map(method.transform, (DATA.features, 2 * method.mean_ - DATA.features)))
        return np.median(apart) / np.median(distances(method, DATA.features))

    assert relative_distance(1e-5) > max(1, relative_distance(1))


@pytest.mark.parametrize(("subjects", "width", "expected"), [(100, 128, 32), (50, 128, 25), (20, 400, 16), (9, 40, 8)])
def test_default_dimensions_follow_the_width_and_the_number_of_images(subjects, width, expected):
    assert fit(posed_subjects(subjects, repeats=1, width=width), blocks=1).dimensions_.tolist() == [expected]


def test_the_path_starts_from_each_poses_own_pca_and_can_be_drawn():
    method = fit(blocks=1, dimensions=4)
    frontal = DATA.features[DATA.poses == "0"]
    mean = frontal.mean(axis=0)
    basis = np.linalg.svd(frontal - mean)[2][:4]
    expected = (DATA.features - mean) @ basis.T @ basis
    assert method.samples_[[0, 6, 11]].tolist() == [-30, 0, 30]
    assert method.feature_set(DATA.features)[:, 6] == pytest.approx(expected, abs=1e-3)
    assert method.reconstruct(DATA.features, np.array([0.0]))[:, 0] == pytest.approx(expected + mean, abs=1e-3)
    assert method.path().at(method.samples_).bases.shape == (12, 32, 4)


def test_scaling_shifting_and_reordering_the_training_data_change_no_distance():
    shuffled = DATA.take(np.random.default_rng(0).permutation(len(DATA.features)))
    moved = fit(replace(shuffled, features=255 * shuffled.features + 1000))
    assert distances(moved, 255 * DATA.features + 1000) == pytest.approx(distances(fit(), DATA.features), abs=5e-3)


@pytest.mark.parametrize("constant_in", [["-30"], ["-30", "0", "30"]])
def test_a_block_with_no_subspace_is_left_out(constant_in):
    dead = np.where(np.isin(DATA.poses, constant_in)[:, None], 0, DATA.features[:, :16])
    padded = replace(DATA, features=np.hstack([DATA.features, dead]))
    method = fit(padded, blocks=3)
    assert distances(method, padded.features) == pytest.approx(distances(fit(), DATA.features), abs=1e-4)
    assert not method.feature_set(padded.features)[..., 32:].any()


def test_poses_with_one_subspace_between_them_still_tell_images_apart():
    twice = replace(DATA.take(np.tile(np.arange(72), 2)), poses=np.repeat(["0", "30"], 72))
    assert np.all(distances(fit(twice), DATA.features)[np.triu_indices(72, 1)] > 1e-3)


def test_a_different_angle_for_every_image_is_pooled_into_stops():
    data = replace(DATA, poses=(DATA.poses.astype(float) + np.linspace(-5, 5, 72)).astype(str))
    method = fit(data)
    assert 3 <= len(method.stops_) <= 12
    assert method.dimensions_.min() >= 2


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"subspaces": 10}, "cannot cut 10 subspaces into 4 equal regions"),
        ({"dimensions": 1}, "needs subspaces of 2 or more dimensions, and has 1"),
        ({"dimensions": 6, "regions": 1}, "needs subspaces of 7 or more dimensions, and has 6"),
    ],
)
@pytest.mark.parametrize("name", ["dpfd", "pfd"])
def test_settings_that_give_no_descriptor_are_refused(name, parameters, message):
    with pytest.raises(InputError, match=f"^{name} {message}"):
        fitted_chain(name, DATA, **parameters)


def test_too_many_explicit_values_are_refused(monkeypatch):
    monkeypatch.setattr(dpfd, "MOST_EXPLICIT_VALUES", 2000)
    assert fit().explicit(DATA.features[:1]).shape == (1, 1088)
    with pytest.raises(InputError, match="2 explicit descriptors of 1,088 values"):
        fit().explicit(DATA.features[:2])
