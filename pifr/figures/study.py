"""The data and models behind the figures: Multi-PIE where it is found, and else the synthetic heads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pifr.arrays import Floats
from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.datasets.registry import locate
from pifr.errors import UnavailableError
from pifr.protocol.loading import load_protocol
from pifr.protocol.rows import choose_rows
from pifr.protocol.schema import Protocol, Row
from pifr.results.result import Result
from pifr.runner.jobs import prepared
from pifr.runner.plan import Plan, make_plan, open_data
from pifr.runner.tabulating import reproduce
from pifr.runner.training import Trainer

_STAND_IN_TITLE = "A stand-in in Multi-PIE's layout, not Multi-PIE"


@dataclass(frozen=True)
class Setup:
    """One row on its split."""

    row: Row
    trainer: Trainer

    @cached_property
    def chain(self) -> Chain:
        return self.trainer.fit(self.row)[0].chain

    @property
    def step(self) -> Any:
        return self.chain.links[-1].step

    def tested(self, pose: int, count: int) -> Batch:
        """An image of each of the first `count` test subjects, whom no model has seen."""
        return self._first(self.trainer.split.tested, pose, count)

    def trained(self, pose: int, count: int) -> Batch:
        return self._first(self.trainer.split.train, pose, count)

    def as_images(self, rows: Floats) -> Floats:
        assert self.trainer.lookup.recipe.size is not None
        return rows.reshape(-1, *self.trainer.lookup.recipe.size[::-1])

    def _first(self, samples: pd.DataFrame, pose: int, count: int) -> Batch:
        return self.trainer.lookup.batch(samples[samples["pose"] == str(pose)].sort_values("subject").head(count))


@dataclass
class Study:
    """`lfw_result` is a saved result of rfsme-table4, to draw in place of running that table."""

    roots: Mapping[str, Path] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    lfw_result: Result | None = None
    seed: int = 0
    models: Path | None = None
    _setups: dict[str, Setup] = field(default_factory=dict)

    @cached_property
    def protocol(self) -> Protocol:
        return choose_rows(figure_protocol(self._dataset(), self.settings))

    @property
    def data(self) -> str:
        """What a picture says that it shows."""
        multipie = self._plan.datasets.get("multipie")
        title = _STAND_IN_TITLE if multipie and multipie.stand_in else self.protocol.title
        changed = ", ".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{title} (with {changed})" if changed else title

    def setup(self, row_id: str) -> Setup:
        if row_id not in self._setups:
            with prepared(self._plan_of(row_id)) as ready:  # whose features stay in the cache
                job = ready.jobs[0]
            self._setups[row_id] = Setup(job.row, Trainer(job.split, job.lookup, self.seed))
        return self._setups[row_id]

    def result(self, *row_ids: str) -> Result:
        return reproduce(self._plan_of(*row_ids), self.seed)

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(self.protocol, open_data(self.protocol, self.roots), self.models)

    def _dataset(self) -> str:
        if "heads" in self.roots and "multipie" not in self.roots:
            return "heads"
        try:
            locate("multipie", self.roots)
        except UnavailableError:
            return "heads"
        return "multipie"

    def _plan_of(self, *row_ids: str) -> Plan:
        return replace(self._plan, rows={row_id: self._plan.rows[row_id] for row_id in row_ids})


def figure_protocol(name: str, settings: Mapping[str, Any] | None = None) -> Protocol:
    return load_protocol(Path(__file__).with_name(f"{name}.toml"), settings)
