"""`pifr match`."""

import json
from typing import Any

import click

from pifr.cli import options


@click.command()
@click.argument("images", nargs=-1, required=True, type=options.EXISTING)
@click.option("--gallery", type=options.FILE, required=True, help="A gallery file from `pifr enroll`.")
@click.option("--top", type=click.IntRange(min=1), default=3, show_default=True, help="How many candidates to list.")
@click.option(
    "--false-alarms",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    show_default=True,
    help="The share of strangers that may wrongly get a name.",
)
@click.option("--threshold", type=float, help="Use this threshold instead. With -inf, every face gets a name.")
@options.own_landmarks
@options.output_format
@options.plugins
@options.device
@options.models
@options.workers
def match(output_format: str, **arguments: Any) -> None:
    """Name the person in each image, or say unknown.

    IMAGES are files or folders, and are prepared as the gallery's were. You can also give one landmarks or
    features file.

    \b
    Example:
      pifr match features.npz --gallery gallery.npz --top 1
    """
    from pifr import api
    from pifr.report.grid import Grid
    from pifr.report.tables import render_grid

    matches = api.match(**arguments)
    if output_format == "json":
        listed = [
            vars(one)
            | {
                "match": one.subject or "unknown",
                "candidates": [{"subject": name, "score": score} for name, score in one.candidates],
            }
            for one in matches
        ]
        click.echo(json.dumps({"matches": listed}, indent=1))
        return
    lines = [
        [
            one.image + f" (the main one of {one.faces_seen} faces)" * ((one.faces_seen or 0) > 1),
            one.subject or "unknown" + " (no face found)" * (not one.face_found),
            ", ".join(f"{name} {score:.4g}" for name, score in one.candidates),
        ]
        for one in matches
    ]
    click.echo(render_grid(Grid("", ["image", "match", "best scores"], lines), output_format, 3))
