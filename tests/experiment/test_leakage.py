"""No method's model depends on the test, and no protocol's figure survives shuffled identities."""

from dataclasses import replace

import numpy as np
import pytest

from pifr import api
from pifr.datasets.synthetic.trees import write_tree
from pifr.features.store import FeatureSet
from pifr.methods.link import Link
from pifr.methods.registry import METHODS

SMALL = {"rfsme": {"encoders": 2, "outputs": 300, "iterations": 5}}


@pytest.fixture(scope="module")
def features(head_features):
    """The heads' first four SIFT points, and the same with every test image and label changed."""
    whole = FeatureSet.load(head_features)
    given = replace(whole, features=whole.features[:, :512], block_shape=(4, 128))
    samples = given.dataset.samples
    tested, rng = (samples["split"] != "train").to_numpy(), np.random.default_rng(0)
    changed = replace(
        given,
        features=np.where(tested[:, None], rng.random(given.features.shape, np.float32), given.features),
        yaw=np.where(tested, -given.yaw, given.yaw),
        dataset=replace(
            given.dataset,
            samples=samples.assign(subject=np.where(tested, rng.choice(["x", "y"], len(samples)), samples["subject"])),
        ),
    )
    return given, changed


@pytest.mark.parametrize("method", METHODS)
def test_only_a_marked_method_learns_from_the_test(features, method):
    part = {"column": "30", "parameters": SMALL.get(method)}
    given, changed = (api.train(method, one, **part) for one in features)
    assert given.is_same_as(changed) != ("unlabelled" in Link.build({"step": method}).inputs("fit"))


def test_with_shuffled_probes_every_row_scores_chance(tmp_path):
    heads = write_tree("heads", tmp_path / "heads", subjects=16)
    probes = [
        heads / line.split(",")[0]
        for line in (heads / "manifest.csv").read_text().splitlines()
        if line.endswith("probe")
    ]
    contents = [path.read_bytes() for path in probes]
    for path, other in zip(probes, np.random.default_rng(0).permutation(len(probes)), strict=True):
        path.write_bytes(contents[other])
    result = api.run(heads / "manifest.csv", ["cosine", "lda", "gfk", "mvda"], recipe=api.Recipe(extractor="pixels"))
    assert all(abs(cell.value - 100 / 8) < 9 for cell in result.summary.cells if cell.column == "average")
