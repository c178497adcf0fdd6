"""`pifr enroll`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output
from pifr.errors import InputError


@click.command()
@click.argument("source", type=options.EXISTING)
@click.option("--model", type=options.FILE, help="The trained model. A gallery that exists already holds its own.")
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The gallery. One that exists is extended.")
@click.option("--replace", is_flag=True, help="Start that gallery afresh.")
@click.option(
    "--held-out", type=options.EXISTING, help="More labelled images that the model never saw, to place the threshold."
)
@options.dataset
@options.pattern
@options.own_landmarks
@options.plugins
@options.models
@options.workers
def enroll(output: Path, replace: bool, **arguments: Any) -> None:
    """Build or extend a gallery, without retraining.

    SOURCE is a manifest, a folder, or a landmarks or features file. Where it has a split, its gallery rows are
    enrolled, and its probe rows help to place the threshold for unknown people.

    \b
    Example:
      pifr enroll features.npz --model lda.npz -o gallery.npz
    """
    from pifr import api

    check_output(output, "gallery", is_read=True)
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
