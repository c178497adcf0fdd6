import numpy as np
import pytest
from sklearn.linear_model import Ridge

from pifr.methods.baselines.dictionary_path import DictionaryPath, dictionary_path
from pifr.numerics.linalg import unit_rows
from pifr.numerics.sparse_coding import omp
from tests.methods.posed_subjects import gram, posed_subjects

ATOMS, TARGET = np.split(unit_rows(np.random.default_rng(0).normal(size=(48, 15))), [8])


def test_a_step_is_a_ridge_regression_of_the_residuals_on_the_codes():
    codes = omp(TARGET, ATOMS, 3)
    ridge = Ridge(2 * np.sum(codes**2) / 8, fit_intercept=False).fit(codes, TARGET - codes @ ATOMS)
    path = dictionary_path(ATOMS, TARGET, sparsity=3, steps=1, ridge=2, tolerance=0)
    assert path == pytest.approx(np.stack([ATOMS, unit_rows(ATOMS + ridge.coef_.T)]))


def test_every_step_fits_the_target_better():
    path = dictionary_path(ATOMS, TARGET, sparsity=3, steps=6, ridge=2, tolerance=0)
    errors = [np.sum((TARGET - omp(TARGET, atoms, 3) @ atoms) ** 2) for atoms in path]
    assert len(errors) == 7
    assert np.all(np.diff(errors) < 0)


def test_the_path_ends_when_the_dictionary_fits_already():
    assert len(dictionary_path(ATOMS, ATOMS, sparsity=3, steps=6, ridge=2, tolerance=0.01)) == 2


def test_features_have_the_inner_products_of_the_reconstructions_laid_side_by_side():
    data = posed_subjects()
    source, target = data.features[data.poses == "0"], data.features[data.poses == "30"]
    model = DictionaryPath(atoms=10, sparsity=4, steps=3, tolerance=0, whiten=0).fit(source, unlabelled=target)
    gallery, probes = (unit_rows((rows - rows.mean(axis=0)) @ model.projection_) for rows in (source, target))
    path = dictionary_path(model.ends_[0], probes, 4, 3, model.ridge, 0)
    expected = np.vstack([omp(gallery, path[0], 4), omp(probes, path[-1], 4)]) @ np.hstack(path)
    found = np.vstack([model.transform(source, "gallery"), model.transform(target, "probe")])
    assert gram(found) == pytest.approx(gram(expected) / len(path), abs=1e-3)
