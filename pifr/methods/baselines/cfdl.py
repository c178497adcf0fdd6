"""Coupled dictionary and feature space learning (Huang and Wang, 2013)."""

from dataclasses import dataclass

from pifr.arrays import Floats
from pifr.methods.baselines.coupled_dictionaries import CoupledDictionaries
from pifr.numerics.linalg import product


@dataclass
class Cfdl(CoupledDictionaries):
    """Coupled dictionary and feature space learning (CFDL): sparse codes of two domains, mapped to one space.

    Both maps lead to one shared space, where images are compared: a pair (a, b) disagrees by |a U0 - b U1|^2.
    """

    name = "cfdl"

    def _coupling_terms(self, others: Floats, side: int) -> tuple[Floats, Floats]:
        own = self.maps_[side]
        return own @ own.T, product(others, self.maps_[1 - side] @ own.T)

    def _map_target(self, others: Floats, side: int) -> Floats:
        return product(others, self.maps_[1 - side])

    def _comparable(self, codes: Floats, side: int) -> Floats:
        return product(codes, self.maps_[side])
