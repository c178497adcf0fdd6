"""Fitting the 3D template to 2D points: the yaw, and all 68 points from a few or from a box."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation
from pifr.errors import InputError
from pifr.landmarks.faces import Face, Origin
from pifr.landmarks.schemes import SCHEMES, Scheme
from pifr.numerics.face_template import SHAPE, Complex, as_complex, as_points, projection, similarity

MAX_COORDINATE = 30_000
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
    return min((_fit(as_complex(points), scheme) for scheme in SCHEMES[len(points)]), key=lambda fit: fit.misfit)


def face_from_annotation(annotation: Annotation) -> Face:
    points, box = annotation.points, annotation.box
    if points is None:
        assert box is not None
        return _face_in_box(box, "box")
    fit = fit_template(points)
    whole = len(points) == 68
    points = points if whole else fit.points
    return Face(points, _square_around(points) if box is None else box, fit.yaw, "annotated" if whole else "fitted")


def fallback_face(width: int, height: int) -> Face:
    middle, half = np.array([width, height]) / 2, min(width, height) * _FALLBACK_SHARE / 2
    return _face_in_box(np.concatenate([middle - half, middle + half]), "fallback")


def check_annotation(annotation: Annotation, name: str) -> None:
    """Refuse what no face can be made from. The error starts with `name`."""
    points, box = annotation.points, annotation.box
    if points is not None and (points.shape[1:] != (2,) or len(points) not in SCHEMES):
        raise InputError(f"{name} has points of shape {points.shape}; pifr knows {', '.join(map(str, SCHEMES))} x, y")
    if not all((np.abs(values) <= MAX_COORDINATE).all() for values in (points, box) if values is not None):
        raise InputError(f"{name} has a coordinate that is missing or beyond {MAX_COORDINATE:,}")
    if points is not None and np.ptp(points[SCHEMES[len(points)][0].used], axis=0).max() < 1.5:
        raise InputError(f"{name} has all its points in one spot; they must be in pixels, not fractions of the image")
    if box is not None and (box.shape != (4,) or (box[2:] - box[:2] < 1).any()):
        raise InputError(f"{name} has the box {box.tolist()}, which is not left, top, right, bottom in pixels")


def _fit(points: Complex, scheme: Scheme) -> Fit:
    yaws, views, model, spreads, costs = _views(scheme)
    marks = points[scheme.used]
    centred = marks - marks.mean()
    # Each view is linear in the model, so three sums give the best similarity's fit for every view at once.
    agreement = views @ (centred.conj() @ model)
    misfits = 1 - (agreement.real**2 + agreement.imag**2) / (spreads * np.vdot(centred, centred).real)
    best = np.argmin(misfits + costs)
    view = SHAPE @ views[best]
    factor, shift = similarity(scheme.weights @ view, marks)
    placed = factor * view + shift
    bent = placed + scheme.spreading @ (marks - scheme.weights @ placed)
    return Fit(float(misfits[best]), float(yaws[best]), as_points(bent))


@cache
def _views(scheme: Scheme) -> tuple[Floats, Complex, Floats, Floats, Floats]:
    """A grid of poses: yaws, projections, the centred model, and each view's sum of squares and prior cost."""
    yaws, pitches = (grid.ravel() for grid in np.meshgrid(np.arange(scheme.yaws[0], scheme.yaws[1] + 1.0), _PITCHES))
    views = projection(yaws, pitches)
    model = scheme.weights @ SHAPE
    model -= model.mean(axis=0)
    return yaws, views, model, np.vecdot(views, views @ (model.T @ model)).real, _PITCH_COST * pitches**2


def _face_in_box(box: Floats, origin: Origin) -> Face:
    frontal = SHAPE[:, :2]
    around = _square_around(frontal)
    scale = np.sqrt(np.prod(box[2:] - box[:2])) / (around[2] - around[0])
    return Face((frontal - (around[:2] + around[2:]) / 2) * scale + (box[:2] + box[2:]) / 2, box, 0.0, origin)


def _square_around(points: Floats) -> Floats:
    low, high = points.min(axis=0), points.max(axis=0)
    middle, half = (low + high) / 2, (high - low).max() / 2
    return np.concatenate([middle - half, middle + half])
