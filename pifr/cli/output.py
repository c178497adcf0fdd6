"""Printing and saving a result."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pifr.experiment.result import Result


def show_result(result: "Result", output: Path | None, output_format: str) -> None:
    from pifr.report.tables import render

    result.summary.command = shlex.join(["pifr", *sys.argv[1:]])
    # Printed first, so that a full disk cannot lose the figures.
    try:
        click.echo(render(result.summary, output_format))
    finally:
        if output is not None:
            result.save(output)
