"""`pifr reproduce`."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.output import show_result
from pifr.cli.overwrites import check_output


@click.command(cls=GroupedHelp)
@click.argument("protocol", shell_complete=options.complete_protocol)
@options.data
@click.option(
    "--fetch", is_flag=True, help="Download any public dataset that the protocol needs and that is not found."
)
@options.methods
@options.embeddings
@options.settings
@options.result_output
@options.printing
@options.view
@options.seed
@options.plugins
@options.detector
@options.device
@options.models
@options.workers_or_cluster
def reproduce(output: Path | None, output_format: str, **arguments: Any) -> None:
    """Reproduce a paper's table, or run any other protocol.

    PROTOCOL is a name from `pifr protocols list`, or a TOML file. Finished work is kept in the cache, so an
    interrupted run goes on where it stopped.

    \b
    Example:
      pifr reproduce demo --method dpfd --method pca+lda -o demo.npz
    """
    from pifr import api

    check_output(output, "result")
    show_result(api.reproduce(**arguments), output, output_format)
