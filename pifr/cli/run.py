"""`pifr run`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command()
@click.argument("source", type=options.EXISTING)
@options.methods
@options.own_data
@options.own_landmarks
@options.recipe
@options.embeddings
@options.settings
@options.result_output
@click.option("--save-protocol", type=options.NEW_FILE, help="Write this run as a protocol file, for `pifr reproduce`.")
@options.output_format
@options.view
@options.holdout
@options.seed
@options.plugins
@options.models
@options.workers_or_cluster
def run(
    recipe: dict[str, Any],
    output: Path | None,
    save_protocol: Path | None,
    output_format: str,
    seed: int,
    models: Path | None,
    **arguments: Any,
) -> None:
    """Make a methods x poses table from your own data.

    SOURCE is a manifest CSV, a folder with a folder per subject, a folder of files named by --pattern, or a MATLAB
    file. Data without a split get a seeded, subject-disjoint one, which is saved beside them. By default it runs
    cosine, lda, lsml, rfsme and dpfd on HOG of the whole image; for uncropped faces, add --frame aligned. The most
    accurate method is --method recommended, which brings its own features.

    \b
    Example:
      pifr run heads/manifest.csv --method cosine --method lda -o mine.npz
    """
    from pifr.api.running import own_protocol, run_protocol
    from pifr.experiment.protocol_writer import write_protocol

    check_output(output, "result")
    check_output(save_protocol, is_read=True)
    protocol = own_protocol(recipe=recipe, **arguments)
    if save_protocol is not None:
        write_protocol(protocol, save_protocol)
    show_result(run_protocol(protocol, {}, seed, models), output, output_format)
