"""Printing and saving a result."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pifr.cli.options import PRINTING

if TYPE_CHECKING:
    from pifr.results.result import Result


def show_result(result: Result, output: Path | None, output_format: str) -> None:
    result.summary.command = shlex.join(["pifr", *sys.argv[1:]])
    # Printed first, so that a full disk cannot lose the figures, and saved even if a label names no row.
    try:
        click.echo(printed(result, output_format))
    finally:
        if output is not None:
            result.save(output)


def printing_options() -> dict[str, Any]:
    """Those of `options.printing` that the user gave, the format apart."""
    given = click.get_current_context().meta.get(PRINTING, {})
    return {name: value for name, value in given.items() if value not in (None, {})}


def printed(result: Result, output_format: str) -> str:
    """The result's table. The result keeps the title and labels that it is printed with."""
    from pifr.report.tables import render

    given = printing_options()
    result.summary = result.summary.renamed(given.get("title"), given.get("labels"))
    return render(result.summary, output_format, given.get("counts"))
