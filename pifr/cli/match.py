"""`pifr match`."""

import json
from typing import Any

import click

from pifr.cli import options


@click.command()
@click.argument("images", nargs=-1, required=True, type=options.FILE)
@click.option("--gallery", type=options.FILE, required=True, help="From `pifr enroll`.")
@click.option("--top", type=click.IntRange(min=1), default=3, show_default=True, help="How many candidates to list.")
@click.option(
    "--false-alarms",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    show_default=True,
    help="The share of unknown people that may get a name.",
)
@click.option("--threshold", type=float, help="Your own threshold; -inf names every face.")
@options.own_landmarks
@options.output_format
@options.plugins
@options.models
@options.workers
def match(output_format: str, **arguments: Any) -> None:
    """Name the person in each image, or say unknown.

    The images are prepared as the model's were. One landmarks or features file can stand in their place.

    \b
    Example:
      pifr match features.npz --gallery gallery.npz --top 1
    """
    from pifr import api
    from pifr.report.grids import Grid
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
            one.image,
            one.subject or "unknown" + " (no face found)" * (not one.face_found),
            ", ".join(f"{name} {score:.4g}" for name, score in one.candidates),
        ]
        for one in matches
    ]
    click.echo(render_grid(Grid("", ["image", "match", "best scores"], lines), output_format, 3))
