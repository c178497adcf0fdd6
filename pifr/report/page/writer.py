"""Writing the page, and its plots and tables as files of their own."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from pifr import __version__
from pifr.files import atomic_write, refuse_replacing
from pifr.report import grids
from pifr.report.page.sections import Section, make_sections
from pifr.report.plots.picture import FILE_FORMATS, save_files
from pifr.report.tables import render


def write_report(
    results: Sequence[Path],
    output: Path,
    metrics: Sequence[str] = (),
    errors: int = 0,
    roots: Mapping[str, Path] | None = None,
    plots: Path | None = None,
) -> list[Path]:
    """The files that were written. None is, until all are ready."""
    refuse_replacing(output, *results)
    sections = make_sections(results, ["svg", *FILE_FORMATS * (plots is not None)], metrics, errors, roots or {})
    page = _page(sections)
    written = _save_plots(sections, plots) if plots else []
    with atomic_write(output) as stream:
        stream.write(page.encode(errors="replace"))
    return [output, *written]


def _page(sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pifr.report.page", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("page.html").render(sections=sections, grids=grids, version=__version__)


def _save_plots(sections: list[Section], folder: Path) -> list[Path]:
    stems = [section.path.stem for section in sections]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    written = []
    for stem, section in zip(stems, sections, strict=True):
        for picture, files in section.pictures:
            written += save_files({suffix: files[suffix] for suffix in FILE_FORMATS}, folder, f"{stem}-{picture.name}")
        written += save_files({"tex": f"{render(section.summary, 'latex')}\n".encode()}, folder, f"{stem}-tables")
    return written
