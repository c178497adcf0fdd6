"""How much light each part of a head reflects: a grey texture over the grid of `anatomy`."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from pifr.arrays import Array, Floats
from pifr.datasets.synthetic import anatomy
from pifr.datasets.synthetic.anatomy import EYE_X, MOUTH_Y, smooth_step, spot

DENSITY = 2  # texture cells per grid cell, each way

# Shadings of the skin: x, y, radius in x, radius in y, mean depth, standard deviation between people
_SHADINGS = [
    (2.9, -0.2, 1.9, 1.1, 0.16, 0.07), (3.0, 1.1, 1.4, 0.35, 0.05, 0.07), (EYE_X, -0.95, 1.4, 0.2, 0.1, 0.08),
    (2.3, 5.2, 0.35, 1.1, 0.07, 0.07), (0.85, 4.45, 0.45, 0.25, 0.8, 0.15), (0.0, 8.6, 1.4, 0.35, 0.1, 0.07),
    (4.4, 3.6, 1.6, 1.6, 0.0, 0.06), (0.0, -3.8, 3.5, 0.25, 0.02, 0.05), (0.0, 2.8, 1.0, 1.5, 0.0, 0.05),
    (0.0, 5.6, 2.2, 0.5, 0.05, 0.12), (0.0, 10.0, 2.2, 1.4, 0.03, 0.09), (5.0, 7.5, 1.8, 2.4, 0.03, 0.07),
]  # fmt: skip
_BLOTCHES = [((14, 9), 0.035), ((40, 22), 0.03)]  # (rows, columns) of a random field, and its strength
_SITTING_BLOTCHES = ((20, 20), 0.04)


class _Map(NamedTuple):
    """Where things lie on the average head, for each texture cell."""

    x: Floats
    y: Floats
    shadings: Floats
    shadow: Floats
    above_hairline: Floats
    shirt: Floats


def person_albedo(rng: np.random.Generator) -> Floats:
    """One person's skin, brows, eyes and lips."""
    x, y, shadings, shadow, *_ = _texture_map()
    mean, spread = np.array(_SHADINGS)[:, 4:].T
    darkness = shadow + np.tensordot(np.asarray(rng.normal(mean, spread), np.float32), shadings, 1)
    for shape, strength in _BLOTCHES:
        half = rng.standard_normal(shape, np.float32)
        darkness += strength * _stretched(np.hstack([half, half[:, ::-1]]))
    albedo = rng.uniform(0.5, 0.72) * np.exp(-darkness)

    def paint(inside: Floats, softness: float, tone: Floats | float) -> None:
        albedo[...] += smooth_step(inside, softness) * (tone - albedo)

    brow = np.hypot((x - 3.3) / 2.3, (y + 2.2 - 0.13 * (x - 3.2) ** 2) / rng.uniform(0.28, 0.5))
    paint(1 - brow, 0.6, albedo * rng.uniform(0.25, 0.6))
    lips = np.hypot(x / 2.5, (y - MOUTH_Y - 0.1) / (0.95 - 0.04 * np.minimum(x, 3) ** 2))
    paint(1 - lips, 0.25, albedo * rng.uniform(0.62, 0.82))
    paint(1 - np.hypot(x / 2.55, (y - MOUTH_Y) / 0.16), 0.6, 0.14)
    eye = np.hypot((x - EYE_X) / 1.35, y / 0.48)
    paint(1 - np.hypot((x - EYE_X) / 1.5, (y + 0.12) / 0.58), 0.3, 0.16)
    paint(1 - eye, 0.3, 0.72)
    paint(np.minimum(1 - eye, 1 - np.hypot(x - EYE_X, y + 0.05) / 0.62), 0.3, rng.uniform(0.06, 0.25))
    return albedo


def sitting_albedo(albedo: Floats, hairline: float, hair_tone: float, rng: np.random.Generator) -> Floats:
    """A person's albedo on one day: with a changed complexion, that day's hair, and a shirt."""
    texture_map = _texture_map()
    shape, strength = _SITTING_BLOTCHES
    albedo = albedo * (1 + strength * _stretched(rng.standard_normal(shape, np.float32)))
    strands = _stretched(rng.standard_normal((6, 60), np.float32))
    hair = np.clip(texture_map.above_hairline + (hairline + rng.normal(0, 0.5)) + 0.25 * strands, 0, 1)
    albedo += hair * (hair_tone * rng.uniform(0.8, 1.25) * (1 + 0.15 * strands) - albedo)
    return albedo + texture_map.shirt * (rng.uniform(0.1, 0.8) - albedo)


def _stretched(field: Floats) -> Array:
    return cv2.resize(field, _texture_map().x.shape[::-1], interpolation=cv2.INTER_CUBIC)


@cache
def _texture_map() -> _Map:
    angle, y = anatomy.grid(DENSITY)
    columns, rows = np.meshgrid(*(np.arange(values.size, dtype=np.float32) / DENSITY for values in (angle, y)))
    x = np.abs(cv2.remap(anatomy.average_surface()[..., 0], columns, rows, cv2.INTER_LINEAR))
    x += 20 * (1 - anatomy.frontness(angle * 1.1))  # takes the back of the head out of every feature's reach
    ear, neck = anatomy.ear(angle, y), anatomy.below_jaw(angle, y)
    shadow = 1.2 * ear * (1 - ear) + 0.7 * spot(angle, y, 95, 2.0, 4, 1.0) + 0.35 * neck * np.exp(-((y - 12) ** 2) / 16)
    hairline = np.interp(np.abs(angle), (0, 35, 55, 72, 82, 108, 125, 180), (-6.3, -6, -4, -0.5, -1, -1, 5, 7.5))
    shirt = smooth_step(y - 15.3 - np.cos(np.radians(angle)), 0.3)
    shadings = np.array([spot(x, y, *shading[:4]) for shading in _SHADINGS])
    return _Map(*(part.astype(np.float32) for part in (x, y, shadings, shadow, hairline - y - 4 * ear, shirt)))
