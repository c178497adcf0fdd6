import numpy as np
import pytest

from pifr.errors import InputError
from pifr.methods.pose_centring import PoseCentring

POSES = np.tile(["-30", "0", "30"], 8)
FEATURES = np.random.default_rng(0).standard_normal((24, 5), np.float32)


def test_each_training_pose_gets_a_zero_mean_whatever_its_offset():
    shifted = FEATURES + POSES.astype(np.float32)[:, None]
    centred = PoseCentring().fit(shifted, POSES).transform(shifted, POSES).reshape(8, 3, 5)
    plain = FEATURES.reshape(8, 3, 5)
    np.testing.assert_allclose(centred, plain - plain.mean(axis=0), atol=1e-5)


def test_test_images_take_the_training_mean_of_the_nearest_angle():
    centred = PoseCentring().fit(FEATURES, POSES).transform(np.zeros((2, 5), np.float32), np.array(["45", "45"]))
    np.testing.assert_allclose(centred, -np.tile(FEATURES[POSES == "30"].mean(axis=0), (2, 1)), atol=1e-6)


def test_refuses_an_unseen_name():
    with pytest.raises(InputError, match="cam9"):
        PoseCentring().fit(FEATURES, POSES).transform(FEATURES[:1], np.array(["cam9"]))
