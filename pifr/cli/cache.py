"""`pifr cache`."""

import click


@click.command()
@click.option("--clear", is_flag=True, help="Delete the finished work. Fetched datasets and models stay.")
def cache(clear: bool) -> None:
    """Show the cache's place and size, or clear it.

    It lies in $PIFR_CACHE, or else in the platform's cache folder.

    \b
    Example:
      pifr cache
    """
    from pifr.experiment.cache import KINDS, entries
    from pifr.files import cache_folder

    click.echo(cache_folder())
    for kind in KINDS:
        files = entries(kind)
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        click.echo(f"{kind}: {len(files)} files, {megabytes:.1f} MB{', deleted' * clear}")
        for file in files if clear else []:
            file.unlink(missing_ok=True)
