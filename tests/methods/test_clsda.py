import numpy as np
import pytest
import scipy.linalg
from sklearn.cross_decomposition import CCA

from pifr.methods.baselines.clsda import Clsda
from tests.methods.posed_subjects import posed_subjects, where


def test_with_two_poses_the_projections_span_the_canonical_directions():
    data = posed_subjects(subjects=60, poses=("0", "45"), repeats=1, width=8, noise=0.5)
    model = Clsda(latent=3, latent_ridge=0).fit(data.features, data.subjects, data.poses)
    views = [data.features[data.poses == pose].astype(float) for pose in ("0", "45")]
    cca = CCA(3, scale=False, max_iter=20000, tol=1e-14).fit(*views)
    for ours, theirs in zip(model.projections_, (cca.x_rotations_, cca.y_rotations_), strict=True):
        assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-2


def test_training_with_neighbouring_projections_makes_it_tolerate_a_wrong_pose():
    data = posed_subjects(subjects=120, poses=("0", "15", "30"), repeats=1, turn=0.3)
    trains = data.subjects.astype(int) < 40
    train, gallery, probes = (where(data, m) for m in (trains, *(~trains & (data.poses == p) for p in ("0", "30"))))

    def accuracy(pose_error):
        model = Clsda(pose_error=pose_error).fit(train.features, train.subjects, train.poses)
        mistaken = model.transform(probes.features, np.full(80, "15"))
        return np.mean(model.compare(mistaken, model.transform(gallery.features, gallery.poses)).argmax(1) == range(80))

    assert accuracy(15) > accuracy(0) + 0.2


def test_named_poses_have_no_neighbours():
    data = posed_subjects(poses=("cam1", "cam2", "frontal"))
    near, far = (Clsda(pose_error=error).fit(data.features, data.subjects, data.poses) for error in (0, 90))
    assert near.projections_ == pytest.approx(far.projections_)
