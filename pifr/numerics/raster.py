"""Drawing a surface that is given as a grid of 3D points, with hidden parts removed."""

import math

import numpy as np

from pifr.arrays import Floats
from pifr.numerics.compiled import kernel

OFF_SURFACE = -8.0  # far enough outside any grid that interpolation reads only the border value


def rasterise(surface: Floats, size: tuple[int, int]) -> Floats:
    """For each pixel of an image of `size` (width, height), the grid position (column, row) that it sees.

    `surface` is (rows, columns, 3): x and y in pixels, and z toward the viewer. A cell faces the viewer where its
    columns run to the right and its rows down; other cells are not drawn. The result is float32 (height, width, 2), as
    `cv2.remap` takes it, and holds OFF_SURFACE where a pixel sees nothing.
    """
    width, height = size
    seen = np.full((height, width, 2), OFF_SURFACE, np.float32)
    _draw_cells(np.ascontiguousarray(surface, np.float32), np.full((height, width), -np.inf), seen)
    return seen


@kernel(error_model="numpy")
def _draw_cells(surface: Floats, nearest: Floats, seen: Floats) -> None:
    right, bottom = nearest.shape[1] - 1.0, nearest.shape[0] - 1.0
    slack = 1e-4  # keeps rounding from opening cracks along shared edges
    for row in range(surface.shape[0] - 1):
        for column in range(surface.shape[1] - 1):
            # A cell is two triangles, each spanned from one end of the diagonal by a step across and a step down.
            for corner in range(2):
                r, c, step = row + corner, column + corner, 1 - 2 * corner
                x, y, z = surface[r, c, 0], surface[r, c, 1], surface[r, c, 2]
                across_x, across_y = surface[r, c + step, 0] - x, surface[r, c + step, 1] - y
                down_x, down_y = surface[r + step, c, 0] - x, surface[r + step, c, 1] - y
                area = across_x * down_y - across_y * down_x
                if not area > 0:
                    continue
                first_x = math.ceil(max(x + min(min(across_x, down_x), 0.0) - slack, 0.0))
                last_x = math.floor(min(x + max(max(across_x, down_x), 0.0) + slack, right))
                first_y = math.ceil(max(y + min(min(across_y, down_y), 0.0) - slack, 0.0))
                last_y = math.floor(min(y + max(max(across_y, down_y), 0.0) + slack, bottom))
                for pixel_y in range(first_y, last_y + 1):
                    for pixel_x in range(first_x, last_x + 1):
                        across = ((pixel_x - x) * down_y - (pixel_y - y) * down_x) / area
                        down = ((pixel_y - y) * across_x - (pixel_x - x) * across_y) / area
                        depth = z + across * (surface[r, c + step, 2] - z) + down * (surface[r + step, c, 2] - z)
                        inside = across >= -slack and down >= -slack and across + down <= 1 + slack
                        if inside and depth > nearest[pixel_y, pixel_x]:
                            nearest[pixel_y, pixel_x] = depth
                            seen[pixel_y, pixel_x, 0] = c + step * across
                            seen[pixel_y, pixel_x, 1] = r + step * down
