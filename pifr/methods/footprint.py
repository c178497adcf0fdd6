"""The memory of methods that work on square matrices, which grows faster than their input."""

from pifr import memory


def require_square_matrices(count: int, side: int, method: str) -> None:
    """Refuse a fit that cannot hold `count` float64 matrices at once, LAPACK's work space included."""
    memory.require(8 * count * side**2, f"{method} in {side:,} dimensions")
