"""`pifr landmarks`."""

import logging
from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output, check_output_folder
from pifr.errors import some_of


@click.command()
@click.argument("source", type=options.EXISTING)
@options.output
@options.dataset
@options.own_data
@click.option(
    "--from",
    "annotations",
    type=options.EXISTING,
    help="Import points or boxes: a folder of .pts, or a CSV, .mat or .npz.",
)
@click.option(
    "--use",
    type=click.Choice(["auto", "detector", "annotations"]),
    help="auto detects only where nothing is annotated. [default: auto]",
)
@click.option("--sheets", type=options.FOLDER, help="Draw the points and the misses on contact sheets in this folder.")
@options.protocol
@options.settings
@options.models
@options.workers_or_cluster
def landmarks(source: Path, output: Path, sheets: Path | None, **arguments: Any) -> None:
    """Find or import 68 points, a box and a yaw for each image.

    SOURCE is a manifest CSV, a folder with a folder per subject, or a dataset's root.

    \b
    Example:
      pifr landmarks heads/manifest.csv --from heads/landmarks.csv -o landmarks.npz
    """
    from pifr import api

    check_output(output, "landmarks")
    check_output_folder(sheets, "sheet-*.png")
    found = api.landmarks(source, output, **arguments)
    click.echo(f"{output}: {len(found.origin)} images: {found.origin_counts()}")
    if found.missed.any():
        missed = some_of(found.dataset.samples["id"][found.missed])
        logging.getLogger(__name__).warning("no face was found in %s; they stay in, with a fallback", missed)
    if sheets is not None:
        from pifr.landmarks.sheet import write_contact_sheets

        click.echo(f"{sheets}: {len(write_contact_sheets(found, sheets))} contact sheets")
