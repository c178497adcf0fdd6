"""Who and what a plan would use, for checking before any work starts."""

from collections import Counter
from typing import Any

import pandas as pd

from pifr.poses import natural_order
from pifr.report.grid import Grid
from pifr.runner.plan import Plan
from pifr.tasks.roles import subject_spans
from pifr.tasks.task import Task

_BOOKKEEPING = ("id", "subject", "dataset", "column", "same", "digest")
_MOST_VALUES_LISTED = 40


def split_facts(plan: Plan) -> list[dict[str, Any]]:
    """For each split, each role's counts, subjects and values of the other columns, such as cameras and lights."""
    return [
        {"experiment": split.name, "split": split.number, "draws": split.experiment.draws, **_roles(split)}
        for splits in plan.splits.values()
        for split in splits
    ]


def split_grid(splits: list[dict[str, Any]]) -> Grid:
    """The first split of each experiment."""
    lines = []
    for name, count in Counter(split["experiment"] for split in splits).items():
        title, first = (
            name + f", split 1 of {count}" * (count > 1),
            next(one for one in splits if one["experiment"] == name),
        )
        for role, facts in ((key, value) for key, value in first.items() if isinstance(value, dict)):
            values = "; ".join(f"{key} {subject_spans(listed)}" for key, listed in facts["values"].items())
            size = f"{facts['pairs']} pairs" if "pairs" in facts else f"{facts['images']} images"
            subjects = f"{len(facts['subjects'])}: {subject_spans(facts['subjects'], 4)}"
            lines.append([title, role, ", ".join(facts["datasets"]), size, subjects, values])
    return Grid("", ["experiment", "role", "dataset", "count", "subjects", "samples"], lines)


def _roles(split: Task) -> dict[str, dict[str, Any]]:
    return {role: _role(samples) | split.counts(role) for role, samples in split.parts().items()}


def _role(samples: pd.DataFrame) -> dict[str, Any]:
    values = {str(key): natural_order(set(samples[key].tolist()) - {""}) for key in samples if key not in _BOOKKEEPING}
    return {
        "datasets": sorted(set(samples["dataset"].tolist())),
        "images": len(samples),
        "subjects": natural_order(samples["subject"].tolist()),
        "values": {key: listed for key, listed in values.items() if 0 < len(listed) <= _MOST_VALUES_LISTED},
    }
