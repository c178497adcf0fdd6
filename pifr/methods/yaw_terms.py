"""Letting a linear method treat a profile differently from a frontal face."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats
from pifr.chain.step import Step
from pifr.methods.block_pca import require_variation
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components

_PROFILE_YAW = 75


@dataclass
class YawTerms(Step):
    """Append each row's leading `components`, times a factor that grows with the yaw to either side.

    The factor runs from -`weight` for a frontal face to +`weight` for a profile. A linear map of the longer rows is a
    map of the original rows that changes with the yaw.
    """

    components: PositiveInt = 500
    weight: PositiveFloat = 0.4

    def fit(self, features: Floats) -> Self:
        require_variation(features)
        found = principal_components(features, self.components)
        self.mean_, self.basis_ = found.mean.astype(np.float32), found.basis.astype(np.float32)
        return self

    def transform(self, features: Floats, yaw: Floats) -> Floats:
        factor = np.interp(np.abs(yaw), (0, _PROFILE_YAW), (-self.weight, self.weight)).astype(np.float32)
        return np.hstack([features, factor[:, None] * product(features - self.mean_, self.basis_)])
