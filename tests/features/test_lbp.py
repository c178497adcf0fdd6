import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import local_binary_pattern

from pifr.features.extractors.lbp import Lbp
from pifr.numerics.face_template import INNER

UNIFORM = [code for code in range(256) if sum((code >> bit ^ code >> (bit + 1) % 8) & 1 for bit in range(8)) <= 2]
BIN = np.array([UNIFORM.index(code) if code in UNIFORM else 58 for code in range(256)])


@pytest.mark.parametrize(("radii", "cell"), [((1,), 1), ((2,), 10), ((1, 3, 5), 7)])
def test_histograms_are_those_of_scikit_image_codes(texture, radii, cell):
    frame = texture()
    rows, columns = 60 // cell, 50 // cell
    ours = Lbp(radii=radii, cell=cell, root=False).describe(frame, None).reshape(rows, columns, len(radii), 59)
    for scale, radius in enumerate(radii):
        codes = local_binary_pattern(np.pad(frame, 8, "edge"), 8, radius)[8:, 8:][: rows * cell, : columns * cell]
        theirs = np.eye(59)[BIN[codes.astype(int)]].reshape(rows, cell, columns, cell, 59).mean(axis=(1, 3))
        # scikit-image's rounding decides exact ties either way.
        assert np.abs(ours[:, :, scale] - theirs).sum(axis=-1).mean() / 2 < 0.004


@given(st.integers(0, 255), st.integers(1, 32))
def test_a_flat_frame_has_one_pattern(level, radius):
    shares = Lbp(radii=(radius,)).describe(np.full((10, 20), level, np.uint8), None)
    np.testing.assert_array_equal(shares, np.eye(59)[[57, 57]])


def test_brightness_changes_nothing_and_roots_have_unit_length(texture):
    frame = texture() // 2
    described = Lbp().describe(frame, None)
    np.testing.assert_array_equal(described, Lbp().describe(frame + 100, None))
    np.testing.assert_allclose(np.linalg.norm(described, axis=1), 1, atol=1e-6)


def test_a_patch_has_the_histograms_of_the_same_cells_of_the_grid(texture):
    frame, points = texture(), np.zeros((68, 2))
    points[INNER[5]] = 19.5, 29.5
    grid = Lbp(radii=(1, 3)).describe(frame, None).reshape(6, 5, -1)
    np.testing.assert_array_equal(Lbp("landmarks", radii=(1, 3)).describe(frame, points)[5], grid[2:4, 1:3].ravel())
