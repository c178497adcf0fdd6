"""Choosing the start's settings on training subjects that are held out. The start is linear, so this is quick."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pifr.arrays import Bools, Floats, Ints
from pifr.methods.rfsme.network import Examples
from pifr.methods.rfsme.start import PrincipalCoordinates, Regression, Start
from pifr.metrics.verification import Roc
from pifr.numerics.linalg import gram, product
from pifr.parallel import parallel_map

# The first of each wins a tie, and is taken where too few subjects can be held out.
CANDIDATES: dict[str, tuple[float, ...]] = {
    "ridge": (1.0, 0.1, 10.0),
    "focus": (1.0, 0.0, 2.0),
    "untrained": (0.5, 0.0, 0.2, 0.8, 0.95),
    "shared": (0.5, 0.0, 0.85),
}
TRIED_ENCODERS = 2
_PARTS = 3
_SCORED_IMAGES = 400  # in each part; more would hardly change the choice
_SCORED_OF_A_SUBJECT = 4, 30
_MOST_PROJECTIONS = 1000


@dataclass(frozen=True)
class Choice:
    """`targets` are those of the first encoders, and `units` counts the hidden units of all."""

    examples: Examples
    principal: PrincipalCoordinates
    pooled: PrincipalCoordinates | None
    targets: Sequence[Floats]
    hidden: int
    units: int
    seed: int

    def best(self, given: Mapping[str, float | None]) -> Start:
        """The `given` settings, with the open ones as they give the largest area under the ROC curve."""
        # A single encoder has too few units to carry both regressions at once.
        tried = CANDIDATES | ({"shared": (0.0, 1.0)} if self.units == self.hidden else {})
        options = [tried[name] if (value := given[name]) is None else (value,) for name in Start._fields]
        candidates = [Start(*values) for values in itertools.product(*options)]
        counts = np.bincount(self.examples.subjects)
        if len(candidates) == 1 or np.sum(counts > 1) < 2 * _PARTS:
            return candidates[0]
        random = np.random.default_rng([self.seed, 2])
        order = random.permutation(np.flatnonzero(counts > 1))
        shape = self.examples.inputs[0].shape[1], min(self.units, _MOST_PROJECTIONS)
        weights = random.standard_normal(shape, np.float32)
        parts = [order[part::_PARTS] for part in range(_PARTS)]
        areas = sum(parallel_map(lambda held: self._areas(candidates, held, weights), parts))
        return candidates[int(np.argmax(areas))]

    def _areas(self, candidates: list[Start], held: Ints, random_weights: Floats) -> Floats:
        """The parts of a start are independent, so the codes' inner products are a weighted sum of theirs."""
        examples = self.examples
        trains, scored = ~np.isin(examples.subjects, held), self._scored(held)
        if not all(rows.any() for rows in self.principal.examples.rows(trains)):
            return np.zeros(len(candidates))  # a pose that only these subjects show
        own = self._regressed(self.principal.examples, candidates, trains, scored)
        pooled = self._regressed(self.pooled.examples, candidates, trains, scored) if self.pooled else own
        variance = sum(variances.sum() for variances in self.principal.variances)
        projections = product(np.vstack(examples.rows(scored)), random_weights)
        untrained = gram(projections.T) / (variance * random_weights.shape[1])
        subjects = examples.subjects[scored]
        same, above = subjects[:, None] == subjects, np.tri(len(subjects), k=-1, dtype=bool)

        def area(start: Start) -> float:
            key = start.ridge, start.focus
            trained = (1 - start.shared) * own[key] + start.shared * pooled[key]
            products = (1 - start.untrained) * trained + start.untrained * untrained
            lengths = np.sqrt(np.maximum(products.diagonal(), np.finfo(np.float32).tiny))
            cosines = products / lengths / lengths[:, None]
            return Roc.from_scores(cosines[same & above], cosines[~same & above]).auc()

        return np.array(list(map(area, candidates)))

    def _regressed(
        self, examples: Examples, candidates: list[Start], trains: Bools, scored: Bools
    ) -> dict[tuple[float, float], Floats]:
        """By ridge and focus, the inner products of the scored images' codes, under a regression on the others."""
        kept, owners = np.unique(examples.subjects[trains], return_inverse=True)
        shares = examples.shares[trains]
        inner = PrincipalCoordinates(Examples(examples.rows(trains), owners, shares / shares.sum()))
        coordinates = list(map(product, examples.rows(scored), inner.axes, strict=True))
        variances = np.concatenate(inner.variances)
        products = {}
        for ridge in {start.ridge for start in candidates}:
            regression = Regression(inner, ridge)
            found = [regression.directions(targets[kept], self.hidden) for targets in self.targets]
            directions, amounts = np.hstack([own for own, _ in found]), np.concatenate([own for _, own in found])
            codes = np.vstack(list(map(product, coordinates, inner.by_pose(directions), strict=True)))
            for focus in {start.focus for start in candidates}:
                weights = amounts**focus / np.sqrt(variances @ directions**2 @ amounts ** (2 * focus))
                products[ridge, focus] = gram((codes * weights).T)
        return products

    def _scored(self, held: Ints) -> Bools:
        """A sample of these subjects' images, spread evenly over each one's."""
        most = int(np.clip(_SCORED_IMAGES // len(held), *_SCORED_OF_A_SUBJECT))
        scored = np.zeros(len(self.examples.subjects), bool)
        for subject in held[: _SCORED_IMAGES // most]:
            own = np.flatnonzero(self.examples.subjects == subject)
            scored[own[np.linspace(0, len(own) - 1, most).round().astype(int)]] = True
        return scored
