import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

from pifr.methods.baselines.sgf import Sgf
from pifr.numerics.grassmann import geodesic
from tests.methods.posed_subjects import gram, posed_subjects


@pytest.mark.parametrize("subspaces", [2, 7])
def test_it_is_scikit_learns_pls_on_the_projections_laid_side_by_side(subspaces):
    data = posed_subjects(subjects=10, repeats=4)
    frontal = data.poses == "0"
    source, target = data.features[frontal].astype(float), data.features[data.poses == "30"]
    flow = geodesic(*(PCA(5).fit(rows.astype(float)).components_.T for rows in (source, target)))
    bases = np.hstack([flow.at(time) for time in np.linspace(0, 1, subspaces)]) / np.sqrt(subspaces)
    indicators = data.subjects[frontal, None] == np.unique(data.subjects)
    pls = PLSRegression(4, scale=False, max_iter=20000, tol=1e-16).fit(source @ bases, indicators.astype(float))
    expected = (target - target.mean(axis=0)) @ bases @ pls.x_rotations_

    model = Sgf(dimensions=5, subspaces=subspaces, components=4, whiten=0)
    model.fit(data.features, data.subjects, data.poses, target)
    assert gram(model.transform(target, "probe")) == pytest.approx(gram(expected), abs=1e-2)


def test_full_whitening_gives_the_source_unit_covariance():
    data = posed_subjects()
    model = Sgf(components=5, whiten=1).fit(data.features, data.subjects, data.poses)
    scores = model.transform(data.features[data.poses == "0"], "gallery")
    assert np.cov(scores.T, bias=True) == pytest.approx(np.eye(5), abs=1e-4)
