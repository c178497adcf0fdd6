"""Made-up features for the comparison methods: each pose sees a subject's identity through a linear map of its own."""

import numpy as np

from pifr.chain.batch import Batch
from pifr.chain.chain import Chain


def posed_subjects(subjects=30, poses=("-30", "0", "30"), repeats=2, width=24, turn=1.0, noise=0.2, seed=0):
    """`turn` is how far the maps differ. They depend on `seed` alone, so the first subjects can train for the rest."""
    rng = np.random.default_rng(seed)
    maps = rng.normal(size=(6, width)) + turn * rng.normal(size=(len(poses), 6, width))
    shifts, lights = 3 * rng.normal(size=(len(poses), width)), 3 * rng.normal(size=(2, width))
    identities = rng.normal(size=(subjects, 6))
    subject, pose, _ = np.indices((subjects, len(poses), repeats)).reshape(3, -1)
    features = np.einsum("ni,nij->nj", identities[subject], maps[pose]) + shifts[pose]
    features += noise * (rng.normal(size=features.shape) + rng.normal(size=(len(subject), 2)) @ lights)
    return Batch(features.astype(np.float32), poses=np.array(poses)[pose], subjects=subject.astype(str))


def where(batch, mask):
    return batch.take(np.flatnonzero(mask))


def fitted_chain(name, train, **parameters):
    chain = Chain([{"step": name, **parameters}])
    chain.fit(train)
    return chain


def scores_of(chain, probes, gallery):
    return chain.compare(chain.describe(probes, "probe"), chain.describe(gallery, "gallery"))


def gram(rows):
    """Inner products, which compare two sets of rows up to a rotation."""
    return rows.astype(float) @ rows.T
