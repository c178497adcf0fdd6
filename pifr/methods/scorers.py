"""Scorers that learn nothing. A method that matches by one of them inherits from it."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.chain.step import Step
from pifr.numerics.linalg import product, row_lengths, unit_rows
from pifr.parallel import parallel_map, row_blocks

_PROBES_AT_ONCE = 512


@dataclass
class Cosine(Step):
    """The cosine of the angle between two vectors; 0 where one of them is zero."""

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        units = unit_rows(gallery).T
        scores = np.empty((len(probes), len(gallery)), np.result_type(probes, units))

        def fill(rows: slice) -> None:  # dividing the scores spares a scaled copy of the probes
            product(probes[rows], units, scores[rows])
            scores[rows] /= row_lengths(probes[rows])

        list(parallel_map(fill, row_blocks(len(probes), _PROBES_AT_ONCE)))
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
