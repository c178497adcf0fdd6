"""`pifr check`."""

from pathlib import Path

import click

from pifr.cli import EXIT_REGRESSION, options
from pifr.cli.overwrites import check_output


@click.command()
@click.argument("result", type=options.FILE)
@click.option(
    "--against",
    required=True,
    metavar="BASELINE|published",
    help="An earlier result (.npz, or the output of --format json), or the word published.",
)
@click.option(
    "--tolerance", type=float, default=0.0, show_default=True, metavar="POINTS", help="How much worse a cell may be."
)
@click.option("--method", "methods", metavar="ROW", multiple=True, help="Check only these rows.")
@click.option("--junit", type=options.NEW_FILE, help="Also write JUnit XML.")
@click.option("--markdown", type=options.NEW_FILE, help="Also write a Markdown summary.")
@options.output_format
def check(
    result: Path,
    against: str,
    tolerance: float,
    methods: tuple[str, ...],
    junit: Path | None,
    markdown: Path | None,
    output_format: str,
) -> None:
    """Fail if a result has got worse.

    It exits 1 for a worse figure, a cell that should be measured and is not, a NaN, or no cell compared. It refuses,
    with exit 2, a baseline from other images or another split, and a stand-in against published figures.

    \b
    Example:
      pifr check demo.npz --against baseline.json --tolerance 1 --junit check.xml
    """
    from pifr import api
    from pifr.files import atomic_write
    from pifr.report.verdicts import junit_xml, render_verdict

    check_output(junit)
    check_output(markdown)
    verdict = api.check(result, against, tolerance, methods)
    click.echo(render_verdict(verdict, output_format))
    for path, content in ((junit, junit_xml(verdict)), (markdown, f"{render_verdict(verdict, 'markdown')}\n".encode())):
        if path is not None:
            with atomic_write(path) as stream:
                stream.write(content)
    if not verdict.passed:
        click.get_current_context().exit(EXIT_REGRESSION)
