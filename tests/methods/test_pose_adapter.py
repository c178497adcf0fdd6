import numpy as np

from pifr.methods.pose_adapter import PoseAdapter


def test_it_undoes_a_linear_turn_and_leaves_frontal_distances_alone():
    rng = np.random.default_rng(0)
    frontal = rng.normal(size=(300, 6)).astype(np.float32)
    turned = (frontal @ (np.eye(6) / 2 + rng.normal(0, 0.1, (6, 6))) + 3).astype(np.float32)
    poses = np.repeat(["0", "90"], 300)
    rows = np.vstack([frontal, turned])
    adapted = PoseAdapter(ridge=1e-9).fit(rows, np.tile(np.arange(300), 2).astype(str), poses).transform(rows, poses)
    np.testing.assert_allclose(adapted[:300], frontal - frontal.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(adapted[300:], adapted[:300], atol=1e-3)
