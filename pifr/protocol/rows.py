"""Which rows to run: a protocol's own, ones that a user spells out, and changes to their parameters."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from pifr.chain.registry import Spec, build_step
from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.features.store import IMPORTED
from pifr.protocol.expressions import spelled_row
from pifr.protocol.schema import FEATURES, IN_MEMORY, Experiment, Protocol, Row, parameters_in

# Poses that few images share, such as measured angles, are no groups to learn from.
_MIN_IMAGES_PER_POSE = 4
MAX_CANDIDATES = 10_000


def choose_rows(protocol: Protocol, wanted: Sequence[str] = (), imported: Mapping[str, str] | None = None) -> Protocol:
    """The protocol with only the `wanted` rows (default: all), and with its `STEP.PARAMETER` overrides applied.

    A row is one of the protocol's, or an expression. `imported` has files of features, by NAME or NAME:DATASET. Each
    name gets a row of its own unless a wanted one uses it.
    """
    added = _files_by_name(imported or {}, protocol)
    embeddings = protocol.embeddings | added
    features = protocol.features | {name: Recipe(extractor=IMPORTED) for name in embeddings}
    rows, usual = {} if wanted else dict(protocol.rows), default_experiments(protocol.experiments)
    for expression in wanted:
        if expression in protocol.rows:
            rows[expression] = protocol.rows[expression]
        else:
            row_id, row, recipes = spelled_row(expression, protocol.rows, features)
            rows[row_id], features = row.model_copy(update={"experiments": usual}), features | recipes
    used = {name for row in rows.values() for name in row.tried_features}
    rows |= {name: Row(features=name, experiments=usual) for name in added if name not in used}
    if not rows:
        raise InputError(f"{protocol.name} has no rows; name some with --method")
    try:
        rows = with_overrides(rows, protocol.overrides, keeping=rows.keys() - protocol.rows.keys())
    except InputError as error:
        raise InputError(f"{protocol.name}: {error}") from None
    return protocol.model_copy(update={"rows": rows, "features": features, "embeddings": embeddings})


def with_overrides(
    rows: Mapping[str, Row], overrides: Mapping[str, Any], keeping: Collection[str] = ()
) -> dict[str, Row]:
    """The rows with the user's parameters, all checked. Those of the rows in `keeping` that are spelled out stay."""
    parameters = parameters_in(overrides)
    steps = sorted({step["step"] for row in rows.values() for step in row.steps})
    if idle := [key for key in parameters if key.partition(".")[0] not in steps]:
        raise InputError(f"{idle[0]} changes nothing, as the rows' steps are {', '.join(steps) or 'none'}")
    if reserved := [key for key in parameters if key.partition(".")[2] == "step"]:
        raise InputError(f"{reserved[0]} is not a parameter; name another step with --method")
    changed = {}
    for name, row in rows.items():
        own = {f"{step['step']}.{key}" for step in row.steps for key in step} if name in keeping else ()
        changed[name] = with_parameters(row, {key: value for key, value in parameters.items() if key not in own})
        check_steps(name, changed[name])
    return changed


def with_parameters(row: Row, values: Mapping[str, Any]) -> Row:
    """Set `step.parameter` values in every step of that name. A value that is set is no longer tuned."""
    split_keys = {tuple(key.split(".", 1)): value for key, value in values.items()}
    steps = [
        step | {key[1]: value for key, value in split_keys.items() if key[0] == step["step"]} for step in row.steps
    ]
    return row.model_copy(
        update={"steps": steps, "grid": {key: row.grid[key] for key in row.grid if key not in values}}
    )


def steps_for(row: Row, poses: pd.Series, has_pairs: bool) -> list[Spec]:
    """The row's steps, less those whose `when` the training data do not meet."""
    met = {None: True, "poses": has_pose_groups(poses), "pairs": has_pairs}
    return [step for step in row.steps if met[step.get("when")]]


def has_pose_groups(poses: pd.Series) -> bool:
    return 1 < poses.nunique() <= len(poses) / _MIN_IMAGES_PER_POSE and bool((poses != "").all())


def default_experiments(experiments: Mapping[str, Experiment]) -> list[str]:
    """Where a row that the protocol does not list runs: every experiment if each is a column, else the first."""
    columns = {experiment.column for experiment in experiments.values()} - {None}
    return list(experiments)[: None if len(columns) == len(experiments) else 1]


def _files_by_name(imported: Mapping[str, str], protocol: Protocol) -> dict[str, str | dict[str, str]]:
    files: dict[str, Any] = {}
    for key, file in imported.items():
        name, _, dataset = key.partition(":")
        if name in protocol.rows or name in protocol.features:
            raise InputError(f"{protocol.name} already has a row or features named {name!r}; choose another name")
        if dataset and dataset not in protocol.datasets:
            raise InputError(f"{protocol.name} has no dataset {dataset!r}; it has {', '.join(protocol.datasets)}")
        if dataset and (name in imported or file == IN_MEMORY):
            raise InputError(f"the features {name} need either one file, or a file for each dataset")
        files[name] = files.get(name, {}) | {dataset: file} if dataset else file
    return files


def check_steps(row_id: str, row: Row) -> None:
    """Find a wrong parameter now, not after the rows before it have run."""
    try:
        if math.prod(map(len, row.grid.values())) > MAX_CANDIDATES:
            raise InputError(f"its grid is over the limit of {MAX_CANDIDATES:,} combinations")
        for key in (key for key in row.grid if key != FEATURES):
            name, _, parameter = key.partition(".")
            step = next(step for step in row.steps if step["step"] == name)
            if parameter in ("", "step", "when"):
                raise InputError(f"the grid's key {key!r} is not STEP.PARAMETER")
            for value in row.grid[key]:
                build_step(step | {parameter: value})
        for step in row.steps:
            if step.get("when") not in (None, "poses", "pairs"):
                raise InputError(f'`when` is "poses" or "pairs", not {step["when"]!r}')
            build_step(step)
    except InputError as error:
        raise InputError(f"rows.{row_id}: {error}") from None
