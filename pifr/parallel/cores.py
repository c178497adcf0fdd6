"""The cores that a command may use, and how many of them are at work."""

import os
import threading
from functools import cached_property


class Cores:
    def __init__(self, count: int | None = None) -> None:
        self._asked = count
        self._busy = 1  # the thread that hands out the work
        self._lock = threading.Lock()

    @cached_property
    def count(self) -> int:
        return self._asked or _allowed()

    def take_idle(self) -> bool:
        """Count one more as busy, if one is idle."""
        with self._lock:
            idle = self._busy < self.count
            self._busy += idle
            return idle

    def change_busy(self, by: int) -> None:
        with self._lock:
            self._busy += by


def _allowed() -> int:
    """joblib respects CPU affinity and container quotas, which Slurm does not always set."""
    from joblib import cpu_count

    granted = (os.environ.get(f"SLURM_CPUS_{scope}", "") for scope in ("PER_TASK", "ON_NODE"))
    return min([cpu_count(), *(int(count) for count in granted if count.isdecimal() and int(count))])
