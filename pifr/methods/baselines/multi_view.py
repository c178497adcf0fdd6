"""Training data with each pose in its own principal coordinates, as MvDA, CLSDA and the eigen light-field see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pifr import memory
from pifr.arrays import Floats, Ints, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_several_poses, trained_pose_index
from pifr.numerics.linalg import product
from pifr.numerics.pca import Components, principal_components
from pifr.numerics.scatter import group_means
from pifr.parallel import parallel_map


@dataclass(frozen=True)
class Views:
    """A stacked vector holds the coordinates of every pose side by side. An image fills its own pose's block alone."""

    poses: Texts
    components: list[Components]  # of each pose
    counts: Ints  # (subjects, poses): the number of images
    fields: Floats  # (subjects, stacked width): a subject's mean in each pose, or zeros where it has no image

    @classmethod
    def of(cls, features: Floats, subjects: Texts, poses: Texts, count: int, method: str) -> Self:
        """Keep at most `count` components of each pose."""
        trained = require_several_poses(poses, method)
        names, subject_index = np.unique(subjects, return_inverse=True)
        pose_index = trained_pose_index(poses, trained, method)
        counts = np.zeros((len(names), len(trained)), np.intp)
        np.add.at(counts, (subject_index, pose_index), 1)
        if np.sum(np.count_nonzero(counts, axis=1) > 1) < 2:
            raise InputError(f"{method} needs two or more training subjects that are each seen in several poses")
        stacked = int(np.minimum(counts.sum(axis=0), min(count, features.shape[1])).sum())
        memory.require(
            8 * stacked * (5 * len(names) + features.shape[1]),
            f"{method} for {len(names):,} subjects in {len(trained):,} poses",
        )

        def reduce(pose: int) -> tuple[Components, Floats]:
            rows = features[pose_index == pose]
            if np.all(rows == rows[0]):
                raise InputError(
                    f"{method} needs training images of two subjects that differ in the pose {str(trained[pose])!r}"
                )
            components = principal_components(rows, count)
            seen = group_means(rows, subject_index[pose_index == pose])
            block = np.zeros((len(names), components.basis.shape[1]))
            block[seen.names] = product(seen.means - components.mean, components.basis)
            return components, block

        components, blocks = zip(*parallel_map(reduce, range(len(trained))), strict=True)
        return cls(trained, list(components), counts, np.hstack(blocks))

    @property
    def means(self) -> list[Floats]:
        return [components.mean for components in self.components]

    @property
    def widths(self) -> Ints:
        return np.array([components.basis.shape[1] for components in self.components])

    def scatters(self) -> tuple[Floats, Floats]:
        """The covariances of the stacked images: between subjects as `offsets' offsets`, and in total as a diagonal."""
        images = self.counts.sum()
        sums = self.fields * np.repeat(self.counts, self.widths, axis=1)
        variances = np.concatenate([components.variances for components in self.components])
        totals = variances * np.repeat(self.counts.sum(axis=0) - 1, self.widths)
        return sums / np.sqrt(self.counts.sum(axis=1) * images)[:, None], totals / images

    def split(self, stacked: Floats) -> list[Floats]:
        """Cut a (stacked width, k) matrix into each pose's rows."""
        return np.split(stacked, np.cumsum(self.widths)[:-1])

    def in_feature_space(self, maps: Sequence[Floats]) -> list[Floats]:
        """Turn maps from each pose's coordinates into maps from its centred features."""
        return [product(components.basis, block) for components, block in zip(self.components, maps, strict=True)]
