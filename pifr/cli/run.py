"""`pifr run`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command(cls=GroupedHelp)
@click.argument("source", type=options.EXISTING)
@options.methods
@options.dataset
@options.own_data
@options.own_landmarks
@options.detector
@options.recipe
@options.embeddings
@options.settings
@options.result_output
@click.option("--save-protocol", type=options.NEW_FILE, help="Write this run as a protocol file, for `pifr reproduce`.")
@options.printing
@options.view
@options.own_split
@options.seed
@options.plugins
@options.device
@options.models
@options.workers_or_cluster
def run(output: Path | None, output_format: str, **arguments: Any) -> None:
    """Compare methods on your own images, pose by pose.

    SOURCE is a manifest CSV, a folder with a folder for each subject, a folder of files named by --pattern, or a
    MATLAB file. If your data have no split, half of the subjects train and the others are tested.

    By default, pifr runs cosine, lda, lsml, rfsme and (given poses) dpfd on SIFT features of the whole image. For
    photographs of faces, add --frame aligned, or use a face network with --extractor sface.

    \b
    Example:
      pifr run heads/manifest.csv --method cosine --method lda -o mine.npz
    """
    from pifr import api

    check_output(output, "result")
    check_output(arguments["save_protocol"])
    show_result(api.run(**arguments), output, output_format)
