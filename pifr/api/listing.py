"""What pifr has: its protocols, its methods and its cache."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pifr.errors import UnavailableError
from pifr.io.files import cache_folder, remove_abandoned

if TYPE_CHECKING:
    from pifr.api.arguments import Method, PathLike
    from pifr.api.results import Result

logger = logging.getLogger(__name__)

_ALWAYS_AT_HAND = {"seed", "blocks", "frame_size", "role", "folds", "same"}


def protocols() -> list[dict[str, Any]]:
    """Each built-in protocol's `name`, `datasets`, `title` and `rows`."""
    from pifr.protocol.loading import load_protocol, protocol_names

    return [
        {"name": protocol.name, "datasets": protocol.datasets, "title": protocol.title, "rows": list(protocol.rows)}
        for protocol in map(load_protocol, protocol_names())
    ]


# Quoted, so that `help` can show these types without the slow imports that define them.
def show_protocol(
    protocol: "PathLike",  # noqa: UP037
    data: "Mapping[str, PathLike] | None" = None,  # noqa: UP037
    *,
    methods: "Sequence[Method]" = (),  # noqa: UP037
    settings: Mapping[str, Any] | None = None,
) -> "tuple[Result, list[dict[str, Any]] | None]":  # noqa: UP037
    """A protocol's table without its figures and, where its data are present, each split's subjects and counts.

    Args:
        protocol, data, methods, settings: As for `reproduce`. No image is read.
    """
    from pifr.api.arguments import paths_by_name, protocol_to_run
    from pifr.api.results import Result
    from pifr.report.splits import split_facts
    from pifr.runner.plan import make_plan, open_data, plan_without_data
    from pifr.runner.tabulating import promised

    chosen = protocol_to_run(protocol, methods, settings)
    try:
        plan = make_plan(chosen, open_data(chosen, paths_by_name(data)))
    except UnavailableError as error:
        if data:
            raise
        logger.warning("The samples cannot be listed. %s", error)
        return Result.of(promised(plan_without_data(chosen))), None
    return Result.of(promised(plan)), split_facts(plan)


def methods(names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Each method's `name`, what it is `about`, the inputs that it `uses` besides features, and its `parameters`.

    Args:
        names: Only these methods.
    """
    from pifr.chain.link import Link
    from pifr.chain.registry import METHODS

    return [
        {
            "name": link.name,
            "uses": sorted(link.inputs("fit", "transform", "predict_poses") - _ALWAYS_AT_HAND),
            "parameters": {key: value for key, value in link.spec.items() if key != "step"},
            "about": inspect.getdoc(link.step),
        }
        for link in (Link.build({"step": name}) for name in names or METHODS.names())
    ]


def cache(clear: bool = False) -> dict[str, list[int]]:
    """The sizes in bytes of the cache's files, by kind.

    Args:
        clear: Then delete the finished work. Fetched datasets and models stay.
    """
    from pifr.runner import cache as stored

    kept = (path for name in ("datasets", "models", "heads-*") for path in cache_folder().glob(f"{name}/**/*"))
    files = {kind: stored.entries(kind) for kind in stored.FOLDERS}
    sizes = {
        kind: _sizes(paths)
        for kind, paths in (files | {"datasets and models": list(filter(Path.is_file, kept))}).items()
    }
    if clear:
        for kind in files:
            stored.clear(kind)
        remove_abandoned(cache_folder())
    return sizes


def _sizes(files: list[Path]) -> list[int]:
    sizes = []
    for file in files:
        with suppress(FileNotFoundError):  # another command has just renamed or deleted it
            sizes.append(file.stat().st_size)
    return sizes
