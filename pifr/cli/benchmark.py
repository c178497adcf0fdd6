"""`pifr benchmark`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command(cls=GroupedHelp)
@click.argument("sets", metavar="SET...", nargs=-1, required=True)
@click.option(
    "--model",
    "networks",
    metavar="[NAME=]MODEL",
    multiple=True,
    required=True,
    help="An ONNX file, an extractor such as sface, FILE.py:name, or a file of embeddings. Repeatable.",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    help="What to measure, such as accuracy, tar@0.0001, eer, auc, rank-1, map, open-set@0.01 or fta. Repeatable. "
    "[default: each set's usual one]",
)
@click.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Break the figures down by yaw-gap, the difference in yaw within a pair, or by a column of a pair list.",
)
@options.bins
@click.option("--flip/--no-flip", default=True, show_default=True, help="Add the embedding of each mirror image.")
@options.device
@click.option(
    "--scaling",
    type=click.Choice(["arcface", "unit", "none", "imagenet"]),
    help="The range of the networks' input: -1 to 1, 0 to 1, 0 to 255, or ImageNet's. [default: arcface]",
)
@click.option(
    "--channels", type=click.Choice(["rgb", "bgr", "grey"]), help="The networks' order of colours. [default: rgb]"
)
@click.option("--size", metavar="WxH", help="The size of the crops, for networks that do not say. [default: 112x112]")
@options.assignments(
    "--param",
    "parameters",
    metavar="KEY=VALUE",
    convert=options.literal,
    help="Set the networks' mean, std, output or batch.",
)
@options.assignments("--data", metavar="SET=FOLDER", help="Where a set's images are. [default: beside its list]")
@options.crops_or_photographs
@options.detector
@click.option("--models", "models_folder", type=options.FOLDER, help="A folder of pifr's own model files.")
@options.result_output
@options.printing
@options.workers_or_cluster
def benchmark(output: Path | None, output_format: str, networks: tuple[str, ...], **arguments: Any) -> None:
    """Measure trained networks on the standard test sets.

    A SET is a .bin pack in insightface's format, a list of pairs with its images, an IJB or TinyFace folder, a
    dataset's name such as lfw or cfp, or a folder of such sets. Each is scored by the rule that its published figures
    follow.

    \b
    Example:
      pifr benchmark val/ IJBC/ --model epoch20.onnx --model sface -o result.npz
    """
    from pifr.api import benchmarking

    check_output(output, "result")
    try:
        result = benchmarking.benchmark(models=list(networks), **arguments)
    except benchmarking.IncompleteError as error:
        show_result(error.result, output, output_format)
        raise
    show_result(result, output, output_format)
