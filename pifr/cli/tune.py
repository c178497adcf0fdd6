"""`pifr tune`."""

import json
import shlex
from dataclasses import asdict
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp


@click.command(cls=GroupedHelp)
@click.argument("target", shell_complete=options.complete_protocol)
@click.option(
    "--method", required=True, metavar="ROW", help="The row to tune: one of the protocol's, or a chain such as pca+lda."
)
@options.assignments(
    "--grid",
    metavar="KEY=A,B,C",
    convert=options.literal,
    help="Values to try, as in lda.ridge=0.1,1. [default: the row's grid, or the method's]",
)
@click.option(
    "--split", type=click.IntRange(min=1), default=1, help="The split whose training data to use. [default: 1]"
)
@options.data
@options.embeddings
@options.settings
@options.dataset
@options.own_data
@options.own_landmarks
@options.recipe
@options.holdout
@options.output_format
@options.seed
@options.plugins
@options.detector
@options.models
@options.workers_or_cluster
def tune(target: str, method: str, grid: dict[str, Any], output_format: str, **arguments: Any) -> None:
    """Choose a method's parameters without the test data.

    TARGET is a protocol, a features file, or your own data as for `pifr run`. The parameters are tried on the
    protocol's development data, or else on subjects held out from training.

    \b
    Example:
      pifr tune demo --method lsml --grid ridge=0.01,0.1,1
    """
    from pifr import api
    from pifr.protocol.schema import OwnData
    from pifr.report.grid import Grid
    from pifr.report.tables import render_grid

    own_data = {key: arguments.pop(key) for key in OwnData.model_fields if key in arguments}
    listed = {key: values if isinstance(values, list) else [values] for key, values in grid.items()}
    tuning = api.tune(target, method, listed, own_data=own_data, **arguments)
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
