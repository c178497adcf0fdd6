import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.errors import InputError
from pifr.methods.pose_estimation import PoseClassifier, YawBins


def images(seed, count, width=300):
    """Poses lie along a weak direction, under strong variation that has nothing to do with pose."""
    random = np.random.default_rng(seed)
    directions = np.random.default_rng(99).normal(size=(6, width))
    steps = np.arange(count) % 3 - 1
    factors = np.column_stack([steps, 3 * random.normal(size=(count, 5))])
    features = 100 + factors @ directions + random.normal(size=(count, width))
    return features.astype(np.float32), (steps * 30).astype(str)


def test_finds_the_pose_of_new_images_with_fewer_samples_than_dimensions():
    features, poses = images(1, 150)
    assert np.mean(PoseClassifier().fit(*images(0, 90)).predict_poses(features) == poses) > 0.97


@pytest.mark.parametrize("rows", [slice(3), slice(0, 30, 3), [0, 0, 1, 1]], ids=["one each", "one pose", "duplicates"])
def test_recognises_its_training_images_when_there_are_hardly_any(rows):
    features, poses = (array[rows] for array in images(0, 30))
    np.testing.assert_array_equal(PoseClassifier().fit(features, poses).predict_poses(features), poses)


def test_bins_hold_equal_counts_and_bear_their_median_as_name():
    yaw = np.random.default_rng(0).permutation(np.arange(-7.0, 8.0))
    poses = YawBins(3).fit(None, yaw).predict_poses(None, yaw)
    np.testing.assert_array_equal(poses[yaw.argsort()], np.repeat(["-5", "0", "5"], 5))


@given(st.lists(st.floats(-90, 90, width=32) | st.just(0.0), min_size=1, max_size=30), st.integers(1, 9))
def test_no_bin_is_empty_and_names_rise_with_yaw_despite_ties(angles, count):
    yaw = np.sort(np.float32(angles))
    bins = YawBins(count).fit(None, yaw)
    poses = bins.predict_poses(None, yaw)
    assert len(set(poses)) == len(bins.poses_) <= count
    assert np.all(np.diff(poses.astype(float)) >= 0)


def test_an_unknown_yaw_takes_the_middle_bin_and_extremes_the_outer_ones():
    bins = YawBins(3).fit(None, np.append(np.arange(-7.0, 8.0), np.nan))
    assert bins.predict_poses(None, np.array([np.nan, -80, 80])).tolist() == ["0", "-5", "5"]
    with pytest.raises(InputError, match="no face was found"):
        YawBins().fit(None, np.full(4, np.nan))


def test_pixels_are_read_by_their_gradients():
    # Stripes of any phase have one mean image, so no linear rule on the pixels tells their direction.
    rng, (y, x) = np.random.default_rng(0), np.indices((30, 25))
    poses = np.tile(["-30", "30"], 40)
    stripes = [np.sin((x if pose == "30" else y) + rng.uniform(0, 2 * np.pi)).ravel() / 2 + 0.5 for pose in poses]
    images = np.array(stripes, np.float32)
    classifier = PoseClassifier().fit(images[:40], poses[:40], frame_size=(25, 30))
    assert (classifier.predict_poses(images[40:]) == poses[40:]).all()
