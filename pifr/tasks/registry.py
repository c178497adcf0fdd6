"""Every task that a protocol or a result can name. Only a result names those of a benchmark's sets."""

from pifr.errors import InputError
from pifr.tasks.identification import Identification
from pifr.tasks.pair_test import PairTest
from pifr.tasks.search_test import SearchTest
from pifr.tasks.set_test import SetTest
from pifr.tasks.task import Task
from pifr.tasks.verification import Verification

_OF_PROTOCOLS: dict[str, type[Task]] = {task.kind: task for task in (Identification, Verification)}
TASKS = _OF_PROTOCOLS | {task.kind: task for task in (SetTest, PairTest, SearchTest)}


def task_named(kind: str) -> type[Task]:
    if kind not in _OF_PROTOCOLS:
        raise InputError(f"there is no task {kind!r}; choose from {', '.join(_OF_PROTOCOLS)}")
    return TASKS[kind]
