"""`pifr features`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp


@click.command(cls=GroupedHelp)
@click.argument("source", type=options.EXISTING)
@options.output
@options.dataset
@options.own_data
@options.recipe
@click.option(
    "--from",
    "embeddings",
    type=options.FILE,
    help="Import embeddings from a CSV table, or from an .npz file with the arrays ids and features.",
)
@options.protocol
@options.row
@options.settings
@options.plugins
@options.detector
@options.device
@options.models
@options.workers_or_cluster
def features(source: Path, output: Path, recipe: dict[str, Any], **arguments: Any) -> None:
    """Describe each image by a feature vector.

    SOURCE is a landmarks file, a manifest CSV, a folder with a folder for each subject, a known dataset's folder, or
    a MATLAB file. With --protocol, pifr reads only the protocol's images, and extracts the features that it names.

    \b
    Example:
      pifr features landmarks.npz --extractor sift -o features.npz
    """
    from pifr import api

    made = api.features(source, output, **arguments, **recipe)
    blocks, width = made.block_shape
    click.echo(f"{output}: {len(made.digests)} images, {blocks} x {width} values each, by {made.recipe}")
