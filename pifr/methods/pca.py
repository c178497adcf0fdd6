"""PCA as a step."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, PositiveInt

from pifr.arrays import Floats
from pifr.methods.projections import Projection
from pifr.numerics.pca import principal_components


@dataclass
class Pca(Projection):
    """Principal component analysis (PCA), with optional whitening.

    Project on the leading `components`, or on fewer where the data's rank is lower.
    Each is divided by its standard deviation to the power `whiten`: 0 leaves it alone and 1 whitens fully.
    """

    components: PositiveInt = 200
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.0

    def fit(self, features: Floats) -> Self:
        mean, basis, variances = principal_components(features, self.components)
        self._keep_projection(mean, basis / variances ** (self.whiten / 2))
        return self
