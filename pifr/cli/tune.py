"""`pifr tune`."""

import json
import shlex
from dataclasses import asdict
from typing import Any

import click

from pifr.cli import options

_OWN_DATA_OPTIONS = ("pattern", "pairs", "annotations", "split_file", "split_seed", "train_share", "keep_together")


@click.command()
@click.argument("target", shell_complete=options.complete_protocol)
@click.option("--method", required=True, metavar="ROW", help="A row's id, or [FEATURES+]METHOD[+METHOD...].")
@options.assignments(
    "--grid",
    metavar="KEY=A,B,C",
    convert=options.literal,
    help="Values to try for a STEP.PARAMETER. [default: the row's grid]",
)
@click.option("--split", type=click.IntRange(min=1), default=1, help="Whose training data to use.")
@options.data
@options.embeddings
@options.settings
@options.own_data
@options.own_landmarks
@options.recipe
@options.holdout
@options.output_format
@options.seed
@options.plugins
@options.models
@options.workers_or_cluster
def tune(
    target: str, method: str, grid: dict[str, Any], recipe: dict[str, Any], output_format: str, **arguments: Any
) -> None:
    """Search a method's parameters on development data only.

    TARGET is a protocol, a features file, or your own data as for `pifr run`. The development data are the protocol's,
    or else held-out training subjects.

    \b
    Example:
      pifr tune demo --method lsml --grid ridge=0.01,0.1,1
    """
    from pifr import api
    from pifr.api.running import is_protocol, own_protocol
    from pifr.errors import InputError
    from pifr.report.grids import Grid
    from pifr.report.tables import render_grid

    own = {key: arguments.pop(key) for key in _OWN_DATA_OPTIONS}
    protocol: Any = target
    if not is_protocol(target):
        shared = {key: arguments.pop(key) for key in ("features", "settings")}
        protocol = own_protocol(target, [method], recipe=recipe, **shared, **own)
        method = next(iter(protocol.rows))
    elif recipe or any(value is not None for value in own.values()):
        raise InputError(f"{target} is a protocol, which states its own data and features")
    tuning = api.tune(
        protocol,
        method,
        {key: values if isinstance(values, list) else [values] for key, values in grid.items()},
        **arguments,
    )
    if output_format == "json":
        click.echo(json.dumps(asdict(tuning) | {"best": tuning.best}, indent=1))
        return
    lines = [[*map(str, candidate.parameters.values()), f"{candidate.value:.2f}"] for candidate in tuning.candidates]
    click.echo(render_grid(Grid("", [*tuning.best, "development (%)"], lines), output_format, 0))
    flags = [
        word
        for key, value in tuning.best.items()
        for word in ("--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}")
    ]
    click.echo(f"Best on {tuning.data}: {shlex.join(flags)}", err=output_format != "table")
