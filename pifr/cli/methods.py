"""`pifr methods`."""

import json

import click

from pifr.cli import options


@click.command()
@click.argument("names", nargs=-1)
@options.output_format
@options.plugins
def methods(names: tuple[str, ...], output_format: str) -> None:
    """List the methods, or explain the ones that you name.

    \b
    Example:
      pifr methods
      pifr methods lda
    """
    from pifr import api
    from pifr.report.grid import Grid
    from pifr.report.tables import render_grid

    listed = api.methods(names)
    lines = [
        [
            facts["name"],
            (facts["about"] or "").partition("\n")[0],
            ", ".join(facts["uses"]),
            " ".join(f"{key}={value}" for key, value in facts["parameters"].items()),
        ]
        for facts in listed
    ]
    if output_format == "json":
        click.echo(json.dumps(listed, indent=1))
    elif output_format != "table":
        click.echo(render_grid(Grid("", ["name", "about", "uses", "parameters"], lines), output_format, 4))
    elif not names:
        click.echo(render_grid(Grid("", ["name", "about"], [line[:2] for line in lines]), output_format, 2))
    else:
        for facts, (name, _, uses, parameters) in zip(listed, lines, strict=True):
            click.echo(f"{name}: {facts['about']}\n\nUses: {uses or 'features'}\nParameters: {parameters or 'none'}\n")
