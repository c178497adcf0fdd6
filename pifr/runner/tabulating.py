"""From a plan to its result."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pifr.arrays import Bools
from pifr.datasets.registry import DATASETS
from pifr.errors import UnsuitedError, some_of
from pifr.io import artifacts
from pifr.protocol.schema import AVERAGE
from pifr.results.cells import fill_in, parse_metrics
from pifr.results.result import Result
from pifr.runner.jobs import Job, Keeping, Prepared, naming_row, prepared, run_jobs
from pifr.runner.outline import images_hash, outline, record_run, split_hash
from pifr.runner.plan import Plan
from pifr.runner.training import Trainer
from pifr.tasks.scoring import Outcome
from pifr.tasks.task import Task

logger = logging.getLogger(__name__)


def reproduce(plan: Plan, seed: int = 0) -> Result:
    """Run every row, from the images to the table."""
    parse_metrics(plan.metrics, plan.task.kind)
    with prepared(plan) as ready:
        outcomes = run_jobs(ready.jobs, Trainer.test, seed, Keeping("outcome", _save_outcome, _load_outcome))
        return tabulated(plan, ready, outcomes, seed)


def promised(plan: Plan) -> Result:
    """The table without its figures."""
    return fill_in(Result(outline(plan, plan.splits), {}, {}), parse_metrics(plan.metrics, plan.task.kind))


def tabulated(plan: Plan, ready: Prepared, outcomes: Sequence[Outcome | UnsuitedError], seed: int | None) -> Result:
    trials: dict[str, Task] = {}
    by_row: dict[str, list[tuple[Job, Outcome | UnsuitedError]]] = defaultdict(list)
    for job, outcome in zip(ready.jobs, outcomes, strict=True):
        trials.setdefault(_name(job.split), job.split)
        by_row[job.row_id].append((job, outcome))
    splits = {name: tested for name in plan.splits if (tested := [one for one in trials.values() if one.name == name])}
    result = Result(outline(plan, {**plan.splits, **splits}), trials, {})
    result.summary.seed = seed
    result.summary.notes += ready.notes
    hash_of_split, hash_of_images = cache(split_hash), cache(images_hash)  # rows share their splits
    for row in result.summary.rows:
        own = {_name(job.split): outcome for job, outcome in by_row[row.id] if isinstance(outcome, Outcome)}
        if row.id in ready.skipped:
            row.skipped = ready.skipped[row.id]
        elif error := next((outcome for _, outcome in by_row[row.id] if isinstance(outcome, UnsuitedError)), None):
            row.skipped, row.applicable = naming_row(row.id, error), False
        else:
            result.outcomes[row.id] = own
            record_run(row, list(own.values()), by_row[row.id][0][0])
            row.split_hash = hash_of_split(tuple(plan.splits_of(row.id)))
            row.images_hash = hash_of_images(tuple(job.split for job, _ in by_row[row.id]))
    result.summary.notes += _look_alike_notes(plan, result)
    return fill_in(result, parse_metrics(plan.metrics, plan.task.kind))


def _name(split: Task) -> str:
    return f"{split.name} {split.number}"


def _look_alike_notes(plan: Plan, result: Result) -> list[str]:
    """Likeness cannot prove a copy, so a user's own split stands, and gets its figures without such cases too."""
    alike = set()
    for dataset in (dataset for name, dataset in plan.datasets.items() if name not in DATASETS):
        from pifr.datasets.look_alikes import look_alikes

        ids = dataset.samples["id"].to_numpy()[look_alikes(dataset.files())].tolist()
        alike |= {(one, other) for pair in ids for one, other in (pair, pair[::-1])}
    easy: dict[str, Bools] = {name: trial.resembling(alike) for name, trial in result.trials.items()} if alike else {}
    if not (count := sum(int(cases.sum()) for cases in easy.values())):
        return []
    examples = some_of(dict.fromkeys(" and ".join(sorted(pair)) for pair in sorted(alike)), 2)
    rest = fill_in(result.without(easy), parse_metrics(plan.metrics[:1], plan.task.kind)).summary
    figures = [
        f"{cell.method} {cell.value:.{plan.task.decimals}f}"
        for cell in rest.cells
        if cell.value is not None and (cell.column == AVERAGE or AVERAGE not in rest.columns)
    ]
    without = f" Without them, {plan.metrics[0]} is: {', '.join(figures)}." if figures else ""
    return [f"In {count} cases, a tested image looks like a copy of one that it meets, as do {examples}.{without}"]


def _save_outcome(outcome: Outcome, path: Path) -> None:
    with artifacts.writing(path, "outcome") as writer:
        outcome.store(writer, "outcome")


def _load_outcome(path: Path) -> Outcome:
    return Outcome.restore(artifacts.read(path, "outcome"), "outcome")
