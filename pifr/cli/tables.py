"""`pifr tables`."""

from pathlib import Path

import click

from pifr.cli import EXIT_BAD_INPUT, options
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output
from pifr.errors import InputError, UnavailableError


@click.command()
@options.data
@click.option("-o", "--output", type=options.FOLDER, help="Save each result in this folder, as NAME.npz.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(options.FORMATS[:3]),
    default="table",
    show_default=True,
    help="How to print them.",
)
@options.seed
@options.models
@options.workers_or_cluster
def tables(data: dict[str, str], output: Path | None, output_format: str, seed: int, models: Path | None) -> None:
    """Run each of the papers' tables whose data you have.

    For each other table, pifr says what is missing, and where to apply for it.

    \b
    Example:
      pifr tables -o results
    """
    from pifr import api
    from pifr.protocol.loading import paper_tables

    paths = {name: output and output / f"{name}.npz" for name in paper_tables()}
    for path in paths.values():
        check_output(path, "result")
    left_out, failed = [], False
    for name, result in api.tables(data, seed=seed, models=models):
        if isinstance(result, InputError):
            failed |= not isinstance(result, UnavailableError)
            left_out.append(f"{name} was not run: {result}")
        else:
            show_result(result, paths[name], output_format)
            click.echo()
    for line in left_out:
        click.echo(line, err=True)
    if failed:
        click.get_current_context().exit(EXIT_BAD_INPUT)
