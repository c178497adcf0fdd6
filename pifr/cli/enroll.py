"""`pifr enroll`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.overwrites import check_output
from pifr.errors import InputError


@click.command(cls=GroupedHelp)
@click.argument("source", type=options.EXISTING)
@click.option(
    "--model",
    metavar="FILE|NAME",
    help="A trained model, or an extractor or network that needs no training. [default: the gallery's own, or sface]",
)
@click.option(
    "-o", "--output", type=options.NEW_FILE, required=True, help="The gallery file. If it exists, it is extended."
)
@click.option("--replace", is_flag=True, help="Replace that gallery instead of extending it.")
@click.option(
    "--held-out",
    type=options.EXISTING,
    help="More labelled images that the model never saw. They help to set the threshold for strangers.",
)
@options.dataset
@options.pattern
@options.own_landmarks
@options.recipe
@options.plugins
@options.detector
@options.device
@options.models
@options.workers
def enroll(output: Path, replace: bool, **arguments: Any) -> None:
    """Enroll people in a gallery, for `pifr match`.

    SOURCE is a manifest, a folder with a folder for each person, or a landmarks or features file. If it has a split,
    only its gallery images are enrolled, and its probes help to set the threshold for strangers.

    \b
    Example:
      pifr enroll features.npz --model lda.npz -o gallery.npz
    """
    from pifr import api

    check_output(output, "gallery")
    before = _state(output)
    earlier = api.Gallery.load(output) if output.exists() and output.stat().st_size and not replace else None
    gallery = api.enroll(gallery=earlier, **arguments)
    if _state(output) != before:
        raise InputError(f"another command changed {output} meanwhile; enroll these images again")
    gallery.save(output)
    count = len(gallery.enrolled.samples)
    added = f", {count - len(earlier.enrolled.samples)} of them new" if earlier else ""
    click.echo(f"{output}: {len(gallery.subjects)} subjects in {count} images{added}")


def _state(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
