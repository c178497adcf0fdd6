"""The colours round given places, in a form that hardly changes with the light's strength or tint."""

import cv2
import numpy as np

from pifr.arrays import Floats, Pixels

_SIDE, _STEP = 8, 3.0  # samples across a place, and pixels between them
_DARK = 12  # added before the logarithm, so that noise in the shadows stays small
_GRID = np.stack(np.meshgrid(*[(np.arange(_SIDE) - (_SIDE - 1) / 2) * _STEP] * 2), axis=-1).reshape(-1, 2)
# Red against green, and yellow against blue. Each sums to 0, so that brightness cancels.
_OPPONENTS = np.array([[1, 0.5], [-1, 0.5], [0, -1]], np.float32)
MIRRORED_SAMPLES = np.arange(2 * _SIDE**2).reshape(_SIDE, _SIDE, 2)[:, ::-1].ravel()


def colours_at(frame: Pixels, places: Floats) -> Floats:
    """(places, 128): two log ratios of an RGB frame's channels, on a grid of 8 x 8 round each place. Grey gives 0."""
    smooth = cv2.GaussianBlur(frame, (0, 0), 0.4 * _STEP)
    spots = (places[:, None] + _GRID).astype(np.float32)
    samples = cv2.remap(smooth, spots[..., 0], spots[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(np.log(samples.astype(np.float32) + _DARK) @ _OPPONENTS).reshape(len(places), -1)


def without_tint(colours: Floats, skin: slice) -> Floats:
    """Less the median colour of the places that are mostly `skin`, which holds the light's tint."""
    pairs = colours.reshape(len(colours), -1, 2)
    return np.asarray(pairs - np.median(pairs[skin].reshape(-1, 2), axis=0)).reshape(colours.shape)
