import numpy as np
import pytest
from skimage.feature import hog

from pifr.features.extractors.hog import Hog


@pytest.mark.parametrize(("cell", "orientations", "group"), [(10, 9, 2), (8, 9, 3), (7, 12, 1), (5, 8, 2)])
def test_it_equals_scikit_image(texture, cell, orientations, group):
    ours = Hog(cell=cell, orientations=orientations, group=group).describe(texture(), None)
    np.testing.assert_allclose(ours.ravel(), hog(texture(), orientations, (cell, cell), (group, group)), atol=1e-5)


def test_a_patch_is_described_as_an_image_of_its_own(texture):
    ours = Hog("landmarks").describe(texture(), np.tile([19.5, 29.5], (68, 1)))
    np.testing.assert_allclose(ours, np.tile(hog(texture()[20:40, 10:30], 9, (10, 10), (2, 2)), (52, 1)), atol=1e-5)


def test_a_flat_frame_gives_zeros():
    np.testing.assert_array_equal(Hog().describe(np.full((20, 20), 9, np.uint8), None), np.zeros((1, 36)))
