"""`pifr inspect`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.output import printed, printing_options
from pifr.cli.overwrites import check_output
from pifr.errors import some_of

_ONLY_IN_JSON = ("cells", "rows", "arrays")


@click.command()
@click.argument("file", type=options.FILE)
@options.columns
@options.result_output
@options.printing
def inspect(file: Path, view: Any, output: Path | None, output_format: str) -> None:
    """Show what one of pifr's .npz files holds.

    This says how the file was made, and verifies its checksums. For a result, it prints the table again without
    retraining, in any format and by any metrics or columns.

    \b
    Example:
      pifr inspect features.npz
    """
    from pifr import api
    from pifr.report.grid import Grid
    from pifr.report.tables import render_grid

    check_output(output, "result")
    facts = api.inspect(file)
    if facts["kind"] == "result" or view.metrics or view.columns or output or printing_options():
        result = api.tabulate(file, view) if view.metrics or view.columns else api.Result.load(file)
        table = printed(result, output_format)
        if output:
            result.save(output)
        click.echo(json.dumps(facts | json.loads(table), indent=1) if output_format == "json" else table)
    elif output_format == "json":
        click.echo(json.dumps(facts, indent=1))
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
