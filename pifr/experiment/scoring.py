"""Testing fitted chains on a split."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Floats, Ints
from pifr.artifacts import Artifact, Writer, column_array
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.splits import KEY, Split
from pifr.methods.chain import Chain
from pifr.metrics.identification import rank_probes, subject_scores
from pifr.parallel import parallel_map, row_blocks

MAX_KEPT_SCORES = 25_000_000
_BLOCK_ROWS = 1024
_BLOCK_SCORES = 6 << 20  # larger arrays come fresh from the system each time, a page fault for every page


@dataclass
class Fit:
    """A fitted chain, and the samples that trained it. One with a `column` serves only that column's probes."""

    experiment: str
    number: int
    chain: Chain
    trained: pd.DataFrame
    column: str | None = None
    chosen: dict[str, Any] = field(default_factory=dict)


@dataclass
class Outcome:
    """How one row did on one split.

    `attempts` has a line for each `probe` (its row in the split) and `draw`, and says whether a face was `missed`.
    For identification it has the fields of `Ranking`, and `scores` is (attempts, gallery subjects in sorted order)
    where that fits. For verification it has each pair's `score` and whether it was `accepted`.
    """

    attempts: pd.DataFrame
    scores: Floats | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    def store(self, writer: Writer, prefix: str) -> None:
        writer.metadata.setdefault("facts", {})[prefix] = self.facts
        writer.add_table(f"{prefix}.attempts", self.attempts)
        if self.scores is not None:
            writer.add(f"{prefix}.scores", self.scores)

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        scores = artifact.arrays.get(f"{prefix}.scores")
        return cls(artifact.table(f"{prefix}.attempts"), scores, artifact.metadata["facts"][prefix])


def score_split(fits: list[Fit], split: Split, source: FeatureSource) -> Outcome:
    test = _identify if split.train_pairs is None else _verify
    parts = []
    for fit in fits:
        served = np.ones(len(split.probes), bool) if fit.column is None else split.probes["column"] == fit.column
        parts += test(fit.chain, split, np.flatnonzero(served), source)
    attempts = pd.concat([part for part, _ in parts], ignore_index=True)
    matrices = [scores for _, scores in parts if scores is not None]
    chain = fits[0].chain
    facts = {"steps": chain.specs, "chosen": fits[0].chosen, "summary": chain.summary(), "threshold": chain.threshold}
    return Outcome(attempts, np.concatenate(matrices) if matrices else None, facts)


def describe(chain: Chain, samples: pd.DataFrame, role: str, source: FeatureSource) -> Floats:
    """The rows that the chain's scorer compares, made a block at a time."""
    blocks = row_blocks(len(samples), _BLOCK_ROWS)
    return np.concatenate(
        list(parallel_map(lambda rows: chain.describe(source.batch(samples.iloc[rows]), role), blocks))
    )


def _verify(chain: Chain, split: Split, pairs: Ints, source: FeatureSource) -> list[tuple[pd.DataFrame, Floats | None]]:
    def score(rows: slice) -> tuple[pd.DataFrame, None]:
        first, second = split.gallery.iloc[pairs[rows]], split.probes.iloc[pairs[rows]]
        scores = chain.compare_pairs(
            describe(chain, first, "gallery", source), describe(chain, second, "probe", source)
        )
        missed = missed_faces(first, source) | missed_faces(second, source)
        accepted = scores.astype(float) > chain.threshold
        return pd.DataFrame(
            {"probe": pairs[rows], "draw": 0, "missed": missed, "score": scores, "accepted": accepted}
        ), None

    return list(parallel_map(score, row_blocks(len(pairs), _BLOCK_ROWS), "pairs", remote=True))


def _identify(
    chain: Chain, split: Split, probes: Ints, source: FeatureSource
) -> list[tuple[pd.DataFrame, Floats | None]]:
    gallery = describe(chain, split.gallery, "gallery", source)
    subjects, owners = np.unique(column_array(split.gallery["subject"]), return_inverse=True)
    truth = pd.Index(subjects).get_indexer(pd.Index(split.probes["subject"]))
    in_gallery = pd.MultiIndex.from_frame(split.gallery[KEY]).get_indexer(pd.MultiIndex.from_frame(split.probes[KEY]))
    gallery_missed = missed_faces(split.gallery, source)
    draws = [np.arange(len(gallery))] if split.draws is None else list(split.draws)
    keeps_scores = len(draws) * len(split.probes) * len(subjects) <= MAX_KEPT_SCORES

    def score(block: slice) -> list[tuple[pd.DataFrame, Floats | None]]:
        rows = probes[block]
        by_image = chain.compare(describe(chain, split.probes.iloc[rows], "probe", source), gallery)
        probe_missed = missed_faces(split.probes.iloc[rows], source)
        parts = []
        for draw, enrolled in enumerate(draws):
            tried = ~np.isin(in_gallery[rows], enrolled)
            chosen = by_image if split.draws is None else by_image[np.ix_(tried, enrolled)]
            scores = subject_scores(chosen, owners[enrolled], split.experiment.combine)
            own = truth[rows[tried]]
            unenrolled = np.bincount(owners[enrolled], ~gallery_missed[enrolled]) == 0
            missed = probe_missed[tried] | (unenrolled[own] & (own >= 0))
            attempts = {"probe": rows[tried], "draw": draw, "missed": missed, **rank_probes(scores, own)._asdict()}
            parts.append((pd.DataFrame(attempts), scores if keeps_scores else None))
        return parts

    blocks = row_blocks(len(probes), max(1, min(_BLOCK_ROWS, _BLOCK_SCORES // len(gallery))))
    return [part for parts in parallel_map(score, blocks, "probes", remote=True) for part in parts]


def missed_faces(samples: pd.DataFrame, source: FeatureSource) -> Bools:
    missed = source.values(samples, "missed")
    return np.zeros(len(samples), bool) if missed is None else missed
