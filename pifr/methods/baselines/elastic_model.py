"""3D generic elastic models (Prabhu, Heo and Savvides, 2011), on a generic depth model of our own."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.methods.baselines.generic_depth import INNER, LANDMARK_COUNT, OUTLINE, generic_face
from pifr.numerics.face_template import as_complex, as_points, similarity
from pifr.numerics.linalg import unit_rows
from pifr.numerics.raster import OFF_SURFACE, rasterise
from pifr.parallel import parallel_map, row_blocks

_VIEW_MILLIMETRES = 168
_VIEW_CENTRE = (0.5, 0.42)  # where the mean of the inner landmarks lies, as fractions of a view's side
_OUTLINE_YAW = 20  # degrees by which the outline's points have slid along the cheek, and no longer mark the jaw
_FACES_PER_BLOCK = 64


class _Models(NamedTuple):
    """Faces in 3D, each in the pixels of its own view, which is also its texture."""

    yaws: Floats
    landmarks: Floats
    surfaces: Floats
    views: Floats


@dataclass
class ElasticModel(Step):
    """A 3D generic elastic model (3DGEM): turns each gallery face to the probe's yaw, and correlates them.

    It learns nothing, and needs the grey pixels of an aligned frame.
    Faces are compared in square views of `side` pixels, at yaws that are multiples of `yaw_step` degrees. `shading`
    is the width in millimetres of a Gaussian local mean that is first taken out of both faces; 0 leaves it in.
    """

    side: Annotated[int, Field(ge=16, le=256)] = 64
    yaw_step: Annotated[float, Field(ge=1, le=45)] = 5.0
    shading: Annotated[float, Field(ge=0, le=100)] = 8.0

    def transform(self, features: Floats, points: Floats, frame_size: tuple[int, int]) -> Floats:
        """Rows of: the face's yaw, its landmarks in a view, and that view's pixels.

        The yaw is that at which the generic face fits the landmarks best, so that a rendering at it fits them too.
        """
        width, height = frame_size
        if features.shape[1] != width * height:
            raise InputError(
                f"elastic-model needs the grey pixels of a {width}x{height} frame, not {features.shape[1]} features"
            )
        steps = int(90 / self.yaw_step)
        yaws = self.yaw_step * np.arange(-steps, steps + 1)
        templates = as_complex(np.array([self._turned(generic_face().landmarks, yaw) for yaw in yaws]))
        marks = as_complex(points[:, :LANDMARK_COUNT])
        best = np.abs(_shapes(marks) @ _shapes(templates).conj().T).argmax(axis=1)
        factors, shifts = _similarity(marks, templates[best])

        rows = np.empty((len(features), 1 + 2 * LANDMARK_COUNT + self.side**2), np.float32)
        row_yaws, row_marks, views = self._unpack(rows)
        row_yaws[:] = yaws[best]
        row_marks[:] = as_points(factors[:, None] * marks + shifts[:, None])
        frames: Array = features.reshape(-1, height, width)
        warps = _matrices(factors, shifts)[:, :2, [0, 1, 3]]
        for view, frame, warp, scale in zip(views, frames, warps, np.abs(factors), strict=True):
            if 0 < scale < 1:  # shrinking without smoothing would alias
                frame = cv2.GaussianBlur(frame, (0, 0), min(0.5 * np.sqrt(scale**-2 - 1), width))
            view[:] = cv2.warpAffine(frame, warp, view.shape, borderMode=cv2.BORDER_REPLICATE)
        return rows

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        yaws, _, views = self._unpack(probes)
        scores = np.empty((len(probes), len(gallery)), np.float32)
        groups = [(yaw, rows, self._describe(views[rows], yaw)) for yaw, rows in _groups(yaws)]

        def score(columns: slice) -> None:
            models = self._models(gallery[columns])
            for yaw, rows, described in groups:
                scores[rows, columns] = described @ self._describe(self._rendered(models, yaw), yaw).T

        list(parallel_map(score, row_blocks(len(gallery), _FACES_PER_BLOCK)))
        return scores

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        yaws, _, views = self._unpack(second)
        scores = np.empty(len(first), np.float32)
        for yaw, rows in _groups(yaws):
            rendered = self._describe(self.render(first[rows], yaw), yaw)
            scores[rows] = np.einsum("ij,ij->i", rendered, self._describe(views[rows], yaw))
        return scores

    def render(self, rows: Floats, yaw: float) -> Floats:
        """(n, side, side): the faces of transformed rows, seen at `yaw`. NaN marks pixels that are off the face."""
        return self._rendered(self._models(rows), yaw)

    def _models(self, rows: Floats) -> _Models:
        """The generic face at each row's yaw, stretched in the image's plane to meet its landmarks."""
        face = generic_face()
        yaws, marks, views = self._unpack(rows)
        landmarks = np.empty((len(rows), *face.landmarks.shape))
        surfaces = np.empty((len(rows), *face.surface.shape), np.float32)
        for yaw, group in _groups(yaws):
            landmarks[group], surfaces[group] = self._turned(face.landmarks, yaw), self._turned(face.surface, yaw)
        moves = marks - landmarks[..., :2]
        moves[:, OUTLINE] *= np.maximum(1 - np.abs(yaws) / _OUTLINE_YAW, 0)[:, None, None]
        landmarks[..., :2] += moves
        surfaces[..., :2] += (face.elasticity.reshape(-1, LANDMARK_COUNT) @ moves).reshape(*surfaces.shape[:3], 2)
        return _Models(yaws, landmarks, surfaces, views)

    def _rendered(self, models: _Models, yaw: float) -> Floats:
        turns = _turns(yaw - models.yaws)
        template = as_complex(self._turned(generic_face().landmarks, yaw))
        placings = _matrices(*_similarity(as_complex(models.landmarks @ turns.mT), template))
        placings[..., :3] = placings[..., :3] @ turns
        rendered = np.empty(models.views.shape, np.float32)
        for image, placing, surface, view in zip(rendered, placings, models.surfaces, models.views, strict=True):
            placed: Array = cv2.transform(surface, placing)
            seen = rasterise(placed, view.shape)
            image[:] = _sample(view, _sample(surface[..., :2], seen))
            image[seen[..., 0] == OFF_SURFACE] = np.nan
        return rendered

    def _turned(self, points: Floats, yaw: float) -> Floats:
        """Points of the generic face at `yaw`, in a view's pixels."""
        centred = points - generic_face().landmarks[INNER].mean(axis=0)
        return self.side * (centred @ _turns(yaw).T / _VIEW_MILLIMETRES + (*_VIEW_CENTRE, 0))

    def _visible(self, yaw: float) -> Bools:
        """The pixels that the generic face covers at `yaw`, less a rim that may be background in a narrower face."""
        seen = rasterise(self._turned(generic_face().surface, yaw), (self.side, self.side))
        rim = 1 + 2 * round(self.side / 40)
        return cv2.erode((seen[..., 0] != OFF_SURFACE).astype(np.uint8), np.ones((rim, rim), np.uint8)) > 0

    def _describe(self, views: Floats, yaw: float) -> Floats:
        """Unit vectors whose inner product is the correlation over the visible face. A NaN pixel adds nothing."""
        visible = self._visible(yaw)
        known = (visible & ~np.isnan(views)).astype(np.float32)
        detail = _centred(np.nan_to_num(views), known)
        if self.shading:
            sigma = self.shading * self.side / _VIEW_MILLIMETRES
            for image, weights in zip(detail, known, strict=True):
                image -= cv2.GaussianBlur(image, (0, 0), sigma) / (cv2.GaussianBlur(weights, (0, 0), sigma) + 1e-6)
        return unit_rows(_centred(detail, known)[:, visible])

    def _unpack(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        yaws, marks, views = np.split(rows, [1, 1 + 2 * LANDMARK_COUNT], axis=1)
        return yaws[:, 0], marks.reshape(-1, LANDMARK_COUNT, 2), views.reshape(-1, self.side, self.side)


def _groups(yaws: Floats) -> list[tuple[float, Ints]]:
    return [(float(yaw), np.flatnonzero(yaws == yaw)) for yaw in np.unique(yaws)]


def _sample(values: Floats, places: Floats) -> Array:
    return cv2.remap(values, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _centred(images: Floats, known: Floats) -> Floats:
    totals = np.einsum("ijk,ijk->i", images, known, dtype=float)
    means = (totals / np.maximum(known.sum(axis=(1, 2)), 1)).astype(np.float32)
    return (images - means[:, None, None]) * known


def _turns(yaws: Floats | float) -> Floats:
    """(..., 3, 3) rotations that turn the nose to the right by `yaws` degrees."""
    return Rotation.from_euler("y", np.reshape(yaws, (-1, 1)), degrees=True).as_matrix().reshape(*np.shape(yaws), 3, 3)


def _shapes(marks: Array) -> Array:
    """The inner landmarks, centred and of unit length: the modulus of an inner product says how well two can fit."""
    centred = marks[:, INNER] - marks[:, INNER].mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)


def _similarity(marks: Array, targets: Array) -> tuple[Array, Array]:
    """The factor and shift that bring the inner landmarks nearest to their targets."""
    return similarity(marks[..., INNER], targets[..., INNER])


def _matrices(factors: Array, shifts: Array) -> Floats:
    """Similarities as (n, 3, 4) matrices that leave depth alone."""
    matrices = np.zeros((len(factors), 3, 4))
    matrices[:, :2, 0], matrices[:, :2, 1], matrices[:, :2, 3] = (
        as_points(factors),
        as_points(1j * factors),
        as_points(shifts),
    )
    matrices[:, 2, 2] = 1
    return matrices
