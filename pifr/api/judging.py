"""Tuning a method, and judging results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pifr.api.arguments import Method, PathLike, optional_path, paths_by_name, protocol_to_run
from pifr.errors import InputError
from pifr.experiment.protocol import Protocol
from pifr.experiment.result import Result
from pifr.parallel import workers
from pifr.report import check as checking

if TYPE_CHECKING:
    from pifr.experiment.paired import Difference
    from pifr.experiment.tuning import Tuning


def tune(
    protocol: PathLike | Protocol,
    method: Method,
    grid: Mapping[str, list[Any]] | None = None,
    data: Mapping[str, PathLike] | None = None,
    *,
    features: Mapping[str, PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    split: int = 1,
    seed: int = 0,
    models: PathLike | None = None,
) -> "Tuning":
    """Try every combination in `grid`, or in the row's own, on the protocol's development data."""
    from pifr.experiment import tuning

    chosen = protocol_to_run(protocol, [method], settings, features)
    if len(chosen.rows) > 1:
        example = "+".join(reversed(chosen.rows))
        raise InputError(f"to tune on imported features, name them in the method, as in {example}")
    with workers():
        return tuning.tune(chosen, paths_by_name(data), grid or {}, split, seed, optional_path(models))


def check(
    result: Result | PathLike, against: PathLike, tolerance: float = 0.0, methods: Sequence[str] = ()
) -> checking.Verdict:
    """Compare a result with a baseline file, or with "published"."""
    return checking.check(
        _loaded(result).summary, against if isinstance(against, str) else Path(against), tolerance, methods
    )


def compare(
    results: Sequence[Result | PathLike], methods: Sequence[str] = (), metric: str | None = None
) -> tuple[list[str], str, list["Difference"]]:
    """A paired test between two rows of one or two results: their ids, the metric, and the first less the second."""
    from pifr.experiment.cells import parse_metrics
    from pifr.experiment.paired import compare_rows

    loaded = list(map(_loaded, results))
    if len(loaded) == len(methods) == 2:
        rows = list(zip(loaded, methods, strict=True))
    else:
        rows = [(result, row_id) for result in loaded for row_id in methods or result.outcomes]
    if len(rows) != 2:
        raise InputError(
            f"a test takes two rows, not {', '.join(row_id for _, row_id in rows)}; name them with --method"
        )
    (chosen,) = parse_metrics([metric or loaded[0].summary.metrics[0]], loaded[0].summary.task)
    with workers():
        return [row_id for _, row_id in rows], str(chosen), compare_rows(rows[0], rows[1], chosen)


def report(
    results: Sequence[PathLike],
    output: PathLike,
    *,
    metrics: Sequence[str] = (),
    errors: int = 0,
    data: Mapping[str, PathLike] | None = None,
    plots: PathLike | None = None,
) -> list[Path]:
    """Write saved results as one HTML page, with each row's worst `errors`, and return the files written."""
    from pifr.report.page.writer import write_report  # matplotlib is slow to import

    with workers():
        return write_report(
            list(map(Path, results)), Path(output), metrics, errors, paths_by_name(data), optional_path(plots)
        )


def _loaded(result: Result | PathLike) -> Result:
    return result if isinstance(result, Result) else Result.load(Path(result))
