"""`pifr report`."""

import glob
from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output, check_output_folder
from pifr.errors import InputError

MOST_ERRORS = 200


@click.command()
@click.argument("results", nargs=-1, required=True, type=options.FILE)
@options.output
@options.metrics
@click.option(
    "--errors",
    type=click.IntRange(0, MOST_ERRORS),
    default=0,
    metavar="N",
    help="Show each row's N worst errors. The page then holds the dataset's images.",
)
@options.assignments("--data", metavar="NAME=ROOT", help="Where the images are now. [default: where they were]")
@click.option("--plots", type=options.FOLDER, help="Also write each plot as PDF and PNG, and the tables as LaTeX.")
@options.title()
@options.labels(callback=lambda _, __, items: options.by_row(items))
@click.option("--counts", is_flag=True, help="Give the LaTeX tables each row's 95% interval and count.")
def report(results: tuple[Path, ...], output: Path, plots: Path | None, **arguments: Any) -> None:
    """Write saved results as one HTML page with plots.

    It opens with each result's table, its plot by pose, and which differences are more than chance. Intervals, counts,
    curves and settings are one click deeper. Each --metric adds a table.

    \b
    Example:
      pifr report demo.npz -o report.html --metric eer --errors 3 --plots plots
    """
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so its name must end in .html; {output} does not")
    check_output(output)
    check_output_folder(
        plots, *(f"*{glob.escape(result.stem)}-*.{suffix}" for result in results for suffix in ("png", "pdf", "tex"))
    )

    from pifr import api

    click.echo("\n".join(map(str, api.report(results, output, plots=plots, **arguments))))
