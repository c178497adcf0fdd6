import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pifr.numerics.raster import OFF_SURFACE, rasterise


def sheet(columns, rows):
    """Each grid point's (column, row)."""
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).astype(float)


def flat(plane):
    return np.dstack([plane, np.zeros(plane.shape[:2])])


@given(angle=st.floats(-3.2, 3.2), scale=st.floats(0.5, 9), x=st.floats(-10, 40), y=st.floats(-10, 30))
def test_a_flat_sheet_inverts_its_own_map_without_cracks(angle, scale, x, y):
    matrix = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    seen = rasterise(flat(sheet(7, 5) @ matrix.T + (x, y)), (32, 24))
    expected = (sheet(32, 24) - (x, y)) @ np.linalg.inv(matrix).T
    depth_inside = np.minimum(expected, (6, 4) - expected).min(axis=-1)
    np.testing.assert_allclose(seen[depth_inside > 0.001], expected[depth_inside > 0.001], atol=1e-3)
    assert (seen[depth_inside < -0.001] == OFF_SURFACE).all()


def test_the_nearer_layer_of_a_fold_hides_the_other():
    for depths, column in [((0, 0, 5, 5), 2.5), ((5, 5, 0, 0), 0.5)]:
        fold = np.array([[(x, y, z) for x, z in zip((0, 8, 0, 8), depths, strict=True)] for y in (0, 8)], float)
        np.testing.assert_allclose(rasterise(fold, (9, 9))[2, 4], (column, 0.25))


def test_cells_that_face_away_are_not_drawn():
    assert (rasterise(flat(sheet(4, 4)[:, ::-1] * 3), (10, 10)) == OFF_SURFACE).all()


def test_points_that_are_not_finite_or_far_away_spoil_only_their_own_cells():
    for value in (np.nan, np.inf, -np.inf, 1e30, -1e30):
        surface = flat(sheet(5, 5) * 2)
        surface[0, 0, :2] = value
        np.testing.assert_allclose(rasterise(surface, (9, 9))[4:, 4:], sheet(9, 9)[4:, 4:] / 2)
