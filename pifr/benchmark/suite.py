"""Several sets, read once, on which any number of models are then measured."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pandas as pd

from pifr.benchmark.base import BenchmarkSet, Reading
from pifr.benchmark.embedding import Embedder
from pifr.benchmark.imported import imported_items
from pifr.benchmark.models import Imported, Model
from pifr.benchmark.registry import find_sets
from pifr.datasets.registry import DATASETS
from pifr.errors import InputError, some_of
from pifr.features.describer import Describer
from pifr.io.text_files import column_name
from pifr.results.measures import Metric
from pifr.results.set_figures import can_measure
from pifr.results.set_groups import refuse_idle_grouping
from pifr.tasks.scoring import Outcome
from pifr.tasks.set_test import YAW_GAP, Embeddings, SetTest


@dataclass
class Row:
    """What one model gave: its outcomes by test, and the errors of the sets on which it gave none."""

    model: Model
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Suite:
    """A set that cannot be read, or a model that fails on one, costs only its own cells.

    `tests` are by a key, which for a set's usual test is its name. `unread` has the error of each set that has none.
    """

    def __init__(
        self,
        given: Sequence[str | os.PathLike[str]],
        reading: Reading,
        metrics: Sequence[Metric] = (),
        by: Sequence[str] = (),
        bins: Sequence[float] | None = None,
        keeps_crops: bool = False,
    ) -> None:
        found = find_sets(given)
        owners = {DATASETS[name].images_of for name in found if name in DATASETS}
        if strange := reading.roots.keys() - found.keys() - owners:
            raise InputError(f"--data names {min(strange)}, and the sets are {some_of(found, 10)}")
        self.names, self.asked, self.by = list(found), list(metrics), list(dict.fromkeys(map(column_name, by)))
        self.bins = list(bins or ())
        self.embedder = Embedder(reading, keeps_crops)
        self.sets: dict[str, BenchmarkSet] = {}
        self.tests: dict[str, SetTest] = {}
        self.unread: dict[str, str] = {}
        for name, (path, read) in found.items():
            with _noting(self.unread, [name]):
                one = read(path, name, reading)
                tests = self._with_yaw(one, one.tests({metric.kind for metric in metrics}))
                self.tests |= {f"{name} {place}" if place else name: test for place, test in enumerate(tests)}
                self.sets[name] = one
        if not self.sets:
            raise InputError(next(iter(self.unread.values())))
        if not self.unread:
            self._refuse_idle_options()

    def shown(self) -> dict[str, list[Metric]]:
        """Each set's metrics: those that were asked for, and its usual one if it can give none of them."""
        shown = {}
        for name in self.sets:
            tests = self._tests_of(name).values()
            is_served = any(can_measure(test, metric) for test in tests for metric in self.asked)
            shown[name] = self.asked + list(map(Metric.parse, [] if is_served else self.tests[name].usual_metrics))
        return shown

    def measure(self, label: str, model: Model) -> Row:
        row = Row(model, failures=dict(self.unread))
        with _noting(row.failures, list(self.sets)), ExitStack() as stack:
            models = self.embedder.reading.sources.models
            running = model if isinstance(model, Imported) else stack.enter_context(Describer(model, models))
            for name, one in self.sets.items():
                with _noting(row.failures, [name]):
                    items, images_hash = self._items(one, running, label)
                    for key, test in self._tests_of(name).items():
                        row.outcomes[key] = test.judge(items)
                        row.outcomes[key].facts["images"] = images_hash
        return row

    def _items(self, one: BenchmarkSet, model: Imported | Describer, label: str) -> tuple[Embeddings, str | None]:
        if isinstance(model, Imported):
            return imported_items(model.tables, one, list(self.sets.values())), None
        embeddings, images_hash = self.embedder.embeddings(one, model, label)
        return one.items(embeddings), images_hash

    def _tests_of(self, name: str) -> dict[str, SetTest]:
        return {key: test for key, test in self.tests.items() if test.name == name}

    def _with_yaw(self, one: BenchmarkSet, tests: list[SetTest]) -> list[SetTest]:
        if YAW_GAP not in self.by or YAW_GAP in tests[0].own_columns:
            return tests
        yaws = one.item_yaws(self.embedder.yaws(one))

        def with_yaw(images: pd.DataFrame) -> pd.DataFrame:
            return images.assign(yaw=yaws[images["item"]])

        return [test.with_images(with_yaw) for test in tests]

    def _refuse_idle_options(self) -> None:
        refuse_idle_grouping(self.by, self.bins, self.tests.values())
        kinds = {kind for test in self.tests.values() for kind in test.metric_kinds}
        if idle := [metric for metric in self.asked if metric.kind not in kinds]:
            raise InputError(f"none of the sets gives {idle[0]}; their kinds of metric are {', '.join(sorted(kinds))}")


@contextmanager
def _noting(failures: dict[str, str], names: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        failures |= dict.fromkeys(names, str(error))
