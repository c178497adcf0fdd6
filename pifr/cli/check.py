"""`pifr check`."""

from typing import Any

import click

from pifr.cli import EXIT_REGRESSION, options


@click.command()
@click.argument("result", type=options.FILE)
@click.option(
    "--against",
    required=True,
    metavar="BASELINE|published",
    help="A baseline, an earlier result (.npz, or the output of --format json), or the word published.",
)
@click.option(
    "--tolerance",
    type=float,
    default=0.0,
    show_default=True,
    metavar="POINTS",
    help="By how many percentage points a figure may get worse.",
)
@click.option("--method", "methods", metavar="ROW", multiple=True, help="Check only these rows.")
@click.option("--column", "columns", multiple=True, help="Check only these columns, such as average.")
@click.option("--junit", type=options.NEW_FILE, help="Also write JUnit XML.")
@click.option("--markdown", type=options.NEW_FILE, help="Also write a Markdown summary.")
@options.output_format
def check(output_format: str, **arguments: Any) -> None:
    """Fail if a result has got worse.

    The exit code is 1 if a figure got worse or is missing, or if there was nothing to compare. It is 2 if the baseline
    comes from other images or another split, or if you check synthetic data against published figures.

    \b
    Example:
      pifr check demo.npz --against baseline.json --tolerance 1 --junit check.xml
    """
    from pifr import api
    from pifr.report.verdicts import render_verdict

    verdict = api.check(**arguments)
    click.echo(render_verdict(verdict, output_format))
    if not verdict.passed:
        click.get_current_context().exit(EXIT_REGRESSION)
