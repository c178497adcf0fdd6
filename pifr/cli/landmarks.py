"""`pifr landmarks`."""

import logging
from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.overwrites import check_output, check_output_folder
from pifr.errors import some_of


@click.command(cls=GroupedHelp)
@click.argument("source", type=options.EXISTING)
@options.output
@options.dataset
@options.own_data
@click.option(
    "--from",
    "annotations",
    type=options.EXISTING,
    help="Import landmarks or face boxes from a table, an .npz or .mat file, or a folder of .pts files.",
)
@click.option(
    "--use",
    type=click.Choice(["auto", "detector", "annotations"]),
    help="Where the faces come from. auto runs the detector only on images with no annotation. [default: auto]",
)
@click.option(
    "--sheets", type=options.FOLDER, help="Draw the faces on contact sheets in this folder, so that you can check them."
)
@options.protocol
@options.settings
@options.detector
@options.models
@options.workers_or_cluster
def landmarks(source: Path, output: Path, sheets: Path | None, **arguments: Any) -> None:
    """Find each image's face, with its landmarks and yaw.

    SOURCE is a manifest CSV, a folder with a folder for each subject, or a known dataset's folder.

    \b
    Example:
      pifr landmarks heads/manifest.csv --from heads/landmarks.csv -o landmarks.npz
    """
    from pifr import api

    check_output(output, "landmarks")
    check_output_folder(sheets, "sheet-*.png")
    found = api.landmarks(source, output, sheets=sheets, **arguments)
    click.echo(f"{output}: {len(found.origin)} images: {found.origin_counts()}")
    if found.missed.any():
        missed = some_of(found.dataset.samples["id"][found.missed])
        logging.getLogger(__name__).warning(
            "no face was found in %s; the centre of each such image is used instead", missed
        )
    if sheets is not None:
        click.echo(f"{sheets}: contact sheets")
