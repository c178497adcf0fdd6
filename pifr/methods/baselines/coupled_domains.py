"""Labelled training data as a gallery's domain and a probes' domain, which MDS, GMA, SCDL and CFDL relate."""

from typing import NamedTuple, Self

import numpy as np

from pifr.arrays import Floats, Ints, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_repeated_subjects, require_several_poses
from pifr.numerics.linalg import product
from pifr.numerics.pca import Components, principal_components
from pifr.poses import frontal_pose, is_frontal


class Domain(NamedTuple):
    rows: Floats  # (n, components)
    subjects: Ints  # (n,): numbered from 0, and rising


class CoupledDomains(NamedTuple):
    """In common principal coordinates. A subject with no frontal image counts for those alone.

    The gallery's domain is the frontal images. The probes' is all images, since one transformation serves every probe
    pose, those close to frontal included.
    """

    components: Components
    gallery: Domain
    probe: Domain

    @classmethod
    def of(cls, features: Floats, subjects: Texts, poses: Texts, count: int, method: str) -> Self:
        require_repeated_subjects(subjects, method)
        require_several_poses(poses, method)
        frontal = is_frontal(poses)
        if len(np.intersect1d(subjects[frontal], subjects[~frontal])) < 2:
            raise InputError(
                f"{method} needs two or more training subjects that are each seen in the pose "
                f"{frontal_pose(poses)!r} and in another"
            )
        if np.all(features[frontal] == features[frontal.argmax()]):
            raise InputError(f"{method} needs two different training images in the pose {frontal_pose(poses)!r}")
        components = principal_components(features, count)
        rows = np.flatnonzero(np.isin(subjects, subjects[frontal]))
        rows = rows[np.argsort(subjects[rows], kind="stable")]
        reduced = product(features[rows] - components.mean, components.basis)
        labels = np.unique(subjects[rows], return_inverse=True)[1]
        return cls(components, Domain(reduced[frontal[rows]], labels[frontal[rows]]), Domain(reduced, labels))

    def pairs(self, rng: np.random.Generator) -> Floats:
        """(2, probes, components): for each probe, a gallery row of its subject drawn at random; then the probes."""
        counts = np.bincount(self.gallery.subjects)
        firsts = np.cumsum(counts) - counts
        partners = firsts[self.probe.subjects] + rng.integers(counts[self.probe.subjects])
        return np.stack([self.gallery.rows[partners], self.probe.rows])
