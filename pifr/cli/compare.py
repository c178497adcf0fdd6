"""`pifr compare`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pifr.cli import options


@click.command()
@click.argument("results", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--method", "methods", metavar="ROW", multiple=True, help="The rows, where the results hold more than two."
)
@click.option("--metric", help="[default: the result's first]")
@options.output_format
def compare(results: tuple[Path, ...], methods: tuple[str, ...], metric: str | None, output_format: str) -> None:
    """Test whether two methods differ by more than chance.

    The test is paired, and its units are subjects. The rows come from one result, or one each from two.

    \b
    Example:
      pifr compare demo.npz --method dpfd --method pca+lda
    """
    from pifr import api
    from pifr.report.grids import Grid
    from pifr.report.tables import render_grid

    names, metric, differences = api.compare(results, methods, metric)
    if output_format == "json":
        click.echo(
            json.dumps({"methods": names, "metric": metric, "columns": list(map(asdict, differences))}, indent=1)
        )
        return
    lines = [
        [
            one.column,
            f"{one.first:.2f}",
            f"{one.second:.2f}",
            *(f"{value:+.2f}" for value in (one.difference, *one.interval)),
            f"{one.p_value:.2g}",
        ]
        for one in differences
    ]
    click.echo(
        render_grid(Grid("", [f"{metric} (%)", *names, "difference", "95% from", "to", "p"], lines), output_format)
    )
