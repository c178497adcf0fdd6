"""Steps that tell later ones the pose of a test image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.numerics.linalg import product, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import class_scatters, group_means
from pifr.poses import canonical_pose

_CELLS_ACROSS = 5
_LEAST_IMAGE_SIDE = 20


@dataclass
class PoseClassifier(Step):
    """Estimates each test image's pose by LDA on its features.

    It uses the leading principal `components`, and takes all poses to be equally likely.
    `ridge` times the mean within-pose variance is added to each direction's. Rows that are a frame's grey pixels are
    read through coarse gradient histograms, which tell a pose far better than the pixels do.
    """

    components: PositiveInt = 200
    ridge: PositiveFloat = 0.1

    def fit(self, features: Floats, poses: Texts, blocks: int = 1, frame_size: tuple[int, int] | None = None) -> Self:
        width, height = frame_size or (0, 0)
        are_pixels = blocks == 1 and features.shape[1] == width * height and features.min() >= 0 and features.max() <= 1
        self.image_width_ = width if are_pixels and min(width, height) >= _LEAST_IMAGE_SIDE else 0
        features = self._appearance(features)
        mean, basis, _ = principal_components(features, self.components)
        scores = product(features, basis.astype(features.dtype)) - mean @ basis
        groups = group_means(scores, poses)
        within, between = class_scatters(scores, poses)
        # With one image a pose, the scatter within poses is rounding noise.
        spread = with_ridge(within if len(poses) > len(groups.names) else between, self.ridge)
        directions = np.linalg.solve(spread / len(poses), groups.means.T)
        self.poses_ = groups.names
        self.mean_ = mean.astype(np.float32)
        self.weights_ = (basis @ directions).astype(np.float32)
        self.biases_ = -np.einsum("pc,cp->p", groups.means, directions) / 2
        return self

    def predict_poses(self, features: Floats) -> Texts:
        return self.poses_[
            np.argmax(product(self._appearance(features) - self.mean_, self.weights_) + self.biases_, axis=1)
        ]

    def _appearance(self, features: Floats) -> Floats:
        if not self.image_width_:
            return features
        from pifr.numerics.gradients import gradient_histograms  # Numba is slow to import

        images = np.rint(features * 255).astype(np.uint8).reshape(len(features), -1, self.image_width_)
        return gradient_histograms(images, min(images.shape[1:]) // _CELLS_ACROSS).reshape(len(features), -1)


@dataclass
class YawBins(Step):
    """Takes each image's pose from the landmarks' yaw, in bins that hold equally many training images.

    A bin is named by its median yaw. An image without a yaw counts as having the median of all.
    """

    bins: PositiveInt = 5

    def fit(self, features: Floats, yaw: Floats) -> Self:
        known = np.sort(yaw[np.isfinite(yaw)].astype(np.float64).round(3))
        if not len(known):
            raise InputError("yaw-bins needs the yaw of some training images, and no face was found in any")
        edges = np.unique(known[np.arange(self.bins) * len(known) // self.bins])
        self.edges_ = edges[1:]
        self.median_ = float(np.median(known))
        members = np.split(known, np.searchsorted(known, self.edges_))
        self.poses_ = np.array([canonical_pose(f"{np.median(angles):.3f}") for angles in members])
        return self

    def predict_poses(self, features: Floats, yaw: Floats) -> Texts:
        yaw = np.where(np.isfinite(yaw), yaw.astype(np.float64).round(3), self.median_)
        return self.poses_[np.searchsorted(self.edges_, yaw, side="right")]
