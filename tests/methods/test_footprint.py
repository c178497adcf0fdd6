"""Every method says beforehand about how much memory its training takes, unless that is close to its input's."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from pifr import memory
from pifr.chain.link import Link
from pifr.chain.registry import METHODS
from pifr.errors import InputError
from pifr.parallel import workers
from tests.methods.posed_subjects import posed_subjects

ALL = 10**6
SIZES = "components", "pca_components", "atoms", "dimensions", "latent", "rank", "sets", "identity_factors"
GREEDY = [
    *({"step": name} for name in METHODS.builtin if Link.build({"step": name}).has("fit")),
    {"step": "dpfd", "regions": 1},
    {"step": "pfd", "subspaces": 32, "regions": 16},
    {"step": "rfsme", "encoders": 16, "hidden": 40, "model": 2},
    {"step": "rfsme", "target": "frontal", "encoders": 1, "iterations": 16},
]
BRIEF = {
    "csml": {"beta": 1, "iterations": 7},
    "dictionary-path": {"steps": 1, "sparsity": 10},
    "ksvd": {"sparsity": 10},
    "pair-svm": {"cost": 0.01},
    "rfsme": {"encoders": 2, "outputs": 400},
    "sgf": {"components": 2},
}
SHAPES = {
    "square": {"subjects": 24, "width": 144},
    "wide": {"subjects": 10, "width": 400},
    "tall": {"subjects": 50, "width": 32},
    "many poses": {"subjects": 20, "poses": [str(pose) for pose in range(-40, 41, 10)], "repeats": 1, "width": 60},
}
UNSTATED_INPUTS = 12  # a few float64 copies
UNSTATED_BYTES = 200_000
STRESS_BYTES = 1_500_000  # of MDS's sample of pairs, which is bounded


def greedy(spec):
    """With every size as large as the data allow, and few iterations."""
    defaults = Link.build({"step": spec["step"]}).spec
    sizes = {name: ALL for name in SIZES if name in defaults} | {name: 1 for name in ["iterations"] if name in defaults}
    brief = {} if spec.get("target") else BRIEF.get(spec["step"], {})
    return Link.build(sizes | brief | spec)


def training_set(**shape):
    train = posed_subjects(**shape)
    drawn = replace(train, yaw=train.poses.astype(float)).with_drawn_pairs()
    return replace(drawn, pairs=drawn.pairs[::5], same=drawn.same[::5], folds=drawn.folds[::5])


@pytest.mark.parametrize("spec", GREEDY, ids=lambda spec: "-".join(map(str, spec.values())))
@pytest.mark.parametrize(
    "shape", [pytest.param(name, marks=[] if name == "square" else pytest.mark.slow) for name in SHAPES]
)
def test_the_stated_need_is_near_the_measured_peak(monkeypatch, spec, shape):
    """tracemalloc misses LAPACK's work space, so a statement may be well above the peak."""
    train, stated = training_set(**SHAPES[shape]), [0]
    with workers(1):
        greedy(spec).fit(train)  # imports and compiles
        monkeypatch.setattr(memory, "require", lambda n, _: stated.append(tracemalloc.get_traced_memory()[0] + n))
        link = greedy(spec)
        tracemalloc.start()
        try:
            link.fit(train)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    unstated = UNSTATED_INPUTS * train.features.nbytes + UNSTATED_BYTES + STRESS_BYTES * (spec["step"] == "mds")
    assert peak <= 1.25 * max(stated) + unstated
    assert max(stated) <= 2.5 * peak


@pytest.mark.parametrize(
    ("spec", "shape"),
    [
        ({"step": "rfsme", "encoders": 10**7}, {}),
        ({"step": "rfsme", "outputs": 10**10}, {}),
        ({"step": "rfsme", "hidden": 10**9}, {}),
        ({"step": "pair-svm"}, {"subjects": 4, "width": 30_000}),
        ({"step": "recommended", "components": ALL}, {"subjects": 4, "width": 30_000}),
        ({"step": "cfdl", "atoms": ALL}, {"subjects": 5000, "width": 4}),
        ({"step": "ksvd", "atoms": ALL}, {"subjects": 15_000, "width": 4}),
        ({"step": "dpfd", "subspaces": 256, "regions": 1, "dimensions": 80}, {"subjects": 50, "width": 200}),
    ],
)
def test_training_that_cannot_fit_is_refused_before_it_takes_the_memory(monkeypatch, spec, shape):
    monkeypatch.setattr(memory, "available", lambda: 8 << 30)
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB of memory"):
        Link.build(spec).fit(training_set(**shape))


def test_pca_of_a_huge_mapped_array_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 8 << 30)
    with pytest.raises(InputError, match="PCA of 2,000 rows of 10,000,000 values"):
        Link.build({"step": "pca"}).step.fit(np.broadcast_to(np.float32(1), (2000, 10**7)))
