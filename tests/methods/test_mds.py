import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pifr.methods.baselines import mds
from pifr.methods.baselines.mds import Mds
from tests.methods.posed_subjects import posed_subjects

DATA = posed_subjects(subjects=12, width=6).take(np.delete(np.arange(72), [0, 2, 10, 11]))
FRONTAL = DATA.poses == "0"


def fitted_map(**parameters):
    return Mds(structure=0.7, ridge=1e-6, **parameters).fit(DATA.features, DATA.subjects, DATA.poses).projection_


def loss(mapping):
    means = np.array([DATA.features[FRONTAL & (DATA.subjects == subject)].mean(axis=0) for subject in DATA.subjects])
    rows = DATA.features.astype(float) @ mapping
    distances, same = cdist(rows[FRONTAL], rows), DATA.subjects[FRONTAL, None] == DATA.subjects
    return 0.7 * np.mean((distances - cdist(means[FRONTAL], means)) ** 2) + 0.3 * np.mean(distances[same] ** 2)


def test_majorisation_lowers_the_loss_over_listed_pairs_until_it_is_stationary():
    losses = [loss(np.eye(6)), *(loss(fitted_map(iterations=count)) for count in range(1, 6))]
    assert np.all(np.diff(losses) < 0)
    best = fitted_map(iterations=300)
    slopes = [(loss(best + step) - loss(best - step)) / 2e-4 for step in 1e-4 * np.eye(36).reshape(36, 6, 6)]
    assert slopes == pytest.approx(np.zeros(36), abs=2e-3)


def test_a_sample_of_the_pairs_gives_nearly_the_same_loss(monkeypatch):
    from_all = loss(fitted_map())
    monkeypatch.setattr(mds, "STRESS_ROWS", 45)
    assert from_all < loss(fitted_map()) < 1.1 * from_all
