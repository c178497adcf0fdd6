"""Writing the page, and its plots and tables as files of their own."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from pifr import __version__
from pifr.io.files import atomic_write
from pifr.io.outputs import refuse_replacing
from pifr.report import notes
from pifr.report.grid import Best
from pifr.report.grids import bold_note
from pifr.report.page.sections import Section, make_sections
from pifr.report.plots.picture import FILE_FORMATS
from pifr.report.tables import render
from pifr.results.result import Result


def write_report(
    results: Sequence[tuple[Path, Result]],
    output: Path,
    metrics: Sequence[str] = (),
    errors: int = 0,
    roots: Mapping[str, Path] | None = None,
    plots: Path | None = None,
    counts: bool = False,
    title: str | None = None,
) -> list[Path]:
    """Each result comes with the name of its file. Returns the files written; none is, until all are ready."""
    sections = make_sections(results, ["svg", *FILE_FORMATS * (plots is not None)], metrics, errors, roots or {})
    files = _plot_files(sections, plots, counts) if plots else {}
    inputs = [path for section in sections for path in (section.path, *section.image_files)]
    for path in files:
        refuse_replacing(path, [output, *inputs] if path.exists() else [output])
    files = {output: _page(sections, title).encode(errors="replace")} | files
    for path, content in files.items():
        with atomic_write(path) as stream:
            stream.write(content)
    return list(files)


def _page(sections: list[Section], title: str | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pifr.report.page", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.tests["best"] = lambda text: isinstance(text, Best)
    return environment.get_template("page.html").render(
        sections=sections, title=title, notes=notes, bold_note=bold_note, version=__version__
    )


def _plot_files(sections: list[Section], folder: Path, counts: bool) -> dict[Path, bytes]:
    stems = [section.path.stem for section in sections]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    written: dict[Path, bytes] = {}
    for stem, section in zip(stems, sections, strict=True):
        for picture, files in section.headline + section.curves:
            written |= {folder / f"{stem}-{picture.name}.{suffix}": files[suffix] for suffix in FILE_FORMATS}
        written[folder / f"{stem}-tables.tex"] = f"{render(section.summary, 'latex', counts)}\n".encode()
    return written
