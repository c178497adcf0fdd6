"""Every registered method, fitted and scored on a small and a large input, beside another library where one has it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import rivals_peers as peers
from benchmarks import rivals_tables
from benchmarks.harness import Agreement, Measured, Row, Side, measure
from benchmarks.rivals_tasks import (
    LARGE,
    SMALL,
    Done,
    Size,
    Task,
    faces_task,
    features_task,
    measure_together,
    prepared,
    with_pifr,
)
from pifr.chain.link import Link
from pifr.chain.registry import METHODS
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
    large_only: bool = False

    @property
    def task(self) -> Callable[[Size], Task]:
        return faces_task if self.method == "elastic-model" else partial(features_task, width=self.width)

    def side(self, run: Callable[[Task, dict[str, Any]], Done], size: Size) -> Side:
        spec = Link.build({"step": self.method, **self.parameters}).spec
        return partial(prepared, run, self.task, {SMALL: spec | self.small, LARGE: spec}, size)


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
    Case("pca", RANDOMISED, agree=roughly, large_only=True),
    Case("pca", RANDOMISED, agree=roughly, large_only=True, width=7680),  # where pifr's is approximate too
    Case("pose-classifier", (SKLEARN, peers.pose_classifier), agree=same_poses),
    Case("rfsme", parameters={"encoders": 2, "hidden": 50}),
    Case("scdl", (SPAMS_LASSO, peers.with_spams_lasso), agree=roughly),
    Case("sgf", ("ikpls and scikit-learn", peers.sgf), {"whiten": 0}, {"dimensions": 60, "components": 60}),
]


def rows() -> Iterator[Row]:
    cases = [case for method in METHODS.builtin for case in cases_of(method)]
    # Starting a process takes longer than a small case, whose memory is mostly the libraries'. So those share one.
    small = [case for case in cases if not case.large_only]
    ours = measure_together([case.side(with_pifr, SMALL) for case in small])
    theirs = iter(measure_together([case.side(case.peer[1], SMALL) for case in small if case.peer]))
    for case, own in zip(small, ours, strict=True):
        yield row_of(case, SMALL, own, next(theirs) if case.peer else None)
    for case in cases:
        # The best of three, as a first run may include an import that the other side has already made.
        own = measure(case.side(with_pifr, LARGE), repeats=3 if case.peer else 1)
        yield row_of(case, LARGE, own, measure(case.side(case.peer[1], LARGE)) if case.peer else None)
    yield from rivals_tables.rows()


def cases_of(method: str) -> list[Case]:
    return [case for case in CASES if case.method == method] or [Case(method)]


def row_of(case: Case, size: Size, ours: Measured, theirs: Measured | None) -> Row:
    trained = f"{3 * size.people:,} x {case.width:,}; " * (case.task != faces_task)
    note = f"{ours.answer.fit_share:.0%} is fitting" + "; the memory is all small cases'" * (size == SMALL)
    row = Row(f"{case.method}, fit and score", f"{trained}{size.probes:,} probes of {size.gallery}", ours, note=note)
    if case.peer is None or theirs is None:
        return row
    agreement = case.agree(ours.answer, theirs.answer, size)
    return replace(row, peer=case.peer[0], theirs=theirs, agreement=agreement, target=2)
