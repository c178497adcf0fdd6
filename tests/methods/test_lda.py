import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from pifr.methods.baselines.lda import Lda
from pifr.numerics.scatter import class_scatters
from tests.methods.posed_subjects import gram, posed_subjects, where


@pytest.mark.parametrize("seed", range(3))
def test_without_a_ridge_it_is_scikit_learns_lda(seed):
    data = posed_subjects(subjects=8, repeats=5, width=12, seed=seed)
    data = where(data, np.random.default_rng(seed).random(120) < 0.7)
    rows = data.features.astype(float)
    ours = Lda(ridge=0, components=5).fit(data.features, data.subjects).transform(data.features)
    theirs = LinearDiscriminantAnalysis(solver="eigen", n_components=5).fit(rows, data.subjects).transform(rows)
    expected = gram(theirs - theirs.mean(axis=0)) * (len(rows) - 1) / len(rows)
    assert gram(ours) == pytest.approx(expected, abs=1e-2)


def test_wide_features_are_reduced_until_the_within_class_scatter_can_be_whitened():
    data = posed_subjects(subjects=6, repeats=1, width=300)
    projected = Lda(ridge=0).fit(data.features, data.subjects).transform(data.features)
    within, between = class_scatters(projected, data.subjects)
    assert within / 17 == pytest.approx(np.eye(5), abs=1e-2)
    assert np.all(np.diff(np.diag(between)) < 0)
