import numpy as np
import pytest
from sklearn.decomposition import PCA

from pifr.methods.baselines.light_field import LightField
from tests.methods.posed_subjects import gram, posed_subjects, where


def test_coefficients_are_the_least_squares_fit_of_one_block_of_the_eigen_light_fields():
    data = posed_subjects(repeats=1)
    model = LightField(components=5, ridge=0).fit(data.features, data.subjects, data.poses)
    pca = PCA(5).fit(data.features.reshape(30, -1).astype(float))
    image_rows = slice(48, 72)
    basis = (pca.components_.T * np.sqrt(pca.explained_variance_ * 29 / 30))[image_rows]
    images = posed_subjects(seed=1).features[:10]
    expected = np.linalg.lstsq(basis, (images - pca.mean_[image_rows]).T)[0].T
    assert gram(model.transform(images, np.full(10, "30"))) == pytest.approx(gram(expected), abs=1e-3)


def test_without_noise_a_new_subject_gets_the_same_coefficients_from_every_pose():
    data = posed_subjects(repeats=1, noise=0)
    train = where(data, data.subjects != "29")
    model = LightField(components=6, ridge=0).fit(train.features, train.subjects, train.poses)
    coefficients = model.transform(data.features[-3:], data.poses[-3:])
    assert np.linalg.norm(coefficients[0]) > 1
    assert coefficients[1:] == pytest.approx(coefficients[[0, 0]], abs=1e-3)


def test_several_images_of_a_subject_in_one_pose_count_as_their_mean():
    data = posed_subjects(repeats=2)
    means = data.features.reshape(-1, 2, 24).mean(axis=1)
    repeated = LightField().fit(data.features, data.subjects, data.poses)
    averaged = LightField().fit(means, data.subjects[::2], data.poses[::2])
    assert repeated.projections_ == pytest.approx(averaged.projections_, abs=1e-4)
