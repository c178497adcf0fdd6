"""Semi-coupled dictionary learning (Wang, Zhang, Liang and Pan, 2012)."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.methods.baselines.coupled_dictionaries import CoupledDictionaries
from pifr.numerics.linalg import product


@dataclass
class Scdl(CoupledDictionaries):
    """Semi-coupled dictionary learning (SCDL): sparse codes of two domains, with a map from each to the other.

    Each map predicts the other domain's codes: a pair (a, b) disagrees by |a W0 - b|^2 + |b W1 - a|^2.
    A probe's code is mapped to the gallery's domain and compared there.
    """

    name = "scdl"

    def _coupling_terms(self, others: Floats, side: int) -> tuple[Floats, Floats]:
        outward, inward = self.maps_[side], self.maps_[1 - side]
        return outward @ outward.T + np.eye(len(outward)), product(others, outward.T + inward)

    def _map_target(self, others: Floats, side: int) -> Floats:
        return others

    def _comparable(self, codes: Floats, side: int) -> Floats:
        return product(codes, self.maps_[side]) if side else codes
