"""Unit vectors, and the cosines of listed pairs of them."""

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.parallel import parallel_map, row_blocks

_BLOCK_PAIRS = 64
_BLOCK_VECTORS = 512
_MANY_PAIRS = 1_000_000


def unit_length(vectors: Floats, dtype: type = np.float64) -> Floats:
    """A vector of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))
    return np.divide(vectors, np.where(lengths > 0, lengths, 1)[:, None], out=np.empty(vectors.shape, dtype))


def pair_cosines(units: Floats, first: Ints, second: Ints) -> Floats:
    """The dot product of each pair of rows of 64-bit numbers."""
    if len(first) > _MANY_PAIRS:
        return _from_products(units, first, second)
    spans = row_blocks(len(first), _BLOCK_PAIRS)
    return np.concatenate([np.einsum("ij,ij->i", units[first[span]], units[second[span]]) for span in spans])


def _from_products(units: Floats, first: Ints, second: Ints) -> Floats:
    """A block of first vectors is multiplied by all the second ones that it meets.

    IJB-C lists a quarter of those products, and one matrix product is far quicker than fetching two vectors for each
    pair. It has 32 bits, at which millions of scores would tie by chance and so bend the ROC. Adding one term in 64
    bits keeps them apart.
    """
    lead, rest = units[:, 0].copy(), units[:, 1:].astype(np.float32)
    firsts, place = used_rows(first, len(units))
    blocks = (place // _BLOCK_VECTORS).astype(np.min_scalar_type(len(firsts) // _BLOCK_VECTORS))[first]
    order, cosines = np.argsort(blocks, kind="stable"), np.empty(len(first))
    members = np.split(order, np.searchsorted(blocks[order], np.arange(1, blocks.max() + 1, dtype=blocks.dtype)))

    def score(block: int) -> None:
        pairs, start = members[block], block * _BLOCK_VECTORS
        one, other = first[pairs].astype(np.intp), second[pairs].astype(np.intp)
        seconds, column = used_rows(other, len(units))
        products = rest[firsts[start : start + _BLOCK_VECTORS]] @ rest[seconds].T
        cosines[pairs] = lead[one] * lead[other] + products.take((place[one] - start) * len(seconds) + column[other])

    list(parallel_map(score, range(len(members))))
    return cosines


def used_rows(rows: Ints, count: int) -> tuple[Ints, Ints]:
    """The distinct rows, and each row's place among them. `np.unique` would sort millions of repeats."""
    is_used = np.zeros(count, bool)
    is_used[rows] = True
    return np.flatnonzero(is_used), np.cumsum(is_used) - 1
