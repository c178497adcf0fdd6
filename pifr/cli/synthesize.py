"""`pifr synthesize`."""

from pathlib import Path

import click

from pifr.cli import options
from pifr.errors import InputError


@click.command()
@click.argument("layout", type=click.Choice(["heads", "multipie", "pie", "scface"]))
@click.option(
    "-o", "--output", type=options.FOLDER, required=True, help="A new or empty folder, or an earlier stand-in."
)
@click.option("--subjects", type=click.IntRange(min=1), help="[default: as many as the real dataset has]")
@click.option("--size", metavar="WxH", help="Of the images.")
@click.option("--every-view", is_flag=True, help="All 13 cameras under every light, not only what the papers use.")
@click.option(
    "--from-pointing04",
    "pointing04",
    type=options.EXISTING,
    help="Lay out the real Pointing'04 from this folder as Multi-PIE.",
)
@options.workers
def synthesize(
    layout: str, output: Path, subjects: int | None, size: str | None, every_view: bool, pointing04: Path | None
) -> None:
    """Write synthetic heads, with a manifest or in a licensed dataset's layout.

    Results on such a stand-in say so, and are never compared with published figures.

    \b
    Example:
      pifr synthesize heads --subjects 24 -o heads
    """
    from pifr.api.arguments import checked
    from pifr.datasets.synthetic.multipie_tree import pointing04_as_multipie
    from pifr.datasets.synthetic.trees import write_tree
    from pifr.features.recipe import Recipe

    if pointing04 is None:
        click.echo(write_tree(layout, output, subjects, checked(Recipe, extractor="", size=size).size, every_view))
    elif layout != "multipie" or subjects or size or every_view:
        raise InputError("--from-pointing04 goes with the layout multipie and no other option")
    else:
        click.echo(pointing04_as_multipie(pointing04, output))
