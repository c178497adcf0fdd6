"""`pifr export`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output


@click.group()
def export() -> None:
    """Write crops, descriptors, scores or a baseline for use elsewhere.

    \b
    Example:
      pifr export scores result.npz -o scores.csv
    """


@export.command()
@click.argument("target", shell_complete=options.complete_protocol)
@click.option("-o", "--output", type=options.FOLDER, required=True, help="A new or empty folder.")
@options.data
@options.settings
@options.pattern
@options.own_landmarks
@options.frame
@options.models
@options.workers
def crops(output: Path, **arguments: Any) -> None:
    """Write the sample list and crops of a protocol, or of your own data.

    Run any model on the crops, save the arrays ids and features, and bring them back with `reproduce --features`.

    \b
    Example:
      pifr export crops heads/manifest.csv --frame aligned --landmarks heads/landmarks.csv -o crops
    """
    from pifr import api

    click.echo(f"{output}: {api.export_crops(folder=output, **arguments)} crops, listed in samples.csv")


@export.command()
@click.argument("features", type=options.FILE)
@click.option("--model", type=options.FILE, required=True, help="The trained model.")
@options.output
@click.option(
    "--form",
    type=click.Choice(["compact", "explicit", "frontal"]),
    default="compact",
    show_default=True,
    help="What pifr matches, DPFD's explicit vectors, or RF-SME's virtual frontal faces.",
)
@click.option(
    "--role",
    type=click.Choice(["gallery", "probe"]),
    default="probe",
    help="For methods that treat the two differently.",
)
@options.plugins
@options.workers
def descriptors(output: Path, **arguments: Any) -> None:
    """Write what a model makes of each sample, as the arrays ids and features.

    \b
    Example:
      pifr export descriptors features.npz --model dpfd.npz -o descriptors.npz
    """
    from pifr import api

    check_output(output, "descriptors")
    rows, width = api.export_descriptors(output=output, **arguments)
    click.echo(f"{output}: {rows} samples, {width} values each")


@export.command()
@click.argument("result", type=options.FILE)
@options.output
@click.option("--method", metavar="ROW", help="Where the result has several rows.")
def scores(result: Path, output: Path, method: str | None) -> None:
    """Write a row's scores as a CSV that bob reads.

    \b
    Example:
      pifr export scores result.npz -o scores.csv
    """
    from pifr.errors import InputError
    from pifr.experiment.result import Result
    from pifr.experiment.score_files import write_scores

    check_output(output)
    loaded = Result.load(result)
    if method is None and len(loaded.outcomes) > 1:
        raise InputError(f"{result} has the rows {', '.join(loaded.outcomes)}; name one with --method")
    click.echo(f"{output}: {write_scores(loaded, method or next(iter(loaded.outcomes)), output)} scores")


@export.command()
@click.argument("result", type=options.FILE)
@options.output
def baseline(result: Path, output: Path) -> None:
    """Write a small baseline to commit, with no path or image name in it.

    \b
    Example:
      pifr export baseline demo.npz -o baseline.json
    """
    from pifr.experiment.result import Result
    from pifr.report.baselines import write_baseline

    check_output(output)
    click.echo(f"{output}: {write_baseline(Result.load(result).summary, output)} cells")
