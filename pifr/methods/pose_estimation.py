"""Steps that tell later ones the pose of a test image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.errors import InputError
from pifr.methods.step import Step
from pifr.numerics.linalg import product, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import class_scatters, group_means
from pifr.poses import canonical_pose


@dataclass
class PoseClassifier(Step):
    """Pose from appearance: LDA on the leading principal `components`, with all poses equally likely.

    `ridge` times the mean within-pose variance is added to each direction's.
    """

    components: PositiveInt = 200
    ridge: PositiveFloat = 0.1

    def fit(self, features: Floats, poses: Texts) -> Self:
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
        return self.poses_[np.argmax(product(features - self.mean_, self.weights_) + self.biases_, axis=1)]


@dataclass
class YawBins(Step):
    """Pose from the landmarks' yaw, cut into `bins` that hold equally many training images.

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
