"""`pifr features`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output


@click.command()
@click.argument("source", type=options.EXISTING)
@options.output
@options.dataset
@options.own_data
@options.recipe
@click.option(
    "--from", "embeddings", type=options.FILE, help="Import an .npz with the arrays ids and features, in any row order."
)
@options.protocol
@options.row
@options.settings
@options.models
@options.workers_or_cluster
def features(source: Path, output: Path, recipe: dict[str, Any], **arguments: Any) -> None:
    """Describe each image by a feature vector.

    SOURCE is a landmarks file, a manifest CSV, a folder with a folder per subject, a dataset's root, or a MATLAB file
    with fea and gnd. With --protocol, pifr reads only the protocol's images, and uses its row's recipe.

    \b
    Example:
      pifr features landmarks.npz --extractor sift -o features.npz
    """
    from pifr import api

    check_output(output, "features")
    made = api.features(source, output, **arguments, **recipe)
    blocks, width = made.block_shape
    click.echo(f"{output}: {len(made.digests)} images, {blocks} x {width} values each, by {made.recipe}")
