"""`pifr compare`."""

from typing import Any

import click

from pifr.cli import options


@click.command()
@click.argument("results", nargs=-1, required=True, type=options.FILE)
@click.option("--method", "methods", metavar="[FILE:]ROW", multiple=True, help="Test only these rows. [default: all]")
@click.option(
    "--against",
    metavar="[FILE:]ROW",
    help="The row that the others are tested against. [default: the second of two, and the first of more]",
)
@click.option("--metric", help="The metric to compare by. [default: the result's first]")
@options.output_format
def compare(output_format: str, **arguments: Any) -> None:
    """Test whether methods differ by more than chance.

    The rows come from one result or from several, and must have been tested on the same split. Two rows are
    compared in every column. With more rows, each one's average is compared with that of the row named by --against.

    \b
    Example:
      pifr compare demo.npz --method dpfd --method pca+lda
    """
    from pifr import api
    from pifr.report.differences import render_differences

    click.echo(render_differences(*api.compare(**arguments), output_format))
