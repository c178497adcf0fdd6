import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from pifr.methods.baselines.ksvd import Ksvd
from tests.methods.posed_subjects import posed_subjects


def signals_of(model, features):
    signals = features @ model.projection_ - model.offset_
    return signals / np.linalg.norm(signals, axis=1, keepdims=True)


def test_codes_are_scikit_learns_orthogonal_matching_pursuit():
    data = posed_subjects()
    model = Ksvd(atoms=15, sparsity=3).fit(data.features, data.poses)
    expected = orthogonal_mp(model.atoms_.T, signals_of(model, data.features).T, n_nonzero_coefs=3).T
    assert model.transform(data.features) == pytest.approx(expected, abs=1e-3)


def test_learning_lowers_the_reconstruction_error():
    features = posed_subjects(poses=("0",), repeats=4).features

    def error(iterations):
        model = Ksvd(atoms=12, sparsity=2, iterations=iterations).fit(features)
        return np.sum((signals_of(model, features) - model.transform(features) @ model.atoms_) ** 2)

    assert error(10) < error(1) < 0.9 * error(0)


def test_only_frontal_images_shape_the_dictionary():
    data = posed_subjects()
    frontal_only = Ksvd(atoms=10, sparsity=3).fit(data.features[data.poses == "0"])
    assert np.array_equal(Ksvd(atoms=10, sparsity=3).fit(data.features, data.poses).atoms_, frontal_only.atoms_)
