import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.errors import InputError
from pifr.methods.pose_path import pose_stops, sample_angles


def stops_of(counts, most=12):
    return pose_stops(np.repeat([str(pose) for pose in counts], list(counts.values())), most, "dpfd")


def test_poses_are_ordered_by_angle():
    stops = stops_of({110: 3, -115: 3, 5: 3})
    assert stops.angles.tolist() == [-115, 5, 110]
    assert stops.labels.tolist() == [2, 2, 2, 0, 0, 0, 1, 1, 1]


def test_two_named_poses_start_from_the_frontal_one_and_three_are_refused():
    assert stops_of({"cam1": 2, "frontal": 1}).labels.tolist() == [1, 1, 0]
    with pytest.raises(InputError, match=r"more than two poses, dpfd needs poses in degrees, not 'cam1'"):
        stops_of({"cam1": 5, "cam2": 5, "frontal": 5})


def test_stray_images_join_the_nearest_pose_however_many_such_poses_there_are():
    stops = stops_of({-30: 50, -28: 1, -3: 4, 0: 50, 2: 4, 25: 4, 30: 50, 40: 4})
    assert np.bincount(stops.labels).tolist() == [51, 58, 58]


@given(st.dictionaries(st.integers(-90, 90), st.integers(1, 20), min_size=2, max_size=60), st.integers(2, 16))
def test_every_image_has_a_stop_and_every_stop_is_sampled(counts, subspaces):
    stops = stops_of(counts, subspaces)
    angles = np.repeat(list(counts), list(counts.values()))
    assert 2 <= len(stops.angles) <= subspaces
    assert np.all(np.diff(stops.labels[np.argsort(angles)]) >= 0)
    assert stops.angles == pytest.approx([angles[stops.labels == stop].mean() for stop in range(len(stops.angles))])
    samples = sample_angles(stops.angles, subspaces)
    assert len(samples) == subspaces
    assert np.all(np.diff(samples) > 0)
    assert np.isin(stops.angles, samples).all()


def test_a_longer_leg_gets_more_samples():
    assert sample_angles(np.array([-10.0, 0, 30]), 5).tolist() == [-10, 0, 10, 20, 30]
