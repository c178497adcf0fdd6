import numpy as np
import pytest

from pifr.methods.baselines.cfdl import Cfdl
from pifr.methods.baselines.scdl import Scdl
from pifr.numerics.linalg import unit_rows
from tests.methods.posed_subjects import posed_subjects

DISAGREEMENT = {
    Scdl: lambda a, b, maps: np.square(a @ maps[0] - b).sum() + np.square(b @ maps[1] - a).sum(),
    Cfdl: lambda a, b, maps: np.square(a @ maps[0] - b @ maps[1]).sum(),
}


@pytest.mark.parametrize("kind", DISAGREEMENT)
def test_the_coupling_terms_are_the_gradient_of_the_disagreement(kind):
    rng = np.random.default_rng(0)
    method, codes, step = kind(), rng.normal(size=(2, 7, 4)), rng.normal(size=(7, 4))
    method.maps_ = rng.normal(size=(2, 4, 4))
    for side, move in enumerate(np.eye(2)[:, :, None, None] * step):
        gram, correlations = method._coupling_terms(codes[1 - side], side)
        ahead, behind = (DISAGREEMENT[kind](*(codes + sign * move), method.maps_) for sign in (1, -1))
        assert np.sum((codes[side] @ gram - correlations) * step) == pytest.approx((ahead - behind) / 4)


@pytest.mark.parametrize("kind", DISAGREEMENT)
def test_each_iteration_lowers_the_joint_loss(kind):
    data = posed_subjects(subjects=60, poses=("0", "30"), repeats=1)
    signals = unit_rows(np.stack([data.features[::2], data.features[1::2]]) - data.features.mean(axis=0))
    method = kind(atoms=12, penalty=0.05, coupling=0.5, ridge=1e-6)
    codes, losses = method._start(signals, np.random.default_rng(0)), []
    for _ in range(6):
        misfit = np.square(signals - codes @ method.dictionaries_).sum()
        losses.append((misfit + 0.5 * DISAGREEMENT[kind](*codes, method.maps_)) / 2 + 0.05 * np.abs(codes).sum())
        method._improve(signals, codes)
    assert np.all(np.diff(losses) < 0)


@pytest.mark.parametrize("kind", DISAGREEMENT)
def test_the_learned_maps_bring_a_new_subjects_two_codes_together(kind):
    data = posed_subjects(subjects=200, poses=("0", "30"), repeats=1)
    method = kind(atoms=20).fit(data.features[:300], data.subjects[:300], data.poses[:300])

    def agreement():
        gallery, probes = data.features[300::2], data.features[301::2]
        return method.compare_pairs(method.transform(gallery, "gallery"), method.transform(probes, "probe")).mean()

    learned = agreement()
    method.maps_[:] = np.eye(20)
    assert learned > agreement() + 0.05
