"""Rows of small images, as one picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pifr.arrays import Floats
from pifr.report.plots.picture import Picture

_GAP = 3  # in the images' pixels
_INCHES_PER_PIXEL = 0.0125


def sheet(
    name: str, title: str, data: str, rows: Sequence[tuple[str, Sequence[Floats | None]]], columns: Sequence[str]
) -> Picture:
    """Each row is a name and images with values from 0 to 1, or None for a gap."""
    height, width = next(image for image in rows[0][1] if image is not None).shape
    down, across = height + _GAP, width + _GAP
    pixels = np.ones((len(rows) * down, len(columns) * across))
    for row, (_, images) in enumerate(rows):
        for column, image in enumerate(images):
            if image is not None:
                pixels[row * down :, column * across :][:height, :width] = image

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(frame_on=False)
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=1, interpolation="none")
        axes.set_xticks(np.arange(len(columns)) * across + width / 2, columns)
        axes.set_yticks(np.arange(len(rows)) * down + height / 2, [label for label, _ in rows])
        axes.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)

    size = pixels.shape[1] * _INCHES_PER_PIXEL + 1.0, pixels.shape[0] * _INCHES_PER_PIXEL + 0.55
    return Picture(name, title, data, size, draw)


def degrees(angle: float) -> str:
    return f"{angle:.0f}°".replace("-", "\N{MINUS SIGN}")
