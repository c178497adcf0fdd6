"""Figures from generated scores, against the faster of scikit-learn and bob.measure.

bob pins old libraries, so $BOB_PYTHON names the Python of an environment that has it.
"""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Agreement, Measured, Row, compare, measure, measure_command
from benchmarks.peers import scores as by_others
from pifr.arrays import Floats
from pifr.metrics.identification import cmc, rank_probes
from pifr.metrics.verification import Roc

SIZES = ((3000, 3000), (10_000, 9_990_000), (5_000_000, 5_000_000))  # genuine, impostor
RANKS = (1, 5)
TOLERANCE = 0.015  # bob reads its curves at a few thresholds


def by_pifr(genuine: Floats, impostor: Floats, with_auc: bool) -> list[float]:
    roc = Roc.from_scores(genuine, impostor)
    return [roc.eer(), roc.tar_at(by_others.FAR), roc.auc() if with_auc else 0]


def on_file(figures: Callable, path: Path, with_auc: bool) -> Callable:
    with np.load(path) as saved:
        sides = saved["genuine"], saved["impostor"]
    figures(*(side[:1000] for side in sides), with_auc)
    return partial(figures, *sides, with_auc)


def by_bob(path: Path, with_auc: bool) -> Measured:
    ran = measure_command([os.environ["BOB_PYTHON"], "-P", by_others.__file__, path, "auc" * with_auc])
    return Measured(*json.loads(ran.answer), ran.peak_bytes)


def ranks_by_pifr(scores: Floats, truth: np.ndarray) -> list[float]:
    ranking = rank_probes(scores, truth)
    return cmc(ranking.better, ranking.tied, scores.shape[1])[np.array(RANKS) - 1].tolist()


def ranks_by_scikit_learn(scores: Floats, truth: np.ndarray) -> list[float]:
    from sklearn.metrics import top_k_accuracy_score

    return [top_k_accuracy_score(truth, scores, k=rank, labels=np.arange(scores.shape[1])) for rank in RANKS]


def on_matrix(figures: Callable, probes: int, subjects: int) -> Callable:
    scores, truth = (
        np.random.default_rng(0).standard_normal((probes, subjects), np.float32),
        np.arange(probes) % subjects,
    )
    scores[np.arange(probes), truth] += 3
    figures(scores[:10], truth[:10])
    return partial(figures, scores, truth)


def agree(ours: list[float], theirs: list[float]) -> Agreement:
    gap = np.abs(np.subtract(ours, theirs)).max()
    return Agreement(bool(gap <= TOLERANCE), f"within {gap:.0e}")


def verification(path: Path, size: str, with_auc: bool) -> Row:
    ours = measure(partial(on_file, by_pifr, path, with_auc))
    peers = {"scikit-learn": measure(partial(on_file, by_others.by_scikit_learn, path, with_auc), repeats=2)}
    peers |= {"bob.measure": by_bob(path, with_auc)} if "BOB_PYTHON" in os.environ else {}
    best = min(peers, key=lambda name: peers[name].seconds)
    note = "; ".join(f"{name} {peers[name].seconds:.3g} s" for name in peers if name != best) or "without bob"
    work = "EER, TAR and AUC" if with_auc else "EER and TAR alone"
    return Row(work, size, ours, best, peers[best], agree(ours.answer, peers[best].answer), 2, note=note)


def rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "scores.npz")
        for genuine, impostor in SIZES:
            np.savez(path, genuine=random.normal(3, 1, genuine), impostor=random.normal(0, 1, impostor))
            for with_auc in (True, False):
                yield verification(path, f"{genuine:,} + {impostor:,} scores", with_auc)
    for shape in ((500, 237), (10_000, 1000)):
        ours, theirs = (partial(on_matrix, figures, *shape) for figures in (ranks_by_pifr, ranks_by_scikit_learn))
        yield compare("Rank-1 and rank-5", "{:,} x {:,}".format(*shape), ours, {"scikit-learn": theirs}, agree)
