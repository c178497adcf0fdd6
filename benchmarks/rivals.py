"""Every registered method, fitted and scored on a small and a large input, beside another library where one has it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import rivals_peers as peers
from benchmarks import rivals_tables
from benchmarks.harness import Agreement, Row, measure
from benchmarks.rivals_tasks import LARGE, SMALL, Done, Size, Task, faces_task, features_task, side, with_pifr
from pifr.methods.link import Link
from pifr.methods.registry import METHODS
from pifr.numerics.linalg import unit_rows
from pifr.numerics.sparse_coding import omp

SKLEARN, SPAMS_LASSO, CCA_ZOO = "scikit-learn", "pifr's steps with SPAMS's lasso", "cca-zoo and scikit-learn"


def correlated(ours: Done, theirs: Done, size: Size, least: float = 0.999) -> Agreement:
    correlation = np.corrcoef(ours.answer.ravel(), theirs.answer.ravel())[0, 1]
    return Agreement(correlation >= least, f"scores correlate {correlation:.4f}")


def same_poses(ours: Done, theirs: Done, size: Size) -> Agreement:
    share = np.mean(ours.answer == theirs.answer)
    return Agreement(share >= 0.999, f"{share:.1%} of poses equal")


def fits_as_well(ours: Done, theirs: Done, size: Size) -> Agreement:
    """Two runs find different dictionaries, so they are judged by what they leave of the training signals."""
    train, step = features_task(size).train, ours.step
    signals = unit_rows(train.features[train.poses == "0"] @ step.projection_ - step.offset_)
    left, their_left = (
        np.square(signals - omp(signals, atoms, step.sparsity) @ atoms).sum(axis=1).mean()
        for atoms in (step.atoms_, unit_rows(theirs.step @ step.projection_))
    )
    return Agreement(left <= 1.02 * their_left, f"residual {left:.4f} against {their_left:.4f}")


@dataclass
class Case:
    """The parameters are the method's defaults, but where a peer lacks one or a small input cannot bear it."""

    method: str
    peer: tuple[str, Callable[[Task, dict[str, Any]], Done]] | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    small: dict[str, Any] = field(default_factory=dict)
    agree: Callable[[Done, Done, Size], Agreement] = correlated
    width: int = 1920
    sizes: tuple[Size, ...] = (SMALL, LARGE)


roughly = partial(correlated, least=0.98)
RANDOMISED = "scikit-learn's approximate solver", peers.randomised_pca
CASES = [
    Case("block-pca", (SKLEARN, peers.block_pca), small={"components": 299}),
    Case("cfdl", (SPAMS_LASSO, peers.with_spams_lasso), agree=roughly),
    Case("clsda", (CCA_ZOO, peers.multiset_cca), {"latent_ridge": 0, "ridge": 0}, {"pca_components": 60}),
    Case("cosine", (SKLEARN, peers.cosine)),
    Case("euclidean", (SKLEARN, peers.euclidean)),
    Case("ksvd", ("SPAMS and scikit-learn", peers.ksvd), small={"pca_components": 99}, agree=fits_as_well),
    Case("lda", (SKLEARN, peers.lda), {"ridge": 0}, {"pca_components": 150, "components": 99}),
    Case("mvda", (CCA_ZOO, peers.multiset_cca), {"ridge": 0}, {"pca_components": 60}),
    Case("pair-svm", (SKLEARN, peers.pair_svm), agree=roughly, width=384),
    Case("pca", (SKLEARN, peers.pca)),
    Case("pca", RANDOMISED, agree=roughly, sizes=(LARGE,)),
    Case("pca", RANDOMISED, agree=roughly, sizes=(LARGE,), width=7680),  # where pifr's is approximate too
    Case("pose-classifier", (SKLEARN, peers.pose_classifier), agree=same_poses),
    Case("rfsme", parameters={"encoders": 2, "hidden": 50}),
    Case("scdl", (SPAMS_LASSO, peers.with_spams_lasso), agree=roughly),
    Case("sgf", ("ikpls and scikit-learn", peers.sgf), {"whiten": 0}, {"dimensions": 60, "components": 60}),
]


def rows() -> Iterator[Row]:
    for method in METHODS:
        yield from (timed(case, size) for case in cases_of(method) for size in case.sizes)
    yield from rivals_tables.rows()


def cases_of(method: str) -> list[Case]:
    return [case for case in CASES if case.method == method] or [Case(method)]


def timed(case: Case, size: Size) -> Row:
    spec = Link.build({"step": case.method, **case.parameters}).spec
    task = faces_task if case.method == "elastic-model" else partial(features_task, width=case.width)
    arguments, repeats = (task, {SMALL: spec | case.small, LARGE: spec}, size), 2 if size == SMALL else 1
    ours = measure(partial(side, with_pifr, *arguments), repeats)
    trained = f"{3 * size.people:,} x {case.width:,}; " * (task != faces_task)
    work, fitting = f"{case.method}, fit and score", f"fitting takes {ours.answer.fit_seconds:.2g} s"
    row = Row(work, f"{trained}{size.probes:,} probes of {size.gallery}", ours, note=fitting)
    if case.peer is None:
        return row
    theirs = measure(partial(side, case.peer[1], *arguments), repeats)
    return replace(
        row, peer=case.peer[0], theirs=theirs, agreement=case.agree(ours.answer, theirs.answer, size), target=2
    )
