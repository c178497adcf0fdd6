"""A row of a table: steps that are fitted in turn, a scorer and, for verification, a threshold."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.chain.batch import Batch
from pifr.chain.link import Link
from pifr.chain.registry import Spec
from pifr.errors import InputError
from pifr.metrics.verification import best_threshold
from pifr.numerics.cosines import used_rows
from pifr.parallel import parallel_map, row_blocks

# Leading steps that chains on one training set have in common, and the training set after them.
type Shared = dict[str, tuple[Link, Batch]]

_LABELS = {"subjects", "pairs", "same"}
_PAIRS_PER_MATRIX = 64
_VALUES_PER_BLOCK = 1 << 17  # so that both sides stay in the cache
_MOST_TASKS = 256


class Chain:
    def __init__(self, specs: Sequence[Spec]) -> None:
        self.links = [Link.build(spec) for spec in specs]
        if not self.links or not (self.links[-1].has("compare") or self.links[-1].has("compare_pairs")):
            self.links.append(Link.build({"step": "cosine"}))
        self.threshold = self.links[-1].threshold

    @property
    def specs(self) -> list[Spec]:
        return [link.spec for link in self.links]

    @property
    def scorer(self) -> str:
        return self.links[-1].name

    @property
    def learns(self) -> bool:
        return any(link.has("fit") for link in self.links)

    @property
    def training_inputs(self) -> set[str]:
        return set().union(*(link.inputs("fit") for link in self.links))

    @property
    def columns(self) -> set[str]:
        """The columns of the samples that the steps ask for."""
        return self.test_columns.union(*(link.columns("fit") for link in self.links))

    @property
    def test_columns(self) -> set[str]:
        return set().union(*(link.columns("transform", "predict_poses") for link in self.links))

    @property
    def uses_true_poses(self) -> bool:
        """Whether a step reads test images' poses before any step has estimated them."""
        for link in self.links:
            if link.has("predict_poses"):
                return "poses" in link.inputs("predict_poses")
            if "poses" in link.inputs("transform"):
                return True
        return False

    def fit(self, train: Batch, shared: Shared | None = None) -> None:
        """Fit every step. Where `train` lists pairs, also find the threshold.

        Scores of identities that a step has learned are too good to place a threshold by. So the steps from the first
        one that sees labels do without one fold, whose pairs then place it.
        """
        shared = {} if shared is None else shared
        finds_threshold = train.pairs is not None and self.links[-1].threshold is None
        held_out: tuple[int, Batch] | None = None
        for position, link in enumerate(self.links):
            supervised = bool(link.inputs("fit") & _LABELS)
            if finds_threshold and held_out is None and (supervised or link is self.links[-1]):
                train, calibration = train.without_last_fold() if supervised else (train, train)
                held_out = position, calibration
            key = json.dumps([self.specs[: position + 1], held_out is None, train.unlabelled is None], default=repr)
            if key in shared:
                self.links[position], train = shared[key]
                continue
            link.fit(train)
            later = self.links[position + 1 :]
            if any(other.has("fit") for other in later) or (finds_threshold and held_out is None):
                train = link.apply(train)
                if not supervised and train.unlabelled is None:
                    shared[key] = link, train
        if held_out is not None:
            self.threshold = self._threshold_from(*held_out)
        elif (own := self.links[-1].threshold) is not None:
            self.threshold = float(own)

    def describe(self, batch: Batch, role: str, start: int = 0) -> Floats:
        """The rows that the scorer compares."""
        return _applied(self.links[start:], batch, role).features

    def through_last(self, method: str, batch: Batch, role: str) -> Floats:
        """As `describe`, but with another of the last step's methods in place of its `transform`."""
        return self.links[-1].call(method, _applied(self.links[:-1], batch, role))

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        scorer = self.links[-1]
        if not scorer.has("compare"):
            return np.stack([self.compare_pairs(gallery, np.tile(probe, (len(gallery), 1))) for probe in probes])
        return self._checked(scorer.step.compare(probes, gallery), (len(probes), len(gallery)), "compare")

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        scorer = self.links[-1]
        if not scorer.has("compare_pairs"):
            blocks = row_blocks(len(first), _PAIRS_PER_MATRIX)
            return np.concatenate([self.compare(second[rows], first[rows]).diagonal() for rows in blocks])
        return self._checked(scorer.step.compare_pairs(first, second), (len(first),), "compare_pairs")

    def compare_listed(self, pairs: Ints, described: Callable[[Ints, str], Floats]) -> Floats:
        """The scores of (m, 2) row numbers. Each row is `described` once, or once a role if that matters."""
        if any("role" in link.inputs("transform") for link in self.links):
            (firsts, first), (seconds, second) = (used_rows(side, side.max() + 1) for side in pairs.T)
            gallery, probes = described(firsts, "gallery"), described(seconds, "probe")
        else:
            firsts, first = used_rows(pairs, pairs.max() + 1)
            gallery = probes = described(firsts, "gallery")
            second = first
        first, second = first[pairs[:, 0]], second[pairs[:, 1]]
        size = max(_PAIRS_PER_MATRIX, _VALUES_PER_BLOCK // gallery.shape[1])

        def compared(rows: slice) -> Floats:
            return self.compare_pairs(gallery.take(first[rows], axis=0), probes.take(second[rows], axis=0))

        def in_blocks(blocks: slice) -> Floats:
            return np.concatenate(list(map(compared, every[blocks])))

        every = row_blocks(len(pairs), size)
        return np.concatenate(list(parallel_map(in_blocks, row_blocks(len(every), 1 + len(every) // _MOST_TASKS))))

    def summary(self) -> dict[str, Any]:
        """What the fitted steps have to say about themselves, by step."""
        return {link.name: link.step.summary() for link in self.links if link.has("summary")}

    def _threshold_from(self, start: int, batch: Batch) -> float:
        assert batch.pairs is not None and batch.same is not None
        scores = self.compare_listed(batch.pairs, lambda rows, role: self.describe(batch.take(rows), role, start))
        return best_threshold(scores[batch.same], scores[~batch.same])

    def _checked(self, scores: Floats, shape: tuple[int, ...], method: str) -> Floats:
        scores = np.asarray(scores)
        if scores.shape != shape:
            raise InputError(f"{self.scorer}.{method} returned the shape {scores.shape}, not {shape}")
        return self.links[-1].finite(scores.astype(np.result_type(scores, np.float32), copy=False), method)


def _applied(links: Sequence[Link], batch: Batch, role: str) -> Batch:
    """Test images after these steps, none of which sees their identities."""
    batch = replace(batch, role=role, subjects=None, unlabelled=None)
    for link in links:
        batch = link.apply(batch)
    return batch
