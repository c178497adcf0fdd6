"""Which rows to run: a protocol's own, ones that a user spells out, and changes to their parameters."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pifr.errors import InputError
from pifr.experiment.protocol import Protocol, Row
from pifr.experiment.splits import Split
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS
from pifr.features.store import IMPORTED
from pifr.methods.registry import USUAL_CHAINS, Spec, build_step, load_plugin, method_names

# Poses that few images share, such as measured angles, are no groups to learn from.
_MIN_IMAGES_PER_POSE = 4
MAX_CANDIDATES = 10_000


def choose_rows(protocol: Protocol, wanted: Sequence[str] = (), imported: Mapping[str, Path] | None = None) -> Protocol:
    """The protocol with only the `wanted` rows (default: all), and with its `step.parameter` overrides applied.

    A row is one of the protocol's, or `[FEATURES+]STEP+STEP...`, where a step may be `FILE.py:Class`. Each name in
    `imported` stands for features from a file, and gets a row of its own unless a wanted one uses it.
    """
    imported = imported or {}
    if taken := [name for name in imported if name in protocol.rows or name in protocol.features]:
        raise InputError(f"{protocol.name} already has a row or features named {taken[0]!r}; choose another name")
    embeddings = protocol.embeddings | {name: str(path) for name, path in imported.items()}
    features = protocol.features | {name: Recipe(extractor=IMPORTED) for name in embeddings}
    rows = dict(protocol.rows) if not wanted else {}
    for expression in wanted:
        if expression in protocol.rows:
            rows[expression] = protocol.rows[expression]
        else:
            rows.update([_spelled_row(expression, protocol, features)])
    for name in imported:
        if all(row.features != name for row in rows.values()):
            rows[name] = Row(features=name, experiments=default_experiments(protocol))
    if not rows:
        raise InputError(f"{protocol.name} has no rows; name some with --method")
    parameters = {key: value for key, value in protocol.overrides.items() if "." in key}
    steps = sorted({step["step"] for row in rows.values() for step in row.steps})
    if idle := [key for key in parameters if key.partition(".")[0] not in steps]:
        raise InputError(f"{idle[0]} changes nothing, as the rows' steps are {', '.join(steps) or 'none'}")
    if reserved := [key for key in parameters if key.partition(".")[2] == "step"]:
        raise InputError(f"{reserved[0]} is no parameter; name another step with --method")
    rows = {name: with_parameters(row, parameters) for name, row in rows.items()}
    for name, row in rows.items():
        _check_steps(f"{protocol.name}: rows.{name}", row)
    return protocol.model_copy(update={"rows": rows, "features": features, "embeddings": embeddings})


def with_parameters(row: Row, values: Mapping[str, Any]) -> Row:
    """Set `step.parameter` values in every step of that name. A value that is set is no longer tuned."""
    split_keys = {tuple(key.split(".", 1)): value for key, value in values.items()}
    steps = [
        step | {key[1]: value for key, value in split_keys.items() if key[0] == step["step"]} for step in row.steps
    ]
    return row.model_copy(
        update={"steps": steps, "grid": {key: row.grid[key] for key in row.grid if key not in values}}
    )


def steps_for(row: Row, split: Split) -> list[Spec]:
    """The row's steps, less those whose `when` the training data do not meet."""
    met = {None: True, "poses": has_pose_groups(split.train["pose"]), "pairs": split.train_pairs is not None}
    return [step for step in row.steps if met[step.get("when")]]


def has_pose_groups(poses: pd.Series) -> bool:
    return 1 < poses.nunique() <= len(poses) / _MIN_IMAGES_PER_POSE and bool((poses != "").all())


def default_experiments(protocol: Protocol) -> list[str]:
    """Where a row that the protocol does not list runs: every experiment if each is a column, else the first."""
    names = list(protocol.experiments)
    columns = {experiment.column for experiment in protocol.experiments.values()} - {None}
    return names if len(columns) == len(names) else names[:1]


def _spelled_row(expression: str, protocol: Protocol, features: dict[str, Recipe]) -> tuple[str, Row]:
    names = [_step_name(part.strip()) for part in expression.split("+")]
    own_features = names[0] in features or names[0] in EXTRACTORS
    if own_features:
        features.setdefault(names[0], Recipe(extractor=names[0]))
    methods = names[own_features:]
    if len(names) == 1 and not own_features and names[0] not in method_names():
        raise InputError(
            f"{expression!r} is no row of {protocol.name} ({', '.join(protocol.rows)}), "
            f"no extractor ({', '.join(EXTRACTORS)}) and no method ({', '.join(method_names())})"
        )
    if not features:
        raise InputError(f"{protocol.name} has no features; name an extractor first, as in pixels+{expression}")
    steps = USUAL_CHAINS.get(methods[0], []) if len(methods) == 1 else []
    row = Row(
        features=names[0] if own_features else next(iter(features)),
        steps=[dict(step) for step in steps] or [{"step": name} for name in methods],
        experiments=default_experiments(protocol),
    )
    return "+".join(names), row


def _step_name(part: str) -> str:
    file, suffix, wanted = part.partition(".py")
    if not suffix or wanted[:1] not in ("", ":"):
        return part
    defined = load_plugin(Path(file + suffix))
    if wanted[1:] in defined or (not wanted and len(defined) == 1):
        return wanted[1:] or defined[0]
    raise InputError(f"{file}.py defines {', '.join(defined)}; name one, as in {file}.py:{defined[0]}")


def _check_steps(place: str, row: Row) -> None:
    """Find a wrong parameter now, not after the rows before it have run."""
    try:
        if math.prod(map(len, row.grid.values())) > MAX_CANDIDATES:
            raise InputError(f"its grid is over the limit of {MAX_CANDIDATES:,} combinations")
        for key, options in row.grid.items():
            name, _, parameter = key.partition(".")
            step = next(step for step in row.steps if step["step"] == name)
            if parameter in ("", "step", "when"):
                raise InputError(f"the grid's key {key!r} is not STEP.PARAMETER")
            for value in options:
                build_step(step | {parameter: value})
        for step in row.steps:
            if step.get("when") not in (None, "poses", "pairs"):
                raise InputError(f'`when` is "poses" or "pairs", not {step["when"]!r}')
            build_step(step)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
