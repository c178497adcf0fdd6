"""`pifr cache`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.option("--clear", is_flag=True, help="Delete the finished work. Fetched datasets and models stay.")
def cache(clear: bool) -> None:
    """Show the cache's place and size, or clear it.

    It lies in $PIFR_CACHE, or else in the platform's cache folder. Commands that are running are not disturbed.

    \b
    Example:
      pifr cache
    """
    from pifr.experiment import cache as stored
    from pifr.files import cache_folder, remove_abandoned

    folder = cache_folder()
    click.echo(folder)
    for kind in stored.KINDS:
        click.echo(f"{kind}: {_size(stored.entries(kind))}{', deleted' * clear}")
        if clear:
            stored.clear(kind)
    if clear:
        remove_abandoned(folder)
    kept = (path for name in ("datasets", "models", "heads-*") for path in folder.glob(f"{name}/**/*"))
    click.echo(f"datasets and models: {_size(filter(Path.is_file, kept))}{', kept' * clear}")


def _size(files: Iterable[Path]) -> str:
    sizes = []
    for file in files:
        with suppress(FileNotFoundError):  # another command has just renamed or deleted it
            sizes.append(file.stat().st_size)
    return f"{len(sizes)} files, {sum(sizes) / 1e6:.1f} MB"
