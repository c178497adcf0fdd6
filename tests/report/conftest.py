import numpy as np
import pandas as pd
import pytest

from pifr import api


@pytest.fixture(scope="session")
def graded():
    """Make a result whose rows m0, m1, ... have ever more noise, on 12 subjects with a probe at each pose and pitch."""

    def make(methods=3, poses=(-30, 0, 30), pitches=(0,), by=None, metrics=("rank-1",)):
        grid = pd.MultiIndex.from_product([range(12), poses, pitches], names=["who", "pose", "pitch"])
        gallery = pd.DataFrame({"who": range(12), "pose": "0", "pitch": 0, "split": "gallery"})
        samples = pd.concat([gallery, grid.to_frame(index=False).assign(split="probe")], ignore_index=True)
        rng = np.random.default_rng(0)
        own, noise = rng.normal(size=(12, 16))[samples["who"]], rng.normal(size=(len(samples), 16))
        features = {f"m{number}": own + (0.5 + number**2 / 2) * noise for number in range(methods)}
        samples = samples.assign(subject="s" + samples.pop("who").astype(str)).astype(str)
        return api.run(samples, list(features), features=features, view=api.View(metrics, by))

    return make
