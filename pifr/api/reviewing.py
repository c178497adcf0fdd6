"""Saved results and artifacts: looking into them, checking and comparing them, and drawing them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pifr.api.arguments import PathLike, listed, optional_path, paths_by_name
from pifr.api.results import Result
from pifr.errors import InputError
from pifr.figures import FIGURES
from pifr.io import artifacts
from pifr.io.files import atomic_write
from pifr.io.outputs import check_output
from pifr.parallel import workers
from pifr.protocol.schema import Columns
from pifr.protocol.views import View
from pifr.report import check as checking
from pifr.report.verdicts import junit_xml, render_verdict
from pifr.results.cells import fill_in, parse_metrics
from pifr.results.measures import Metric
from pifr.results.paired import Difference, choose_rows, compare_rows
from pifr.results.set_cells import regrouped_sets


def inspect(file: PathLike) -> dict[str, Any]:
    """What an artifact holds and how it was made. Its checksums are verified.

    Args:
        file: Any artifact.
    """
    from pifr.report.artifact_facts import artifact_facts, verified

    artifact = artifacts.read(Path(file))
    return artifact_facts(artifact, verified(artifact))


def tabulate(result: Result | PathLike, view: View) -> Result:
    """A result by other metrics or columns. Nothing is fitted again.

    Args:
        result: A result, or its file.
        view: Its `metrics`, `by`, `pool_sides` and `bins`.
    """
    if idle := view.recorded.keys() - Columns.model_fields.keys():
        raise InputError(f"{min(idle)} changes the scores, so it belongs to the run and not to a saved result")
    loaded = Result.of(result)
    summary = loaded.summary.model_copy(deep=True)
    copy = Result(summary, loaded.trials, loaded.outcomes)
    if summary.is_benchmark:
        return Result.of(regrouped_sets(copy, list(dict.fromkeys(map(Metric.parse, view.metrics))), view.columns))
    replaced = Columns.model_fields if view.columns else ()
    summary.overrides = {key: value for key, value in summary.overrides.items() if key not in replaced} | view.recorded
    copy = copy.regrouped(view.columns) if view.columns else copy
    with workers():
        return Result.of(fill_in(copy, parse_metrics(view.metrics or summary.metrics, summary.task)))


def check(
    result: Result | PathLike,
    against: Result | PathLike,
    tolerance: float = 0.0,
    methods: Sequence[str] = (),
    *,
    columns: Sequence[str] = (),
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
) -> checking.Verdict:
    """Say whether a result has got worse.

    Args:
        result: A result, or its file.
        against: An earlier result, a baseline file, or "published".
        tolerance: How many points worse a cell may be.
        methods: Check only these rows.
        columns: Check only these columns, such as "average".
        junit, markdown: Also write the verdict in these files.
    """
    named = [Path(path) for path in (result, against, junit, markdown) if path and not isinstance(path, Result)]
    for output in (Path(path) for path in (junit, markdown) if path):
        check_output(output, None, named[: named.index(output)] + named[named.index(output) + 1 :])
    baseline = (
        against.summary if isinstance(against, Result) else against if isinstance(against, str) else Path(against)
    )
    verdict = checking.check(Result.of(result).summary, baseline, tolerance, methods, columns)
    for path, content in ((junit, junit_xml(verdict)), (markdown, f"{render_verdict(verdict, 'markdown')}\n".encode())):
        if path is not None:
            with atomic_write(Path(path)) as stream:
                stream.write(content)
    return verdict


def compare(
    results: Sequence[Result | PathLike],
    methods: Sequence[str] = (),
    metric: str | None = None,
    *,
    against: str | None = None,
) -> tuple[list[str], str, list[Difference]]:
    """Paired tests of rows against one of them.

    Returns the rows' ids with that one's last, the metric, and for each other row and column the row less that one.

    Args:
        results: Results, or their files.
        methods: Only these rows. Where several results have a row of one id, "FILE:ROW" names one of them.
        metric: The default is the first result's first.
        against: The row that the others are tested against. The default is the second of two, and the first of more.
    """

    results = listed(results)
    names = [f"result {number}" if isinstance(one, Result) else str(one) for number, one in enumerate(results, 1)]
    *rows, reference = choose_rows(list(zip(names, map(Result.of, results), strict=True)), methods, against)
    summary = rows[0].result.summary
    (chosen,) = parse_metrics([metric or summary.metrics[0]], summary.task)
    with workers():
        return [row.id for row in (*rows, reference)], str(chosen), compare_rows(rows, reference, chosen)


def report(
    results: Sequence[Result | PathLike],
    output: PathLike,
    *,
    metrics: Sequence[str] = (),
    errors: int = 0,
    data: Mapping[str, PathLike] | None = None,
    plots: PathLike | None = None,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    counts: bool = False,
) -> list[Path]:
    """Write results as one HTML page, and return the files written.

    Args:
        results: Results, or their files.
        output: The page.
        metrics: Tables to add to those that the results have.
        errors: How many of each row's worst errors to show. The page then holds the dataset's images.
        data: Where the datasets are now, by name.
        plots: A folder in which to write each plot as PDF and PNG too, and the tables as LaTeX.
        title: The title of one result, or of a page of several.
        labels: The rows' labels, by their ids.
        counts: Give the LaTeX tables each row's interval and count.
    """
    from pifr.report.page.writer import write_report  # matplotlib is slow to import

    results = listed(results)
    check_output(Path(output), None, [Path(result) for result in results if not isinstance(result, Result)])
    files = [Path("result" if isinstance(result, Result) else result) for result in results]
    loaded = [Result.of(result) for result in results]
    ids = [{row.id for row in result.summary.rows} for result in loaded]
    if unknown := (labels or {}).keys() - set().union(*ids):
        raise InputError(f"no result has a row {min(unknown)!r} to label")
    renamed = [
        result.renamed(
            title if len(loaded) == 1 else None, {row: text for row, text in (labels or {}).items() if row in own}
        )
        for result, own in zip(loaded, ids, strict=True)
    ]
    with workers():
        shown = list(zip(files, renamed, strict=True))
        return write_report(
            shown, Path(output), metrics, errors, paths_by_name(data), optional_path(plots), counts, title
        )


def figures(
    output: PathLike,
    only: Sequence[str] = (),
    data: Mapping[str, PathLike] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    lfw_result: PathLike | None = None,
    seed: int = 0,
    models: PathLike | None = None,
) -> list[Path]:
    """Draw the two papers' figures as PNG and PDF, and return the files written.

    Args:
        output: The folder to write.
        only: Some of the figures, such as "dpfd-3". The default is all.
        lfw_result: A saved result to draw the ROC from. The default is rfsme-table4.npz beside the folder or in out/.
        data, settings, seed, models: As for `reproduce`.
    """
    from pifr.figures.lfw_roc import TABLE, saved_table
    from pifr.figures.study import Study
    from pifr.report.plots.picture import FILE_FORMATS, save_files

    names, folder, roots = list(dict.fromkeys(only or FIGURES)), Path(output), paths_by_name(data)
    if unknown := set(names) - FIGURES.keys():
        raise InputError(f"there is no figure {min(unknown)!r}; there are {', '.join(FIGURES)}")
    usual = [place / f"{TABLE}.npz" for place in (folder.absolute().parent, Path("out")) if "lfw" not in roots]
    saved = saved_table(optional_path(lfw_result), usual) if "rfsme-7" in names else None
    study = Study(roots, settings or {}, saved, seed, optional_path(models))
    with workers():
        pictures = (resolve_name(f"pifr.figures.{FIGURES[name]}")(study) for name in names)
        return [file for one in pictures for file in save_files(one.render(FILE_FORMATS), folder, one.name)]
