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
    help="A mirror, or a local archive or folder. It is checksummed all the same.",
)
def fetch(name: str, destination: Path | None, source: str | None) -> None:
    """Download a public dataset or one of dlib's models.

    NAME is coil20, lfw, dlib-68, dlib-5, dlib-resnet or dlib-cnn. For a licensed dataset, it says where to apply.

    \b
    Example:
      pifr fetch coil20
    """
    from pifr import downloads

    click.echo(downloads.fetch(name, destination, source))
    click.echo(downloads.DOWNLOADS[name].note, err=True)
