"""From what the models gave on a suite to a result."""

import json
from collections.abc import Mapping

from pifr.benchmark.models import Imported
from pifr.benchmark.suite import Row, Suite
from pifr.features.registry import build_extractor
from pifr.protocol.schema import AVERAGE
from pifr.results.result import Result
from pifr.results.set_cells import fill_in_sets
from pifr.results.summary import RowSummary, Summary
from pifr.runner.cache import fingerprint
from pifr.runner.outline import versions
from pifr.tasks.set_test import SetTest

_YAW_NOTE = (
    "The yaw gap is the difference in yaw between a pair's faces, in degrees, as pifr estimates it. Profiles read "
    "as well under 90."
)


def tabulated(suite: Suite, rows: Mapping[str, Row]) -> Result:
    shown = suite.shown()
    metrics = list(dict.fromkeys(metric for own in shown.values() for metric in own))
    split_hash = (
        None if suite.unread else fingerprint([json.loads(suite.tests[name].roles()) for name in sorted(suite.sets)])
    )
    rules = (
        test.rule(metric.kind)
        for test in suite.tests.values()
        for metric in shown[test.name]
        if metric.kind in test.metric_kinds
    )
    with_images = not all(isinstance(row.model, Imported) for row in rows.values())
    notes = [
        *rules,
        *(remark for one in suite.sets.values() for remark in one.remarks(with_images)),
        *(_fusion_note(row) for row in rows.values()),
        *[_YAW_NOTE] * any(test.has_yaws for test in suite.tests.values()),
    ]
    summary = Summary(
        protocol="benchmark",
        title="Benchmark",
        task=SetTest.kind,
        made_by="benchmark",
        experiments=[f"{test.name} has {test.description()}." for test in suite.tests.values()],
        notes=list(dict.fromkeys(filter(None, notes))),
        settings={"bins": suite.bins} if suite.bins else {},
        roots={name: str(one.root.resolve()) for name, one in suite.sets.items()},
        stand_ins=[name for name, one in suite.sets.items() if one.stand_in],
        versions=versions(),
        by=suite.by,
        columns=[*suite.names, AVERAGE],
        rows=[_row_summary(name, row, suite, split_hash) for name, row in rows.items()],
    )
    outcomes = {name: row.outcomes for name, row in rows.items() if row.outcomes}
    return fill_in_sets(Result(summary, dict(suite.tests), outcomes), metrics, shown)


def _row_summary(name: str, row: Row, suite: Suite, split_hash: str | None) -> RowSummary:
    images = [] if row.failures else [row.outcomes[own].facts["images"] for own in sorted(suite.sets)]
    if isinstance(row.model, Imported):
        features, pretrained = f"embeddings from {', '.join(own.source for own in row.model.tables.values())}", None
    else:
        features, pretrained = str(row.model.model_copy(update={"frame": None})), build_extractor(row.model).pretrained
    return RowSummary(
        id=name,
        label=name,
        columns=[*suite.names, AVERAGE],
        data="stand-in" if any(one.stand_in for one in suite.sets.values()) else "real",
        skipped=None if row.outcomes else "it failed on every set",
        failures=row.failures,
        features=features,
        outside_data="unknown" if pretrained is None else "identities" if pretrained else "none",
        split_hash=split_hash,
        images_hash=fingerprint(images) if images and all(images) else None,
    )


def _fusion_note(row: Row) -> str:
    if isinstance(row.model, Imported):
        return "Embeddings from a file are used as they are."
    if row.model.flip:
        return "A model's embeddings of each image and of its mirror image are added."
    return "Mirror images are not used, though published figures mostly use them."
