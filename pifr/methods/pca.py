"""PCA as a step."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt

from pifr.arrays import Floats
from pifr.methods.step import Step
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components


@dataclass
class Pca(Step):
    """Project on the leading `components`, or on fewer where the data's rank is lower.

    Each is divided by its standard deviation to the power `whiten`: 0 leaves it alone and 1 whitens fully.
    """

    components: PositiveInt = 200
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.0

    def fit(self, features: Floats) -> Self:
        mean, basis, variances = principal_components(features, self.components)
        projection = basis / variances ** (self.whiten / 2)
        self.projection_ = projection.astype(np.float32)
        self.offset_ = (mean @ projection).astype(np.float32)
        return self

    def transform(self, features: Floats) -> Floats:
        return product(features, self.projection_) - self.offset_
