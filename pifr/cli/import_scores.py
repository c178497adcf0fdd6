"""`pifr import-scores`."""

from pathlib import Path

import click

from pifr.cli import options
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command()
@click.argument("scores", type=options.FILE)
@click.option("--name", help="The row's id. [default: the file's name]")
@click.option(
    "--by", metavar="COLUMN", help="Make the table's columns from this one. [default: probe_column or probe_pose]"
)
@options.metrics
@options.result_output
@options.output_format
def import_scores(
    scores: Path, name: str | None, by: str | None, metrics: tuple[str, ...], output: Path | None, output_format: str
) -> None:
    """Measure scores that were made elsewhere.

    SCORES is a CSV in bob's form, with probe_template_id, probe_subject_id, bio_ref_template_id, bio_ref_subject_id and
    score. Higher means more alike.

    \b
    Example:
      pifr import-scores scores.csv --metric rank-1 --metric eer
    """
    from pifr.experiment.cells import fill_in, parse_metrics
    from pifr.experiment.score_files import read_scores

    check_output(output, "result")
    result = read_scores(scores, name or scores.stem, by)
    usual = ("eer", "auc") if result.summary.task == "verification" else ()
    show_result(fill_in(result, parse_metrics(metrics or usual, result.summary.task)), output, output_format)
