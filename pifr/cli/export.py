"""`pifr export`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options


@click.group()
def export() -> None:
    """Write crops, a pack, descriptors, scores or a baseline.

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
@options.detector
@options.models
@options.workers
def crops(output: Path, **arguments: Any) -> None:
    """Write the crops of a protocol or of your own images.

    Run any model on the crops, save the arrays ids and features in an .npz file, and give that file to --features of
    `run` or `reproduce`. The ids are in samples.csv.

    \b
    Example:
      pifr export crops heads/manifest.csv --frame aligned --landmarks heads/landmarks.csv -o crops
    """
    from pifr import api

    click.echo(f"{output}: {api.export_crops(folder=output, **arguments)} crops, listed in samples.csv")


@export.command()
@click.argument("target", shell_complete=options.complete_protocol)
@options.output
@options.data
@options.settings
@options.pair_list
@options.own_landmarks
@options.crops_or_photographs
@options.detector
@options.models
@options.workers
def pack(output: Path, **arguments: Any) -> None:
    """Write pairs of aligned faces in insightface's .bin format.

    TARGET is a protocol of pairs, a dataset's name, a pair list, or a folder of images with --pairs. The output's name
    ends in .bin, or in .xz for the compressed form.

    \b
    Example:
      pifr export pack cfp-fp-detected -o val/cfp_fp.bin
    """
    from pifr import api

    click.echo(f"{output}: {api.export_pack(output=output, **arguments)} pairs")


@export.command()
@click.argument("features", type=options.FILE)
@click.option("--model", type=options.FILE, required=True, help="The trained model.")
@options.output
@click.option(
    "--form",
    type=click.Choice(["compact", "explicit", "frontal"]),
    default="compact",
    show_default=True,
    help="compact is what pifr matches, explicit is the DPFD paper's vectors, and frontal is RF-SME's virtual faces.",
)
@click.option(
    "--role",
    type=click.Choice(["gallery", "probe"]),
    default="probe",
    help="Describe the images as probes or as gallery images, where the method differs. [default: probe]",
)
@options.plugins
@options.workers
def descriptors(output: Path, **arguments: Any) -> None:
    """Write a model's descriptors, as the arrays ids and features.

    \b
    Example:
      pifr export descriptors features.npz --model dpfd.npz -o descriptors.npz
    """
    from pifr import api

    rows, width = api.export_descriptors(output=output, **arguments)
    click.echo(f"{output}: {rows} samples, {width} values each")


@export.command()
@click.argument("result", type=options.FILE)
@options.output
@click.option("--method", metavar="ROW", help="The row to write, if the result has several.")
def scores(result: Path, output: Path, method: str | None) -> None:
    """Write a row's scores as a CSV that bob reads.

    \b
    Example:
      pifr export scores result.npz -o scores.csv
    """
    from pifr import api

    click.echo(f"{output}: {api.export_scores(result, output, method)} scores")


@export.command()
@click.argument("result", type=options.FILE)
@options.output
def baseline(result: Path, output: Path) -> None:
    """Write a result's figures alone, for `pifr check`.

    The file is small enough to commit, and holds no path or image name.

    \b
    Example:
      pifr export baseline demo.npz -o baseline.json
    """
    from pifr import api

    click.echo(f"{output}: {api.export_baseline(result, output)} cells")
