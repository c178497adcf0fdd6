"""Trying a row's parameters on development data. No image of the reported test is scored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pifr.chain.registry import METHODS
from pifr.errors import InputError, some_of
from pifr.methods.grids import USUAL_GRIDS
from pifr.protocol.rows import check_steps
from pifr.protocol.schema import Experiment, Row
from pifr.runner.jobs import prepared, run_jobs
from pifr.runner.plan import Plan, resolved
from pifr.runner.training import Trainer, ranked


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
    reported: Plan, development: Mapping[str, Experiment], grid: Mapping[str, list[Any]], split: int, seed: int
) -> Tuning:
    """Search a grid for the plan's only row, on the `development` experiments or else on one split's training data."""
    ((row_id, row),) = reported.rows.items()
    row = _with_grid(row_id, row, grid)
    if development and split != 1:
        raise InputError("--split does not apply, as the protocol has development experiments of its own")
    plan, data = _on_experiments(reported, development) if development else _on_training_data(reported, split)
    plan = replace(plan, rows={row_id: row.model_copy(update={"experiments": list(plan.splits)})})
    with prepared(plan) as ready:
        tried = [output for output in run_jobs(ready.jobs, Trainer.try_grid, seed) if isinstance(output, list)]
    return Tuning(row_id, data, [Candidate(values, 100 * share) for values, share in ranked(row, tried)])


def _with_grid(row_id: str, row: Row, grid: Mapping[str, list[Any]]) -> Row:
    """The given grid, else the row's, else its main step's usual one. Keys without a step belong to that step."""
    steps = [step["step"] for step in row.steps]
    tunable = [name for name in steps if name in USUAL_GRIDS or name not in METHODS.builtin]
    main = row_id if row_id in steps else (tunable or steps or [""])[-1]
    usual = {} if row.grid else USUAL_GRIDS.get(main, {})
    grid = {key if "." in key else f"{main}.{key}": values for key, values in (grid or usual).items()} or row.grid
    row = row.model_copy(update={"grid": grid})
    if not grid or not set(row.grid_steps) <= set(steps):
        raise InputError(
            f"say what to try with --grid STEP.PARAMETER=A,B,C; the steps of {row_id} are {', '.join(steps) or 'none'}"
        )
    check_steps(row_id, row)
    return row


def _on_training_data(reported: Plan, split: int) -> tuple[Plan, str]:
    count = min(map(len, reported.splits.values()))
    if split > count:
        raise InputError(f"there is no split {split}; they are numbered from 1 to {count}")
    splits = {name: [own[split - 1].development()] for name, own in reported.splits.items()}
    others = f" of split {split}, whom the other splits test" * (count > 1)
    return replace(reported, splits=splits), f"held-out training subjects{others}"


def _on_experiments(reported: Plan, experiments: Mapping[str, Experiment]) -> tuple[Plan, str]:
    splits = {name: resolved(name, experiment, reported.datasets) for name, experiment in experiments.items()}
    tables = [table for own in splits.values() for split in own for table in split.parts().values()]
    used = {image for table in tables for image in zip(table["dataset"], table["id"], strict=True)}
    for split in (split for own in reported.splits.values() for split in own):
        *_, probes = split.parts().values()
        if shared := [
            name for dataset, name in zip(probes["dataset"], probes["id"], strict=True) if (dataset, name) in used
        ]:
            raise InputError(f"the development experiments use reported probes: {some_of(shared, 3)}")
    return replace(reported, experiments=experiments, splits=splits), f"the development experiments {', '.join(splits)}"
