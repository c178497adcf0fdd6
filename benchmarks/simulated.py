"""Simulated tests whose subjects differ, and whose true figures are known.

Every score has variance 1. Part of that belongs to the subjects: how easily each is recognised, how much each
resembles everybody, and how much each two resemble each other. The rest is the image's own noise.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from pifr.metrics.estimates import Estimate
from pifr.metrics.identification import rank_credit, rank_probes
from pifr.metrics.influence import Units
from pifr.metrics.measuring import Scores, accuracy, rank_rate, rate
from pifr.metrics.verification import best_threshold, threshold_at_far

FAR = 0.01
PARTS = 4  # columns, repeats or folds
_SHARED = 0.5  # of two methods' variance: they tend to fail on the same subjects and images
_TRUTH_PROBES = 50_000


@dataclass(frozen=True)
class World:
    """Each subject has so many `probes` in each part. `subject_share` of each score's variance is the subjects'."""

    subjects: int
    probes: int
    subject_share: float

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(self.subjects), self.probes)

    def noise(self, random: np.random.Generator, parts: int = 1) -> np.ndarray:
        """(parts, probes, subjects) scores of one new set of subjects, before the genuine ones are raised."""
        return self._noise(random, parts, random.normal(size=self.subjects))

    def with_strangers(self, random: np.random.Generator, strangers: int) -> tuple[np.ndarray, np.ndarray]:
        """The subjects' scores against each other, and those of one image of each stranger against them."""
        likeness, shape = random.normal(size=self.subjects), (strangers, self.subjects)
        effects = (likeness + random.normal(size=(strangers, 1)) + random.normal(0, np.sqrt(2), shape)) / 2
        return self._noise(random, 1, likeness)[0], self._mixed(effects, random.normal(size=shape))

    def _noise(self, random: np.random.Generator, parts: int, likeness: np.ndarray) -> np.ndarray:
        count = self.subjects
        ease, alike = random.normal(size=count), random.normal(size=(count, count))
        effects = (likeness + likeness[:, None] + alike + alike.T) / 2
        np.fill_diagonal(effects, 0.95 * ease - np.sqrt(1 - 0.95**2) * likeness)
        return self._mixed(effects[self.owners], random.standard_normal((parts, count * self.probes, count)))

    def _mixed(self, effects: np.ndarray, own: np.ndarray) -> np.ndarray:
        return np.sqrt(self.subject_share) * effects + np.sqrt(1 - self.subject_share) * own

    def two_methods(self, random: np.random.Generator, parts: int) -> list[np.ndarray]:
        common = np.sqrt(_SHARED) * self.noise(random, parts)
        return [common + np.sqrt(1 - _SHARED) * self.noise(random, parts) for _ in range(2)]

    def scores(self, noise: np.ndarray, separation: float) -> np.ndarray:
        return noise + separation * (self.owners[:, None] == np.arange(self.subjects))


@dataclass(frozen=True)
class Figure:
    """A metric as a test measures it. For `eer` and `fta`, a rate of 99% means a figure of 1%.

    The `layout` is one `column`, the `average` of several, the mean of `repeats` that test overlapping subjects, or
    listed `pairs`, with as many impostors as genuine ones. With `nameless` pairs, pifr is not told the subjects. With
    `folds`, each has subjects of its own and takes its threshold from the others. `strangers` are not enrolled.
    """

    metric: str
    layout: str

    @property
    def parts(self) -> int:
        return PARTS if self.layout in ("average", "repeats") else 1

    def true_value(self, success: float) -> float:
        return 1 - success if self.metric in ("eer", "fta") else success

    def separation(self, world: World, success: float) -> float:
        """How far genuine scores must lie above the others for this true rate."""
        if self.metric.startswith(("rank", "open-set")):
            margins = _margins(self.metric, world, self._enrolled(world))
            return float(brentq(lambda shift: np.mean(margins + shift > 0) - success, -10, 20))
        deviate = float(ndtri(success))
        by_metric = {"auc": np.sqrt(2) * deviate, "tar": deviate - ndtri(FAR), "fta": deviate}
        return float(by_metric.get(self.metric, 2 * deviate))

    def estimate(self, world: World, noise: np.ndarray, separation: float, seed: int) -> Estimate:
        """`seed` draws the pairs or splits, which two methods must share."""
        scores, random = world.scores(noise, separation), np.random.default_rng(seed)
        if self.layout in ("pairs", "nameless", "folds"):
            return self._of_pairs(world, scores[0], separation, random)
        if self.layout == "repeats":
            tested = np.concatenate([np.isin(world.owners, random.permutation(world.subjects)[2:]) for _ in scores])
            return self._of_probes(world, np.concatenate(scores)[tested], np.tile(world.owners, PARTS)[tested])
        return Estimate.mean_of([self._of_probes(world, matrix, world.owners) for matrix in scores])

    def _enrolled(self, world: World) -> int:
        return (world.subjects + 1) // 2 if self.layout == "strangers" else world.subjects

    def _of_probes(self, world: World, matrix: np.ndarray, owners: np.ndarray) -> Estimate:
        enrolled = self._enrolled(world)
        mated = owners < enrolled
        ranking = rank_probes(matrix[:, :enrolled], np.where(mated, owners, -1))
        units = Units(owners, ranking.nearest, world.subjects)
        if self.metric == "fta":
            return rate(ranking.genuine < 0, units.own)
        if self.metric.startswith("rank"):
            return rank_rate(ranking, int(self.metric.removeprefix("rank-")), units)
        if self.metric == "open-set":
            unknown = mated if mated.all() else ~mated
            scores = Scores(ranking.genuine[mated], units.own[mated], ranking.impostor[unknown], units[unknown])
            return scores.tar_at(FAR, rank_credit(ranking.better, ranking.tied, 1)[mated])
        units = Units(owners.repeat(enrolled), np.tile(np.arange(enrolled), len(owners)), world.subjects)
        return self._of_curve(Scores.of(matrix.ravel(), units.first == units.second, units))

    def _of_pairs(self, world: World, matrix: np.ndarray, separation: float, random: np.random.Generator) -> Estimate:
        owners, probes = world.owners, np.arange(len(matrix))
        folds = min(PARTS, world.subjects // 2) if self.layout == "folds" else 1
        members = (world.subjects - 1 - owners % folds) // folds + 1
        others = owners % folds + folds * ((owners // folds + random.integers(1, members)) % members)
        probes, references = np.tile(probes, 2), np.concatenate([owners, others])
        scores, same = matrix[probes, references], owners[probes] == references
        units = Units(owners[probes], references, world.subjects)
        if self.layout == "nameless":
            units = Units.linked(probes, len(matrix) + references, same, len(matrix) + world.subjects)
        if self.metric != "accuracy":
            return self._of_curve(Scores.of(scores, same, units))
        if folds == 1:
            return accuracy((scores > separation / 2) == same, units)
        fold = references % folds
        thresholds = [
            best_threshold(scores[same & (fold != own)], scores[~same & (fold != own)]) for own in range(folds)
        ]
        return accuracy((scores > np.take(thresholds, fold)) == same, units, 1 / (folds * np.bincount(fold)[fold]))

    def _of_curve(self, scores: Scores) -> Estimate:
        return scores.tar_at(FAR) if self.metric == "tar" else getattr(scores, self.metric)()


@cache
def _margins(metric: str, world: World, enrolled: int) -> np.ndarray:
    """By how much each of very many probes' genuine scores, not yet raised, passes what it has to."""
    single, random = World(enrolled, 1, world.subject_share), np.random.default_rng(0)
    drawn = [single.with_strangers(random, enrolled) for _ in range(_TRUTH_PROBES // enrolled)]
    noise, strangers = map(np.array, zip(*drawn, strict=True))
    own = np.eye(enrolled, dtype=bool)
    genuine = noise[:, own].ravel()
    others = np.sort(noise[:, ~own].reshape(len(genuine), -1))
    if metric.startswith("rank"):
        return genuine - others[:, -int(metric.removeprefix("rank-"))]
    unknown = others[:, -1] if enrolled == world.subjects else strangers.max(axis=2).ravel()
    return genuine - np.maximum(others[:, -1], threshold_at_far(unknown, FAR))
