"""Scorers that learn nothing. A method that matches by one of them inherits from it."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.chain.step import Step
from pifr.numerics.linalg import product, row_lengths, unit_rows


@dataclass
class Cosine(Step):
    """The cosine of the angle between two vectors; 0 where one of them is zero."""

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        scores = product(probes, unit_rows(gallery).T)
        scores /= row_lengths(probes)  # which spares a scaled copy of the probes
        return scores

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        lengths = np.sqrt(np.vecdot(first, first)) * np.sqrt(np.vecdot(second, second))
        return np.vecdot(first, second) / np.where(lengths > 0, lengths, 1)


@dataclass
class Euclidean(Step):
    """Minus the squared Euclidean distance."""

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        # Centring keeps a large common offset from swamping the differences in float32.
        centre = gallery.mean(axis=0)
        probes, gallery = probes - centre, gallery - centre
        return 2 * product(probes, gallery.T) - _squared_lengths(probes)[:, None] - _squared_lengths(gallery)

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return -_squared_lengths(first - second)


def _squared_lengths(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)
