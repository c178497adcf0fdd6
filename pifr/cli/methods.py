"""`pifr methods`."""

import inspect
import json
from typing import Any

import click

from pifr.cli import options


@click.command()
@options.output_format
@options.plugins
def methods(output_format: str) -> None:
    """List the methods, with what they need and their parameters.

    \b
    Example:
      pifr methods
    """
    from pifr.methods.link import Link
    from pifr.methods.registry import method_names
    from pifr.report.grids import Grid
    from pifr.report.tables import render_grid

    listed: list[dict[str, Any]] = []
    for link in (Link.build({"step": name}) for name in method_names()):
        needs = sorted(
            link.inputs("fit", "transform", "predict_poses") - {"seed", "blocks", "frame_size", "role", "folds", "same"}
        )
        parameters = {key: value for key, value in link.spec.items() if key != "step"}
        listed.append({"name": link.name, "uses": needs, "parameters": parameters, "about": inspect.getdoc(link.step)})
    lines = [
        [
            facts["name"],
            ", ".join(facts["uses"]),
            " ".join(f"{key}={value}" for key, value in facts["parameters"].items()),
        ]
        for facts in listed
    ]
    grid = Grid("", ["name", "uses", "parameters"], lines)
    click.echo(json.dumps(listed, indent=1) if output_format == "json" else render_grid(grid, output_format, 3))
