"""Labelled training data split into the gallery's domain and the probes', as MDS, GMA, SCDL and CFDL see it."""

from typing import NamedTuple, Self

import numpy as np

from pifr.arrays import Floats, Ints, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_repeated_subjects, require_several_poses
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components
from pifr.poses import frontal_pose, is_frontal


class Domain(NamedTuple):
    rows: Floats  # (n, components)
    subjects: Ints  # (n,): numbered from 0 with no gap, and rising


class CoupledDomains(NamedTuple):
    """Frontal images and the others, in common principal coordinates. Only subjects that are seen in both remain."""

    mean: Floats  # (width,)
    basis: Floats  # (width, components)
    gallery: Domain
    probe: Domain

    @classmethod
    def of(cls, features: Floats, subjects: Texts, poses: Texts, components: int, method: str) -> Self:
        require_repeated_subjects(subjects, method)
        require_several_poses(poses, method)
        frontal = is_frontal(poses)
        shared = np.intersect1d(subjects[frontal], subjects[~frontal])
        if len(shared) < 2:
            raise InputError(
                f"{method} needs two or more training subjects that are each seen in the pose "
                f"{frontal_pose(poses)!r} and in another"
            )
        mean, basis, _ = principal_components(features, components)
        reduced = product(features - mean, basis)
        domains = []
        for side in (frontal, ~frontal):
            rows = np.flatnonzero(side & np.isin(subjects, shared))
            rows = rows[np.argsort(subjects[rows], kind="stable")]
            if np.all(features[rows] == features[rows[0]]):
                raise InputError(
                    f"{method} needs two different training images in the frontal pose, and two outside it"
                )
            domains.append(Domain(reduced[rows], np.searchsorted(shared, subjects[rows])))
        return cls(mean, basis, *domains)

    def pairs(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Gallery and probe rows of one subject, side by side: every probe, with a partner drawn at random."""
        counts = np.bincount(self.gallery.subjects)
        firsts = np.cumsum(counts) - counts
        partners = firsts[self.probe.subjects] + rng.integers(counts[self.probe.subjects])
        return self.gallery.rows[partners], self.probe.rows
