"""The source and target domains of K-SVD, SGF, GFK and dictionary interpolation."""

from typing import NamedTuple

import numpy as np

from pifr.arrays import Bools, Floats, Texts
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.numerics.grassmann import Geodesic, geodesic
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components
from pifr.poses import is_frontal


class Domains(NamedTuple):
    source: Floats
    target: Floats

    def flow(self, dimensions: int) -> Geodesic:
        """The geodesic from the source's principal subspace to the target's."""
        first, second = (principal_components(rows, dimensions).basis for rows in self)
        # Beyond half the width, the subspaces are bound to intersect.
        count = min(first.shape[1], second.shape[1], max(1, len(first) // 2))
        return geodesic(first[:, :count], second[:, :count])


class DomainProjection(Step):
    """Centres gallery images on the source and probes on the target, and multiplies both by one matrix."""

    def _keep_projection(self, domains: Domains, projection: Floats) -> None:
        self.projection_ = projection.astype(np.float32)
        self.offsets_ = np.array([rows.mean(axis=0, dtype=np.float64) @ projection for rows in domains], np.float32)

    def transform(self, features: Floats, role: str) -> Floats:
        return product(features, self.projection_) - self.offsets_[int(role == "probe")]


def in_source(features: Floats, poses: Texts | None) -> Bools:
    """The frontal training images, or all of them where there are no poses."""
    return np.ones(len(features), bool) if poses is None else is_frontal(poses)


def source_domain(features: Floats, poses: Texts | None, method: str) -> Floats:
    source = features[in_source(features, poses)]
    if np.all(source == source[0]):
        raise InputError(f"{method} needs two different training images in the frontal pose")
    return source


def both_domains(features: Floats, poses: Texts | None, unlabelled: Floats | None, method: str) -> Domains:
    """The target is the unlabelled probes or, without any, the training images outside the source."""
    target = features[~in_source(features, poses)] if unlabelled is None else unlabelled
    if np.all(target == target[:1]):
        kind = "training images that are not frontal" if unlabelled is None else "unlabelled probe images"
        raise InputError(f"{method} needs two different {kind} as its target domain")
    return Domains(source_domain(features, poses, method), target)


def flow_factor(flow: Geodesic, cos_cos: Floats, cos_sin: Floats, sin_sin: Floats) -> Floats:
    """The (width, 2 x dimensions) F for which F F' is the mean projector over a set of times on the geodesic.

    The arguments are the means over those times of the products of cos(time x angle) and sin(time x angle). Each
    principal angle turns in a plane of its own, so F is a Cholesky factor of one 2 x 2 matrix for each.
    """
    along = np.sqrt(cos_cos)
    across = cos_sin / along
    rest = np.sqrt(np.maximum(sin_sin - across**2, 0))
    return np.hstack([flow.start * along + flow.direction * across, flow.direction * rest])
