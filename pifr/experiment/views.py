"""Ways of scoring and tabulating that a user can lay over any protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from pifr.errors import InputError, explain
from pifr.experiment.protocol import Columns, Protocol


@dataclass(frozen=True)
class View:
    """Each field is a key of a protocol's experiments, `metrics` apart. What is left unset stays the protocol's."""

    metrics: Sequence[str] = ()
    by: str | None = None
    pool_sides: bool = False
    bins: Sequence[float] | None = None
    combine: Literal["max", "mean"] | None = None
    open_set: bool = False
    shared_subjects: bool = False

    def laid_over(self, protocol: Protocol) -> Protocol:
        changes: dict[str, Any] = {
            name: value for name in ("combine", "open_set", "shared_subjects") if (value := getattr(self, name))
        }
        columns = {name: value for name in ("by", "pool_sides", "bins") if (value := getattr(self, name))}
        recorded = changes | columns
        rows = protocol.rows
        if columns:
            if any(len(protocol.experiments_of(row)) > 1 for row in rows.values()):
                raise InputError(f"the columns of {protocol.name} are different experiments, and cannot be regrouped")
            try:
                changes |= {"column": None, "columns": Columns(**columns)}
            except ValidationError as error:
                raise InputError(explain(error)) from None
            # The paper's figures are for the paper's columns.
            rows = {name: row.model_copy(update={"published": {}}) for name, row in rows.items()}
        return protocol.model_copy(
            update={
                "experiments": {
                    name: experiment.model_copy(update=changes) for name, experiment in protocol.experiments.items()
                },
                "rows": rows,
                "metrics": list(self.metrics) or protocol.metrics,
                "overrides": protocol.overrides | recorded,
            }
        )
