"""Running on several machines."""

import platform
from contextlib import AbstractContextManager
from functools import partial

from pifr.errors import InputError, UnavailableError
from pifr.plugins import registrations
from pifr.runner import cache


def scheduler(address: str) -> AbstractContextManager[None]:
    """Run the block's images, folds, repeats and encoders on the Dask cluster whose scheduler is at `address`."""
    try:
        from pifr.parallel.cluster import connected
    except ModuleNotFoundError:
        raise UnavailableError("a scheduler needs Dask; install pifr with its extra [dask]") from None
    same_code = partial(_refuse_other_code, _code_versions())
    return connected(address, lambda: [same_code, *registrations()])


def _code_versions() -> list[str]:
    return [cache.code_version(kind) for kind in cache.KINDS]


def _refuse_other_code(expected: list[str]) -> None:
    """Its numbers would be reported, and cached, as those of the command's own code."""
    if _code_versions() != expected:
        raise InputError(
            f"the Dask worker on {platform.node()} has another version of pifr, NumPy, SciPy, Numba, "
            "Pillow or OpenCV; start the workers from the command's own environment"
        )
