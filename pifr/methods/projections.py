"""What is left of a linear method after training: one affine map, or one for each pose."""

from collections.abc import Sequence

import numpy as np

from pifr.arrays import Floats, Texts
from pifr.chain.step import Step
from pifr.methods.checks import trained_pose_index
from pifr.numerics.linalg import product


class Projection(Step):
    """Subtracts a mean and multiplies by a matrix."""

    def _keep_projection(self, mean: Floats, projection: Floats) -> None:
        self.projection_ = projection.astype(np.float32)
        self.offset_ = (mean @ projection).astype(np.float32)

    def transform(self, features: Floats) -> Floats:
        return product(features, self.projection_) - self.offset_


class PoseProjections(Step):
    """Subtracts the mean of an image's pose and multiplies by that pose's matrix."""

    name = "this method"

    def _keep_projections(self, poses: Texts, means: Sequence[Floats], projections: Sequence[Floats]) -> None:
        self.poses_ = poses
        self.projections_ = np.array(projections, dtype=np.float32)
        self.offsets_ = np.array([m @ p for m, p in zip(means, projections, strict=True)], dtype=np.float32)

    def transform(self, features: Floats, poses: Texts) -> Floats:
        index = trained_pose_index(poses, self.poses_, self.name)
        projected = np.empty((len(features), self.projections_.shape[2]), np.float32)
        for pose in np.unique(index):
            projected[index == pose] = product(features[index == pose], self.projections_[pose]) - self.offsets_[pose]
        return projected
