"""Fitting the 3D template to 2D points: the yaw, and all 68 points from a few or from a box."""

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
_CHECKED_AT_ONCE = 1024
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
    check_annotations([annotation], lambda _: name)


def check_annotations(annotations: Sequence[Annotation | None], name: Callable[[int], str]) -> None:
    """Refuse what no face can be made from. The error starts with the `name` of the annotation's place."""
    alike = defaultdict(list)
    for place, annotation in enumerate(annotations):
        for kind, values in vars(annotation).items() if annotation else ():
            if values is not None:
                alike[kind, values.shape].append((place, values))
    for (kind, _), group in alike.items():
        for start in range(0, len(group), _CHECKED_AT_ONCE):
            places, stack = zip(*group[start : start + _CHECKED_AT_ONCE], strict=True)
            for faulty, cause in _faults(kind, np.array(stack)):
                if faulty.any():
                    raise InputError(f"{name(places[faulty.argmax()])} {cause}")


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
