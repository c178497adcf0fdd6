"""Sampled geodesic flow (Gopalan, Li and Chellappa 2011)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.errors import InputError
from pifr.methods.baselines.domains import DomainProjection, both_domains, flow_factor, in_source
from pifr.methods.scorers import Cosine
from pifr.numerics.linalg import eigh_descending, gram, product, with_fixed_signs
from pifr.numerics.scatter import group_means

# Of the total scatter; a weaker covariance with the labels is rounding noise.
_EXHAUSTED_BELOW = 1e-10


@dataclass
class Sgf(DomainProjection, Cosine):
    """Sampling the geodesic flow (SGF): adapts from the training images to the unlabelled probes.

    Projections on `subspaces` points of the geodesic from source to target, side by side, then PLS on the source.
    Each PLS score is divided by its standard deviation to the power `whiten`.
    """

    dimensions: PositiveInt = 100
    subspaces: Annotated[int, Field(ge=2)] = 10
    components: PositiveInt = 100
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.5

    def fit(
        self, features: Floats, subjects: Texts, poses: Texts | None = None, unlabelled: Floats | None = None
    ) -> Self:
        domains = both_domains(features, poses, unlabelled, "sgf")
        flow = domains.flow(self.dimensions)
        turns = np.outer(np.linspace(0, 1, self.subspaces), flow.angles)
        cosines, sines = np.cos(turns), np.sin(turns)
        # These coordinates have the inner products of the side-by-side projections, and PLS depends on nothing else.
        factor = flow_factor(flow, *np.mean([cosines**2, cosines * sines, sines**2], axis=1))
        source = product(domains.source, factor)
        source -= source.mean(axis=0)
        rotation = pls_rotation(source, subjects[in_source(features, poses)], self.components)
        self._keep_projection(domains, product(factor, rotation / (source @ rotation).std(axis=0) ** self.whiten))
        return self


def pls_rotation(centred: Floats, labels: Texts, count: int) -> Floats:
    """The map from rows to their first `count` scores in a PLS regression on indicators of the labels.

    This is NIPALS worked on X'X and X'Y Y'X, as in Dayal and MacGregor's kernel algorithm.
    """
    classes = group_means(centred, labels)
    sums = classes.means * classes.counts[:, None]
    # Only the inner products of its columns count, so it need have no more rows than columns.
    remaining = np.asarray(np.linalg.qr(sums, mode="r")) if len(sums) > sums.shape[1] else sums
    scatter = gram(centred)
    floor = _EXHAUSTED_BELOW * np.trace(scatter)
    deflation = np.eye(len(scatter))
    columns = []
    for _ in range(min(count, len(scatter))):
        values, vectors = eigh_descending(remaining @ remaining.T, 1)
        if values[0] <= floor:
            break
        weight = vectors[:, 0] @ remaining / np.sqrt(values[0])
        column = deflation @ weight
        loading = scatter @ column
        loading /= column @ loading
        deflation -= np.outer(column, loading)
        remaining = remaining - np.outer(remaining @ weight, loading)
        columns.append(column)
    if not columns:
        raise InputError("sgf needs frontal training images of two or more subjects that differ from each other")
    return with_fixed_signs(np.column_stack(columns))
