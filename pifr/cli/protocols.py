"""`pifr protocols`."""

import json
from typing import Any

import click

from pifr.cli import options


@click.group()
def protocols() -> None:
    """List the built-in tables, or show what one would run.

    \b
    Example:
      pifr protocols show demo
    """


@protocols.command("list")
@options.output_format
def list_protocols(output_format: str) -> None:
    """List the built-in protocols and the datasets that they need.

    \b
    Example:
      pifr protocols list
    """
    from pifr import api
    from pifr.report.grid import Grid
    from pifr.report.tables import render_grid

    listed = api.protocols()
    lines = [[facts["name"], ", ".join(facts["datasets"]), facts["title"]] for facts in listed]
    grid = Grid("", ["name", "datasets", "title"], lines)
    click.echo(json.dumps(listed, indent=1) if output_format == "json" else render_grid(grid, output_format, 3))


@protocols.command()
@click.argument("protocol", shell_complete=options.complete_protocol)
@options.data
@options.methods
@options.settings
@options.output_format
@options.plugins
def show(output_format: str, **arguments: Any) -> None:
    """Show a protocol's rows, settings and published figures.

    If you have its data, this also counts the subjects, cameras and lights that it would use, or names what is
    missing. No image is read.

    \b
    Example:
      pifr protocols show rfsme-table2 --set frontal_flash=06
    """
    from pifr import api
    from pifr.report.splits import split_grid
    from pifr.report.tables import render, render_grid

    result, splits = api.show_protocol(**arguments)
    if output_format == "json":
        click.echo(json.dumps(result.summary.model_dump(mode="json") | {"splits": splits}, indent=1))
        return
    click.echo(render(result.summary, output_format))
    if splits and output_format != "csv":
        click.echo(f"\n{render_grid(split_grid(splits), output_format, 6)}")
