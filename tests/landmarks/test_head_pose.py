import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pifr.landmarks.head_pose import pose_of_mesh, pose_of_points
from pifr.numerics.face_template import MIRRORED, SHAPE

poses = st.tuples(st.floats(-80, 80), st.floats(-50, 50), st.floats(-170, 170))
FRONTAL = SHAPE * (1, 1, -1)  # depth grows away from the camera


def head(yaw, pitch, roll):
    return 3 * Rotation.from_euler("xyz", [-pitch, -yaw, roll], degrees=True).apply(FRONTAL) + (40, 70, 5)


def test_the_signs_are_as_documented():
    def nose(*pose):
        return head(*pose)[30] - head(*pose)[[0, 16]].mean(axis=0)

    assert nose(30, 0, 0)[0] > 0 and nose(0, 30, 0)[1] < nose(0, 0, 0)[1]
    assert head(0, 0, 30)[45, 1] > head(0, 0, 30)[36, 1]


@given(poses)
def test_a_rigid_turn_is_recovered(pose):
    found = np.subtract(pose_of_points(head(*pose)), pose_of_points(FRONTAL))
    assert found == pytest.approx(pose, abs=1e-6)


@given(poses)
def test_calibration_treats_a_mirror_image_alike(pose):
    yaw, pitch, roll = pose_of_mesh(head(*pose))
    mirrored = pose_of_mesh(head(*pose)[MIRRORED] * (-1, 1, 1))
    assert (mirrored.yaw, mirrored.pitch) == pytest.approx((-yaw, pitch), abs=1e-6) and abs(yaw) <= 90
    assert (mirrored.roll + roll + 180) % 360 == pytest.approx(180)
