"""`pifr protocols`."""

import json
from typing import Any

import click

from pifr.cli import options
from pifr.errors import UnavailableError


@click.group()
def protocols() -> None:
    """List the built-in protocols, or show what one would run.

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
    from pifr.experiment.protocol_files import load_protocol, protocol_names
    from pifr.report.grids import Grid
    from pifr.report.tables import render_grid

    listed: list[dict[str, Any]] = [
        {"name": protocol.name, "datasets": protocol.datasets, "title": protocol.title, "rows": list(protocol.rows)}
        for protocol in map(load_protocol, protocol_names())
    ]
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
def show(
    protocol: str, data: dict[str, str], methods: tuple[str, ...], settings: dict[str, Any], output_format: str
) -> None:
    """Show a protocol's rows, settings and published figures.

    Where its data are present, also show the subjects, cameras, lights and counts that it resolves to, or name what
    is missing. No image is read.

    \b
    Example:
      pifr protocols show rfsme-table2 --set frontal_flash=06
    """
    from pifr.api.arguments import paths_by_name, protocol_to_run
    from pifr.experiment.cells import fill_in, parse_metrics
    from pifr.experiment.plan import make_plan, open_data
    from pifr.experiment.provenance import outline
    from pifr.experiment.result import Result
    from pifr.report.splits import split_facts, split_grid
    from pifr.report.tables import render, render_grid

    chosen = protocol_to_run(protocol, methods, settings)
    plan = None
    try:
        plan = make_plan(chosen, open_data(chosen, paths_by_name(data)))
    except UnavailableError as error:
        if data:
            raise
        click.echo(f"The samples cannot be listed. {error}", err=True)
    summary = fill_in(Result(outline(chosen, plan), {}, {}), parse_metrics(chosen.metrics, chosen.task)).summary
    if output_format == "json":
        click.echo(
            json.dumps(summary.model_dump(mode="json") | {"splits": split_facts(plan) if plan else None}, indent=1)
        )
        return
    click.echo(render(summary, output_format))
    if plan and output_format != "csv":
        click.echo(f"\n{render_grid(split_grid(plan), output_format, 6)}")
