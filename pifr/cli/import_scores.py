"""`pifr import-scores`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command()
@click.argument("scores", type=options.FILE)
@click.option("--name", help="The row's name. [default: the file's name]")
@click.option(
    "--by",
    metavar="COLUMN",
    help="Make the table's columns from this column of the file. [default: probe_column or probe_pose]",
)
@click.option(
    "--distances/--similarities", default=None, help="Whether lower or higher means more alike. [default: higher]"
)
@click.option("--impostors", type=options.FILE, help="The impostor scores, if SCORES has only the genuine ones.")
@click.option(
    "--true-pairs", type=options.FILE, help="A list of each probe with its true reference, if SCORES names no subjects."
)
@options.metrics
@options.result_output
@options.printing
def import_scores(output: Path | None, output_format: str, **arguments: Any) -> None:
    """Measure scores that were made elsewhere.

    SCORES is a CSV in bob's form, with probe_template_id, probe_subject_id, bio_ref_template_id, bio_ref_subject_id and
    score, or bob's older lines of 4 or 5 fields. pyeer's lists need --impostors or --true-pairs.

    \b
    Example:
      pifr import-scores scores.csv --metric rank-1 --metric eer
    """
    from pifr import api

    check_output(output, "result")
    show_result(api.import_scores(**arguments), output, output_format)
