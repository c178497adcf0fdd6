"""Trying a row's parameters on development data. No image of the reported test is scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pifr.errors import InputError, some_of
from pifr.experiment.development import development_split
from pifr.experiment.plan import Plan, make_plan, open_data
from pifr.experiment.protocol import Protocol
from pifr.experiment.rows import choose_rows
from pifr.experiment.runner import prepare_jobs
from pifr.experiment.training import Trainer, ranked_candidates


@dataclass(frozen=True)
class Candidate:
    """`value` is rank-1 or accuracy on the development data, in percent."""

    parameters: dict[str, Any]
    value: float


@dataclass(frozen=True)
class Tuning:
    """`candidates` go from best to worst, and `data` says what they were tried on."""

    row: str
    data: str
    candidates: list[Candidate]

    @property
    def best(self) -> dict[str, Any]:
        return self.candidates[0].parameters


def tune(
    protocol: Protocol,
    roots: Mapping[str, Path],
    grid: Mapping[str, list[Any]],
    split: int,
    seed: int,
    models: Path | None,
) -> Tuning:
    """Search `grid`, or else the row's own, for the protocol's only row. Keys without a step belong to its last."""
    ((row_id, row),) = protocol.rows.items()
    steps = [step["step"] for step in row.steps]
    main = row_id if row_id in steps else steps[-1] if steps else ""
    grid = {key if "." in key else f"{main}.{key}": values for key, values in grid.items()} or row.grid
    if not grid or any(key.partition(".")[0] not in steps for key in grid):
        raise InputError(
            f"say what to try with --grid STEP.PARAMETER=A,B,C; the steps of {row_id} are {', '.join(steps) or 'none'}"
        )
    row = row.model_copy(update={"grid": grid})
    protocol = choose_rows(protocol.model_copy(update={"rows": {row_id: row}, "overrides": {}}))
    plan, data = _development_plan(make_plan(protocol, open_data(protocol, roots)), split)
    trainers = [Trainer(job.split, job.source, seed) for job in prepare_jobs(plan, seed, models)]
    return Tuning(row_id, data, [Candidate(values, 100 * share) for values, share in ranked_candidates(row, trainers)])


def _development_plan(plan: Plan, split: int) -> tuple[Plan, str]:
    protocol = plan.protocol
    ((row_id, row),) = protocol.rows.items()
    if not protocol.development:
        count = min(map(len, plan.splits.values()))
        if split > count:
            raise InputError(f"there is no split {split}; they are numbered from 1 to {count}")
        plan.splits = {name: [development_split(splits[split - 1])] for name, splits in plan.splits.items()}
        others = f" of split {split}, whom the other splits test" * (count > 1)
        return plan, f"held-out training subjects{others}"
    rows = {row_id: row.model_copy(update={"experiments": []})}
    development = make_plan(
        protocol.model_copy(update={"experiments": protocol.development, "rows": rows}), plan.datasets
    )
    used = development.samples_of([row_id])
    for reported in plan.splits_of(row_id):
        if len(shared := used.merge(reported.probes, on=["dataset", "id"])):
            raise InputError(f"the development experiments use reported probes: {some_of(shared['id'], 3)}")
    return development, f"the development experiments {', '.join(protocol.development)}"
