"""Refusing work that cannot fit in memory before it starts, where the system would kill it midway."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from pifr.errors import InputError

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_SMALL_BYTES = 16 << 20  # less than the libraries take, so not worth a look at the system


class TooLargeError(InputError):
    """Says nothing of the data or the method, only of this machine."""


def require(needed: float, what: str) -> None:
    """Refuse `what`, which is about to take `needed` more bytes, if this process can never have them."""
    if needed > _SMALL_BYTES and needed > (left := available()):
        raise TooLargeError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {left / 1e9:,.1f} GB is left; "
            "use fewer or shorter features, fewer workers (-j), or a larger machine"
        )


def available() -> int:
    """The bytes that the machine, the container, Slurm and `ulimit -v` all leave to this process."""
    process = psutil.Process()
    used = process.memory_info()
    # Mapped files count as resident, but give way when memory is short.
    own = used.rss - getattr(used, "shared", 0)
    rooms = [limit - own for limit in (psutil.virtual_memory().total, *_container_limits(), *_slurm_limits())]
    if hasattr(process, "rlimit") and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        rooms.append(address_space - used.vms)
    return max(0, min(rooms))


def _container_limits() -> Iterator[int]:
    """Of this process's control groups and all above them, in either version of Linux's interface."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            for folder in (Path(group), *Path(group).parents):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                with suppress(OSError, ValueError):  # no such group in this container, or "max"
                    yield int(_CGROUPS.joinpath(controllers, *folder.parts[1:], name).read_text())


def _slurm_limits() -> Iterator[int]:
    """Slurm states them in MiB, and may enforce them without a control group."""
    per_node, per_cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if granted := per_node or per_cpu * cpus:
        yield granted << 20
