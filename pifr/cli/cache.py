"""`pifr cache`."""

import click


@click.command()
@click.option("--clear", is_flag=True, help="Delete the cached work. Downloaded datasets and models stay.")
def cache(clear: bool) -> None:
    """Show where the cache is and how large, or clear it.

    The cache is $PIFR_CACHE, or else in the platform's cache folder. You can clear it while other commands run.

    \b
    Example:
      pifr cache
    """
    from pifr import api
    from pifr.io.files import cache_folder

    click.echo(cache_folder())
    *work, kept = (f"{kind}: {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB" for kind, sizes in api.cache(clear).items())
    click.echo("\n".join([*(line + ", deleted" * clear for line in work), kept + ", kept" * clear]))
