"""Generated features of the shape of SIFT at 15 points, with a slowly falling spectrum, as real ones have."""

import numpy as np

from pifr.chain.batch import Batch

BLOCKS, BLOCK_WIDTH = 15, 128
POSES = "-30", "0", "30"
_FACTORS = 600


def posed_features(people: int, lights: int, seed: int, width: int = BLOCKS * BLOCK_WIDTH) -> Batch:
    """Each pose shows the same identity factors through other loadings. Another `seed` gives other people."""
    world, rng = np.random.default_rng(0), np.random.default_rng([seed, people])
    shared, *own = world.standard_normal((1 + len(POSES), 1 + _FACTORS, width), np.float32)
    loadings = shared + 0.5 * np.stack(own)
    factors = rng.normal(size=(people, 1, _FACTORS)) + 0.5 * rng.normal(size=(len(POSES), people, lights, _FACTORS))
    factors = (factors.reshape(len(POSES), -1, _FACTORS) * np.arange(1, _FACTORS + 1) ** -0.5).astype(np.float32)
    features = (factors @ loadings[:, 1:] + loadings[:, :1] / 2).reshape(-1, width)
    features += 0.5 * rng.standard_normal(features.shape, np.float32)
    poses = np.repeat(POSES, people * lights)
    return Batch(
        features,
        blocks=width // BLOCK_WIDTH,
        subjects=np.tile(np.repeat(np.arange(people), lights), len(POSES)).astype(str),
        poses=poses,
        yaw=poses.astype(float) + rng.normal(scale=5, size=len(poses)),
    )


def unseen_images(count: int, seed: int, width: int = BLOCKS * BLOCK_WIDTH) -> Batch:
    """Of other people, in all poses."""
    return posed_features(-(-count // len(POSES)), 1, seed, width).take(np.arange(count))
