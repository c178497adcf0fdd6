import numpy as np
import pytest
import scipy.linalg

from pifr.methods.baselines.mvda import Mvda
from pifr.numerics.scatter import class_scatters
from tests.methods.posed_subjects import gram, posed_subjects, where


@pytest.mark.parametrize("share_kept", [1.0, 0.6])
def test_it_solves_the_block_eigenproblem_however_uneven_the_cells(share_kept):
    data = posed_subjects(subjects=15, width=8)
    data = where(data, np.random.default_rng(0).random(90) < share_kept)
    stacked = np.zeros((len(data.features), 3, 8))
    for block, pose in enumerate(np.unique(data.poses)):
        rows = data.features[data.poses == pose].astype(float)
        stacked[data.poses == pose, block] = rows - rows.mean(axis=0)
    stacked = stacked.reshape(len(stacked), -1)
    within, between = class_scatters(stacked, data.subjects)
    expected = stacked @ scipy.linalg.eigh(between, within / len(stacked))[1][:, -4:]

    model = Mvda(components=4, ridge=0).fit(data.features, data.subjects, data.poses)
    assert gram(model.transform(data.features, data.poses)) == pytest.approx(gram(expected), rel=1e-3, abs=0.05)


def test_an_unseen_angle_takes_the_nearest_trained_projection():
    data = posed_subjects()
    model = Mvda().fit(data.features, data.subjects, data.poses)
    unseen, nearest, other = (model.transform(data.features[:1], np.array([pose])) for pose in ("-32", "-30", "0"))
    assert np.array_equal(unseen, nearest)
    assert not np.allclose(unseen, other)
