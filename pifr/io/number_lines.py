"""Writing millions of lines of numbers, with arrays of bytes in place of a Python string for each."""

from functools import cache

import numpy as np

from pifr.arrays import Array, Floats

_GROUP = 10_000  # four digits
_POWERS = 10.0 ** np.arange(13)


def spelled(numbers: Floats) -> Array:
    """As bytes for `joined_lines` that read back as the same numbers: `%.9g` of a float32, and else its `repr`."""
    if numbers.dtype != np.float32:
        return np.array(list(map(repr, numbers.tolist())), "S")
    sizes = np.abs(numbers, dtype=float)
    is_usual = (sizes >= 1 / _GROUP) & (sizes < _GROUP)
    sizes[~is_usual] = 1
    decimals = 8 - np.floor(np.log10(sizes)).astype(np.intp)
    # A float32 times 10**12 is exact in 64 bits, so this rounds as printf does.
    rest = np.rint(sizes * _POWERS[decimals]).astype(np.int64) * _POWERS[::-1].astype(np.int64)[decimals]
    wholes, fractions = _groups()
    whole, rest = np.divmod(rest, _GROUP**3)
    parts = [np.where(numbers < 0, b"-", b""), wholes[whole], np.where(rest > 0, b".", b"")]
    for unit in (_GROUP**2, _GROUP, 1):
        group = rest // unit
        rest -= group * unit
        parts.append(fractions[group + _GROUP * (rest == 0)])
    texts = side_by_side(parts)
    texts[~is_usual] = [b"%.9g" % number for number in numbers[~is_usual].tolist()]
    return texts


def joined_lines(*columns: Array) -> bytes:
    """A line for each row of these columns of bytes, without the NUL characters that pad them."""
    return side_by_side([*columns, np.full(len(columns[0]), b"\n")]).tobytes().translate(None, b"\0")


def side_by_side(columns: list[Array]) -> Array:
    """One column of bytes from several, whose padding stays inside it."""
    records = np.rec.fromarrays(columns)
    return np.asarray(records).view(f"S{records.itemsize}")


@cache
def _groups() -> tuple[Array, Array]:
    """Each group as it stands before the point; and after it, in full and then without zeros at its end."""
    full = [b"%04d" % group for group in range(_GROUP)]
    return np.array([b"%d" % group for group in range(_GROUP)]), np.array(full + [text.rstrip(b"0") for text in full])
