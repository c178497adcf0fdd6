"""`pifr figures`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output_folder

FIGURES = {
    "dpfd-3": "dpfd:reconstructions",
    "dpfd-4": "dpfd:eigenvectors",
    "dpfd-5": "dpfd:distance_against_pose",
    "dpfd-6": "dpfd:score_histograms",
    "rfsme-6": "rfsme:virtual_faces",
    "rfsme-7": "lfw_roc:lfw_roc",
    "rfsme-8": "rfsme:sweeps",
}


@click.command()
@click.option("-o", "--output", type=options.FOLDER, required=True, help="The folder to write.")
@click.option(
    "--only", type=click.Choice(list(FIGURES), case_sensitive=False), multiple=True, help="One figure. Repeatable."
)
@options.data
@options.settings
@click.option(
    "--lfw-result",
    type=options.FILE,
    help="A saved result to draw the ROC from. [default: rfsme-table4.npz beside the folder or in out/, if any]",
)
@options.seed
@options.models
@options.workers
def figures(
    output: Path,
    only: tuple[str, ...],
    data: dict[str, str],
    settings: dict[str, Any],
    lfw_result: Path | None,
    seed: int,
    models: Path | None,
) -> None:
    """Draw the two papers' figures, as PNG and PDF.

    They show Multi-PIE and LFW where those are found, and else the synthetic heads. Each picture says which.

    \b
    Example:
      pifr figures --only dpfd-3 --only rfsme-6 -o figures
    """
    from pifr.api.arguments import paths_by_name
    from pifr.parallel import workers
    from pifr.report.figures.lfw_roc import TABLE, saved_table
    from pifr.report.figures.study import Study
    from pifr.report.plots.picture import FILE_FORMATS, save_files

    check_output_folder(output, "*-figure?.png", "*-figure?.pdf")
    names = list(dict.fromkeys(only or FIGURES))
    usual = [folder / f"{TABLE}.npz" for folder in (output.absolute().parent, Path("out")) if "lfw" not in data]
    saved = saved_table(lfw_result, usual) if "rfsme-7" in names else None
    study = Study(paths_by_name(data), settings, saved, seed, models)
    with workers():
        for name in names:
            picture = resolve_name(f"pifr.report.figures.{FIGURES[name]}")(study)
            click.echo("\n".join(map(str, save_files(picture.render(FILE_FORMATS), output, picture.name))))
