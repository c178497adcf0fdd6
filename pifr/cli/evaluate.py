"""`pifr evaluate`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command(cls=GroupedHelp)
@click.argument("features", nargs=-1, required=True, type=options.FILE)
@click.option("--model", type=options.FILE, help="A trained model. Without one, the score is the features' cosine.")
@options.result_output
@options.printing
@options.part
@options.view
@options.holdout
@options.plugins
@options.workers_or_cluster
def evaluate(output: Path | None, output_format: str, **arguments: Any) -> None:
    """Test a trained model on a features file.

    pifr matches the probes against the gallery, or verifies the pairs if there are any. It refuses a model that was
    trained on the test images, or on the test subjects if the split keeps subjects apart.

    \b
    Example:
      pifr evaluate features.npz --model dpfd.npz -o result.npz
    """
    from pifr import api

    check_output(output, "result")
    show_result(api.evaluate(**arguments), output, output_format)
