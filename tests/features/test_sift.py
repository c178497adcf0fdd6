import cv2
import numpy as np
import pytest

from pifr.features.extractors.sift import Sift

CENTRES = np.array([(25, 30), (10, 45), (1, 1), (49, 59), (40, 3)], float)


@pytest.mark.parametrize("cell", [3, 4, 7.5])
def test_it_equals_opencv_up_to_the_rounding_to_bytes(texture, cell):
    keypoints = [cv2.KeyPoint(x, y, cell / 1.5, angle=0, octave=0) for x, y in CENTRES]
    theirs = cv2.SIFT.create().compute(texture(), keypoints)[1]
    ours = Sift(cell=cell).describe_at(texture(), CENTRES)
    np.testing.assert_allclose(np.minimum(ours * 512, 255), theirs, atol=0.6)


def test_a_descriptor_does_not_depend_on_its_neighbours(texture):
    alone = [Sift().describe_at(texture(), centre[None])[0] for centre in CENTRES]
    np.testing.assert_array_equal(Sift().describe_at(texture(), CENTRES), alone)


@pytest.mark.parametrize("root", [False, True])
def test_places_with_no_gradient_give_zeros_and_no_nan(texture, root):
    off_the_frame = np.array([(-500, 30), (25, 1e7), (70, -40.0), (25, -30)])
    assert not Sift(root=root).describe_at(texture(), off_the_frame).any()
    for shape in ((60, 50), (1, 1), (2, 9)):
        assert not Sift(root=root).describe(np.zeros(shape, np.uint8), None).any()


def test_root_sift_is_the_root_of_the_shares(texture):
    plain = Sift().describe_at(texture(), CENTRES)
    expected = np.sqrt(plain / plain.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(Sift(root=True).describe_at(texture(), CENTRES), expected, atol=1e-6)
