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
@click.option("--format", "output_format", type=click.Choice(options.FORMATS[:3]), default="table", show_default=True)
@options.seed
@options.models
@options.workers_or_cluster
def tables(data: dict[str, str], output: Path | None, output_format: str, seed: int, models: Path | None) -> None:
    """Run every table of the two papers whose data are present.

    For each other table it says what is missing, and where to apply for it.

    \b
    Example:
      pifr tables -o results
    """
    from pifr import api
    from pifr.experiment.protocol_files import paper_tables

    left_out, failed = [], False
    for name in paper_tables():
        path = output / f"{name}.npz" if output else None
        check_output(path, "result")
        try:
            show_result(api.reproduce(name, data, seed=seed, models=models), path, output_format)
            click.echo()
        except InputError as error:
            failed |= not isinstance(error, UnavailableError)
            left_out.append(f"{name} was not run: {error}")
    for line in left_out:
        click.echo(line, err=True)
    if failed:
        click.get_current_context().exit(EXIT_BAD_INPUT)
