"""Equation 1 of the RF-SME paper."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pifr.arrays import Floats, Texts
from pifr.chain.step import Step
from pifr.methods.checks import trained_pose_index
from pifr.numerics.scatter import group_means


@dataclass
class PoseCentring(Step):
    """Subtract from each image the mean of the training images in its pose."""

    def fit(self, features: Floats, poses: Texts) -> Self:
        groups = group_means(features, poses)
        self.poses_ = groups.names
        self.means_ = groups.means.astype(np.float32)
        return self

    def transform(self, features: Floats, poses: Texts) -> Floats:
        return features - self.pose_means(poses)

    def pose_means(self, poses: Texts) -> Floats:
        """What `transform` subtracts. Added to a virtual frontal face, the frontal mean makes it a picture again."""
        return self.means_[trained_pose_index(poses, self.poses_, "pose-centring")]
