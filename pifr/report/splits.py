"""Who and what a plan would use, for checking before any work starts."""

from typing import Any

import pandas as pd

from pifr.experiment.plan import Plan
from pifr.experiment.splits import Split, subject_spans
from pifr.poses import ordered_poses
from pifr.report.grids import Grid

_BOOKKEEPING = ("id", "subject", "dataset", "column", "same", "digest")
_MOST_VALUES_LISTED = 40


def split_facts(plan: Plan) -> list[dict[str, Any]]:
    """For each split, each role's counts, subjects and values of the other columns, such as cameras and lights."""
    return [
        {"experiment": split.name, "split": split.number, "draws": split.experiment.draws, **_roles(split)}
        for splits in plan.splits.values()
        for split in splits
    ]


def split_grid(plan: Plan) -> Grid:
    """The first split of each experiment."""
    lines = []
    for name, splits in plan.splits.items():
        title = name + f", split 1 of {len(splits)}" * (len(splits) > 1)
        for role, facts in _roles(splits[0]).items():
            values = "; ".join(f"{key} {subject_spans(listed)}" for key, listed in facts["values"].items())
            count = f"{facts['pairs']} pairs" if "pairs" in facts else f"{facts['images']} images"
            subjects = f"{len(facts['subjects'])}: {subject_spans(facts['subjects'], 4)}"
            lines.append([title, role, ", ".join(facts["datasets"]), count, subjects, values])
    return Grid("", ["experiment", "role", "dataset", "count", "subjects", "samples"], lines)


def _roles(split: Split) -> dict[str, dict[str, Any]]:
    if split.train_pairs is None:
        return {"train": _role(split.train), "gallery": _role(split.gallery), "probe": _role(split.probes)}
    return {"train": _role(split.train), "test": _role(split.tested) | {"pairs": len(split.probes)}}


def _role(samples: pd.DataFrame) -> dict[str, Any]:
    values = {str(key): ordered_poses(set(samples[key].tolist()) - {""}) for key in samples if key not in _BOOKKEEPING}
    return {
        "datasets": sorted(set(samples["dataset"].tolist())),
        "images": len(samples),
        "subjects": ordered_poses(samples["subject"].tolist()),
        "values": {key: listed for key, listed in values.items() if 0 < len(listed) <= _MOST_VALUES_LISTED},
    }
