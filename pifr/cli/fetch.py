"""`pifr fetch`."""

from pathlib import Path

import click

from pifr.cli import options


@click.command()
@click.argument("name")
@click.option(
    "--to", "destination", type=options.FOLDER, help="The folder to fill. [default: in the cache, where pifr looks]"
)
@click.option(
    "--from",
    "source",
    metavar="URL|PATH",
    help="Take the files from this mirror, archive or folder. Their checksums are still verified.",
)
def fetch(name: str, destination: Path | None, source: str | None) -> None:
    """Download a public dataset or a face model.

    NAME is a dataset (coil20, lfw) or a model (yunet, mesh, sface, dlib-68, dlib-resnet, dlib-cnn). For a
    licensed dataset, pifr says where to apply.

    \b
    Example:
      pifr fetch coil20
    """
    from pifr import api

    click.echo(api.fetch(name, destination, source))
