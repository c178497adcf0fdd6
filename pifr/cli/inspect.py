"""`pifr inspect`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.errors import some_of

_ONLY_IN_JSON = ("cells", "rows", "arrays")


@click.command()
@click.argument("file", type=options.FILE)
@options.metrics
@options.output_format
def inspect(file: Path, metrics: tuple[str, ...], output_format: str) -> None:
    """Say what an artifact holds and how it was made.

    For a result, print its table again, in any format, or by other metrics.

    \b
    Example:
      pifr inspect features.npz
    """
    from pifr.experiment.cells import fill_in, parse_metrics
    from pifr.experiment.result import Result
    from pifr.experiment.summary import Summary
    from pifr.report.artifact_facts import artifact_facts
    from pifr.report.grids import Grid
    from pifr.report.tables import render, render_grid

    facts = artifact_facts(file)
    if metrics:
        result = Result.load(file)
        facts |= fill_in(result, parse_metrics(metrics, result.summary.task)).summary.model_dump(mode="json")
    if output_format == "json":
        click.echo(json.dumps(facts, indent=1))
    elif facts["kind"] == "result":
        click.echo(render(Summary(**facts), output_format))
    else:
        shown = {key: value for key, value in facts.items() if key not in _ONLY_IN_JSON}
        click.echo(render_grid(Grid("", ["key", "value"], list(_flattened(shown, ""))), output_format, 2))


def _flattened(facts: dict[str, Any], prefix: str) -> Iterator[list[str]]:
    for key, value in facts.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {str(item.get("step", number)): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, []) and key != "step":
            yield [prefix + key, some_of(value, 15) if isinstance(value, list) else str(value)]
