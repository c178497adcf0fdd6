"""The geodesic flow kernel (Gong, Shi, Sha and Grauman 2012)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.domains import DomainProjection, both_domains, flow_factor
from pifr.methods.scorers import Cosine


@dataclass
class Gfk(DomainProjection, Cosine):
    """The geodesic flow kernel (GFK): adapts from the training images to the unlabelled probes.

    Inner products after `transform` are x' G y, where G integrates the projector from source to target subspace.
    """

    dimensions: PositiveInt = 100

    def fit(self, features: Floats, poses: Texts | None = None, unlabelled: Floats | None = None) -> Self:
        domains = both_domains(features, poses, unlabelled, "gfk")
        flow = domains.flow(self.dimensions)
        # NumPy's sinc(x) is sin(pi x) / (pi x), which also covers an angle of zero.
        mean_cos_double = np.sinc(2 * flow.angles / np.pi)
        cos_sin = np.sin(flow.angles) * np.sinc(flow.angles / np.pi) / 2
        self._keep_projection(domains, flow_factor(flow, (1 + mean_cos_double) / 2, cos_sin, (1 - mean_cos_double) / 2))
        return self
