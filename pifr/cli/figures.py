"""`pifr figures`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output_folder
from pifr.figures import FIGURES


@click.command()
@click.option("-o", "--output", type=options.FOLDER, required=True, help="The folder to write.")
@click.option(
    "--only",
    type=click.Choice(list(FIGURES), case_sensitive=False),
    multiple=True,
    help="Draw only this figure. Repeatable.",
)
@options.data
@options.settings
@click.option(
    "--lfw-result",
    type=options.FILE,
    help="A saved result to draw the ROC from. [default: rfsme-table4.npz beside the folder or in out/, if any]",
)
@options.seed
@options.models
@options.workers
def figures(output: Path, **arguments: Any) -> None:
    """Draw the two papers' figures, as PNG and PDF.

    They show Multi-PIE and LFW if you have those datasets, and otherwise synthetic heads. Each picture says which.

    \b
    Example:
      pifr figures --only dpfd-3 --only rfsme-6 -o figures
    """
    from pifr import api

    check_output_folder(output, "*-figure?.png", "*-figure?.pdf")
    click.echo("\n".join(map(str, api.figures(output, **arguments))))
