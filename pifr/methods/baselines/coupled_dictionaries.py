"""What SCDL and CFDL share: a dictionary and a linear map for each domain, learned in turn with the sparse codes.

Side 0 is the gallery's domain and side 1 the probes'.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from pifr import memory
from pifr.arrays import Floats, Texts
from pifr.methods.baselines.coupled_domains import CoupledDomains
from pifr.methods.projections import Projection
from pifr.methods.scorers import Cosine
from pifr.numerics.kissme import Ridge
from pifr.numerics.linalg import gram, product, unit_rows, with_ridge
from pifr.numerics.sparse_coding import initial_atoms, lasso, refit_atoms

_JOINT_ITERATIONS = 3


@dataclass
class CoupledDictionaries(Projection, Cosine, ABC):
    """Signals are features after PCA, with `components` and `whiten` as for `pca`, scaled to unit length.

    `penalty` weighs the codes' L1 norm and `coupling` the disagreement between a pair's codes. Each iteration moves the
    maps the fraction `damping` of the way from where they are, at first the identity, to their `ridge` regression.
    """

    name: ClassVar[str]

    components: PositiveInt = 150
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.5
    atoms: PositiveInt = 100
    penalty: PositiveFloat = 0.01
    coupling: PositiveFloat = 0.03
    ridge: Ridge = 0.1
    damping: Annotated[float, Field(gt=0, le=1)] = 0.5
    iterations: PositiveInt = 5

    def fit(self, features: Floats, subjects: Texts, poses: Texts, seed: int = 0) -> Self:
        atoms = min(self.atoms, len(features))
        memory.require(atoms * (24 * len(features) + 52 * atoms), f"{self.name} with {atoms:,} atoms")
        domains = CoupledDomains.of(features, subjects, poses, self.components, self.name)
        rng = np.random.default_rng(seed)
        mean, basis, variances = domains.components
        scales = variances ** (-self.whiten / 2)
        self._keep_projection(mean, basis * scales)
        signals = unit_rows(domains.pairs(rng) * scales).astype(np.float32)
        codes = self._start(signals, rng)
        for _ in range(self.iterations):
            self._improve(signals, codes)
        return self

    def transform(self, features: Floats, role: str = "gallery") -> Floats:
        side = int(role == "probe")
        signals = unit_rows(super().transform(features))
        return self._comparable(self._code(signals, self.dictionaries_[side]), side)

    def _start(self, signals: Floats, rng: np.random.Generator) -> Floats:
        """One dictionary for both halves of the pairs, so that the two domains start with equal codes."""
        joint = np.hstack(list(signals)) / np.float32(np.sqrt(2))
        atoms = initial_atoms(joint, self.atoms, rng)
        for _ in range(_JOINT_ITERATIONS):
            codes = self._code(joint, atoms)
            atoms = refit_atoms(joint, codes, atoms)
        self.dictionaries_ = unit_rows(np.stack(np.hsplit(atoms, 2)))
        self.maps_ = np.stack([np.eye(len(atoms), dtype=np.float32)] * 2)
        return np.stack([codes, codes])

    def _improve(self, signals: Floats, codes: Floats) -> None:
        for side, atoms in enumerate(self.dictionaries_):
            quadratic, linear = self._coupling_terms(codes[1 - side], side)
            correlations = product(signals[side], atoms.T) + self.coupling * linear
            codes[side] = lasso(atoms @ atoms.T + self.coupling * quadratic, correlations, self.penalty)
            atoms[:] = refit_atoms(signals[side], codes[side], atoms)
        for side, own in enumerate(codes):
            target = self._map_target(codes[1 - side], side)
            best = np.linalg.solve(with_ridge(gram(own), self.ridge), product(own.T, target))
            self.maps_[side] += self.damping * (best - self.maps_[side])

    def _code(self, signals: Floats, atoms: Floats) -> Floats:
        return lasso(atoms @ atoms.T, product(signals, atoms.T), self.penalty)

    @abstractmethod
    def _coupling_terms(self, others: Floats, side: int) -> tuple[Floats, Floats]:
        """The disagreement with the other side's codes, as the `gram` and `correlations` of a lasso."""

    @abstractmethod
    def _map_target(self, others: Floats, side: int) -> Floats:
        """What this side's map should turn its codes into."""

    @abstractmethod
    def _comparable(self, codes: Floats, side: int) -> Floats:
        """A test image's codes, in the space where the two domains are compared."""
