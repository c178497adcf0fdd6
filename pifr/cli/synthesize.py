"""`pifr synthesize`."""

from typing import Any

import click

from pifr.cli import options


@click.command()
@click.argument("layout", type=click.Choice(["heads", "multipie", "pie", "scface"]))
@click.option(
    "-o", "--output", type=options.FOLDER, required=True, help="A new or empty folder, or an earlier stand-in."
)
@click.option(
    "--subjects", type=click.IntRange(min=1), help="How many people to draw. [default: as many as the real dataset has]"
)
@click.option("--size", metavar="WxH", help="The size of the images.")
@click.option(
    "--real-size", is_flag=True, help="Write colour images of the licensed dataset's own size. Multi-PIE's take 14 GB."
)
@click.option(
    "--landmarks/--no-landmarks",
    default=True,
    help="Write the true landmarks, or leave the faces to the detector. [default: write them]",
)
@click.option("--every-view", is_flag=True, help="Draw all 13 cameras under every light, not only what the papers use.")
@click.option(
    "--from-pointing04",
    "pointing04",
    type=options.EXISTING,
    help="Lay out the real Pointing'04 from this folder as Multi-PIE.",
)
@options.workers
def synthesize(**arguments: Any) -> None:
    """Draw synthetic heads, to try pifr without a dataset.

    `heads` comes with a manifest, and the others imitate a licensed dataset's folders. Results on these images are
    marked as stand-ins, and are never compared with published figures.

    \b
    Example:
      pifr synthesize heads --subjects 24 -o heads
    """
    from pifr import api

    click.echo(api.synthesize(**arguments))
