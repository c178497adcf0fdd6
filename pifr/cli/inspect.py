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
    """Say what an artifact holds and how it was made, and verify its checksums.

    For a result, print its table again, in any format, or by other metrics.

    \b
    Example:
      pifr inspect features.npz
    """
    from pifr import artifacts
    from pifr.report.artifact_facts import artifact_facts, verified
    from pifr.report.grids import Grid
    from pifr.report.tables import render, render_grid

    artifact = artifacts.read(file, "result" if metrics else None)
    restored = verified(artifact)
    facts = artifact_facts(artifact, restored)
    if metrics:
        from pifr.experiment.cells import fill_in, parse_metrics

        facts |= fill_in(restored, parse_metrics(metrics, restored.summary.task)).summary.model_dump(mode="json")
    if output_format == "json":
        click.echo(json.dumps(facts, indent=1))
    elif artifact.kind == "result":
        click.echo(render(restored.summary, output_format))
    else:
        shown = {key: value for key, value in facts.items() if key not in _ONLY_IN_JSON}
        click.echo(render_grid(Grid("", ["key", "value"], list(_flattened(shown, ""))), output_format, 2))


def _flattened(facts: dict[str, Any], prefix: str) -> Iterator[list[str]]:
    for key, value in facts.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {str(item.get("step", number)): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, []) and key != "step":
            yield [prefix + key, some_of(value, 15) if isinstance(value, list) else str(value)]
