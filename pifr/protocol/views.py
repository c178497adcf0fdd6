"""Ways of scoring and tabulating that a user can lay over any protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pifr.errors import InputError
from pifr.parameters import checked
from pifr.protocol.schema import Columns, Experiment, Protocol


@dataclass(frozen=True)
class View:
    """Each field is a key of a protocol's experiments, `metrics` apart. What is left unset stays the protocol's."""

    metrics: Sequence[str] = ()
    by: str | Sequence[str] | None = None
    pool_sides: bool = False
    bins: Sequence[float] | None = None
    combine: Literal["max", "mean"] | None = None
    open_set: bool = False
    shared_subjects: bool = False

    @property
    def recorded(self) -> dict[str, Any]:
        """What is set, for the result's record."""
        return {name: value for name, value in vars(self).items() if value and name != "metrics"}

    @property
    def columns(self) -> Columns | None:
        given = {name: value for name, value in self.recorded.items() if name in Columns.model_fields}
        return checked(Columns, **given) if given else None

    def applied_to(self, experiment: Experiment) -> Experiment:
        changes = {name: value for name, value in self.recorded.items() if name in Experiment.model_fields}
        return experiment.model_copy(
            update=changes | ({"column": None, "columns": self.columns} if self.columns else {})
        )

    def laid_over(self, protocol: Protocol) -> Protocol:
        rows = protocol.rows
        if self.columns:
            if any(len(protocol.experiments_of(row)) > 1 for row in rows.values()):
                raise InputError(f"the columns of {protocol.name} are different experiments, and cannot be regrouped")
            # The paper's figures are for the paper's columns.
            rows = {name: row.model_copy(update={"published": {}}) for name, row in rows.items()}
        return protocol.model_copy(
            update={
                "experiments": {name: self.applied_to(one) for name, one in protocol.experiments.items()},
                "rows": rows,
                "metrics": list(self.metrics) or protocol.metrics,
                "overrides": protocol.overrides | self.recorded,
            }
        )
