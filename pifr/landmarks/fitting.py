"""Fitting the 3D template to 2D points: the yaw, and all 68 points from a few or from a box."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pifr.arrays import Bools, Floats
from pifr.datasets.dataset import Annotation
from pifr.errors import InputError
from pifr.landmarks.faces import Face, Origin
from pifr.landmarks.schemes import SCHEMES, Scheme
from pifr.numerics.face_template import SHAPE, Complex, as_complex, as_points, projection, similarity

MAX_COORDINATE = 30_000
_BLOCK_FACES = 128
_PITCHES = np.arange(-40, 41, 4)
# A long nose looks like a nod, so a nod of 40 degrees must explain 1% of the points' spread to be believed.
_PITCH_COST = 0.01 / 40**2
_FALLBACK_SHARE = 0.5  # of the image's shorter side


class Fit(NamedTuple):
    misfit: float  # the share of the points' variance that is left over
    yaw: float
    points: Floats


def fit_template(points: Floats) -> Fit:
    """The view of the template that best explains the points, bent to pass through them."""
    misfits, yaws, fitted = _fit_many(points[None])
    return Fit(float(misfits[0]), float(yaws[0]), fitted[0])


def faces_from_annotations(annotations: Sequence[Annotation | None]) -> dict[int, Face]:
    """The face of each annotation, by its place."""
    boxes = {place: mark.box for place, mark in enumerate(annotations) if mark and mark.box is not None}
    faces = {}
    for places, points in _stacks(annotations, "points"):
        _, yaws, fitted = _fit_many(points)
        whole = points.shape[1] == 68
        points = points if whole else fitted
        for place, own, square, yaw in zip(places, points, square_around(points), yaws.tolist(), strict=True):
            faces[place] = Face(own, boxes.pop(place, square), yaw, "annotated" if whole else "fitted")
    return faces | {place: _face_in_box(box, "box") for place, box in boxes.items()}


def fallback_face(width: int, height: int) -> Face:
    middle, half = np.array([width, height]) / 2, min(width, height) * _FALLBACK_SHARE / 2
    return _face_in_box(np.concatenate([middle - half, middle + half]), "fallback")


def check_annotations(annotations: Sequence[Annotation | None], name: Callable[[int], str]) -> None:
    """Refuse what no face can be made from. The error starts with the `name` of the annotation's place."""
    for kind in ("points", "box"):
        for places, stack in _stacks(annotations, kind):
            for faulty, cause in _faults(kind, stack):
                if faulty.any():
                    raise InputError(f"{name(places[faulty.argmax()])} {cause}")


def _stacks(annotations: Sequence[Annotation | None], kind: str) -> Iterator[tuple[list[int], Floats]]:
    """The places and the stacked `points` or `box` of annotations, a block of one shape at a time."""
    alike = defaultdict(list)
    for place, annotation in enumerate(annotations):
        if (values := getattr(annotation, kind, None)) is not None:
            alike[values.shape].append(place)
    for group in alike.values():
        for start in range(0, len(group), _BLOCK_FACES):
            places = group[start : start + _BLOCK_FACES]
            yield places, np.array([getattr(annotations[place], kind) for place in places])


def _faults(kind: str, stack: Floats) -> Iterator[tuple[Bools | np.bool_, str]]:
    """Which of many sets of points, or boxes, have each fault. A test may assume that the earlier ones passed."""
    shape = stack.shape[1:]
    if kind == "points":
        known = len(shape) == 2 and shape[0] in SCHEMES and shape[1] == 2
        yield np.array([not known]), f"has points of shape {shape}; pifr knows {', '.join(map(str, SCHEMES))} x, y"
    values = stack.reshape(len(stack), -1)
    yield np.isnan(values).any(axis=1), "has a coordinate that is missing, while the others are given"
    yield (np.abs(values) > MAX_COORDINATE).any(axis=1), f"has a coordinate beyond {MAX_COORDINATE:,}"
    if kind == "points":
        spreads = (np.ptp(stack[:, SCHEMES[shape[0]][0].used, axis], axis=1) for axis in (0, 1))
        cause = "has all its points in one spot; they must be in pixels, not fractions of the image"
        yield np.maximum(*spreads) < 1.5, cause
    else:
        faulty = (stack[:, 2:] - stack[:, :2] < 1).any(axis=1) if shape == (4,) else np.array([True])
        yield faulty, f"has the box {stack[faulty.argmax()].tolist()}, which is not left, top, right, bottom in pixels"


def _fit_many(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The fields of `Fit` for (faces, points, 2), each from the scheme that fits it best."""
    fits = [_fit(as_complex(points), scheme) for scheme in SCHEMES[points.shape[1]]]
    best = np.argmin([misfits for misfits, _, _ in fits], axis=0), np.arange(len(points))
    misfits, yaws, fitted = (np.array(field)[best] for field in zip(*fits, strict=True))
    return misfits, yaws, fitted


def _fit(points: Complex, scheme: Scheme) -> tuple[Floats, Floats, Floats]:
    yaws, views, model, gains = _views(scheme)
    marks = np.ascontiguousarray(points[:, scheme.used])
    centred = marks - marks.mean(axis=1, keepdims=True)
    # Each view is linear in the model, so the share that it can explain is a quadratic form in three sums.
    sums = np.vecdot(centred[:, None], model.T) / np.sqrt(np.vecdot(centred, centred).real)[:, None]
    terms = np.column_stack([_products(sums), np.ones(len(points))])
    best = np.argmax(terms @ gains, axis=1)
    misfits = 1 - np.vecdot(terms[:, :-1], gains.T[best, :-1])
    view = SHAPE @ as_points(views[best])
    factor, shift = similarity(as_complex(scheme.weights @ view), marks)
    placed = as_points(factor[:, None] * as_complex(view) + shift[:, None])
    return misfits, yaws[best], placed + scheme.spreading @ (as_points(marks) - scheme.weights @ placed)


def _products(triples: Complex) -> Floats:
    """Nine numbers for each row, such that |a . b|^2 is the dot product of those of a and of b's conjugate."""
    mixed = np.sqrt(2) * triples * triples[:, [1, 2, 0]].conj()
    return np.column_stack([triples.real**2 + triples.imag**2, mixed.real, mixed.imag])


@cache
def _views(scheme: Scheme) -> tuple[Floats, Complex, Floats, Floats]:
    """A grid of poses: yaws, projections, the centred model, and (10, views) weights of `_products` and a prior."""
    yaws, pitches = (grid.ravel() for grid in np.meshgrid(np.arange(scheme.yaws[0], scheme.yaws[1] + 1.0), _PITCHES))
    views = projection(yaws, pitches)
    model = scheme.weights @ SHAPE
    model -= model.mean(axis=0)
    spreads = np.vecdot(views, views @ (model.T @ model)).real
    return yaws, views, model, np.vstack([_products(views.conj()).T / spreads, -_PITCH_COST * pitches**2])


def _face_in_box(box: Floats, origin: Origin) -> Face:
    left, top, right, bottom = box.tolist()
    centred, side = _frontal_template()
    scale = math.sqrt((right - left) * (bottom - top)) / side
    return Face(centred * scale + ((left + right) / 2, (top + bottom) / 2), box, 0.0, origin)


@cache
def _frontal_template() -> tuple[Floats, float]:
    """The points from the middle of the square around them, and that square's side."""
    around = square_around(SHAPE[:, :2])
    return SHAPE[:, :2] - (around[:2] + around[2:]) / 2, around[2] - around[0]


def square_around(points: Floats) -> Floats:
    by_axis = np.ascontiguousarray(np.swapaxes(points, -1, -2))  # NumPy reduces the last axis far more quickly
    low, high = by_axis.min(axis=-1), by_axis.max(axis=-1)
    middle, half = (low + high) / 2, (high - low).max(axis=-1, keepdims=True) / 2
    return np.concatenate([middle - half, middle + half], axis=-1)
