"""The one loop that runs a plan's rows on their splits, here or on a cluster, and keeps each finished job."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pifr.chain.chain import Chain
from pifr.chain.registry import METHODS
from pifr.errors import InputError, UnavailableError, UnsuitedError
from pifr.features.lookup import FeatureLookup
from pifr.parallel import parallel_map
from pifr.protocol.columns import ESTIMATED
from pifr.protocol.schema import Row
from pifr.runner import cache
from pifr.runner.extraction import extraction
from pifr.runner.plan import Plan
from pifr.runner.plan_features import PlanFeatures, estimate_table
from pifr.runner.training import Trainer
from pifr.tasks.task import Task

logger = logging.getLogger(__name__)


class Job(NamedTuple):
    """One row on one split. `lookups` has each of the row's `tried_features`."""

    row_id: str
    row: Row
    split: Task
    lookups: Mapping[str, FeatureLookup]

    @property
    def lookup(self) -> FeatureLookup:
        return self.lookups[self.row.features]


class Prepared(NamedTuple):
    """`skipped` has the reason for each row that has no job."""

    jobs: list[Job]
    skipped: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Keeping[T]:
    """How a job's output is kept in the cache. `key` is what it depends on, besides the job and the seed."""

    key: object
    save: Callable[[T, Path], None]
    load: Callable[[Path], T]


@contextmanager
def prepared(plan: Plan) -> Iterator[Prepared]:
    """Make the rows' features, which last for the block, and learn each image's content."""
    if plan.given:
        given = {name: plan.given for row in plan.rows.values() for name in row.tried_features}
        yield Prepared(_jobs(plan, plan.rows, given, _stored_yaw(plan.given)), {}, [])
        return
    for split in (split for splits in plan.splits.values() for split in splits if split.cases.empty):
        split.refuse_unfair()  # now, as there may be no image to describe
    with extraction(keeps=True) as stages:
        features, skipped = PlanFeatures(plan, stages), dict(plan.skipped)
        lookups: dict[str, FeatureLookup] = {}
        for name, row_ids in plan.rows_by_features.items():
            try:
                lookups[name] = features.lookup(name)
            except UnavailableError as error:
                skipped |= dict.fromkeys(row_ids, str(error))
                if len(skipped) == len(plan.rows):
                    raise
        jobs = _jobs(
            plan,
            [row_id for row_id in plan.rows if row_id not in skipped],
            lookups,
            features.estimates(plan.needs_estimates),
        )
        for split in dict.fromkeys(job.split for job in jobs):
            split.refuse_unfair()
            split.refuse_seen(split.train)
        yield Prepared(jobs, skipped, features.notes())


def run_jobs[T](
    jobs: Sequence[Job], work: Callable[[Trainer, Row], T], seed: int = 0, keeping: Keeping[T] | None = None
) -> list[T | UnsuitedError]:
    """Each job's output, or the error of a method that does not suit the data, unless no row is left."""
    entries = _entries(jobs, seed, keeping.key) if keeping else [None] * len(jobs)
    outputs: dict[int, T | UnsuitedError] = {}
    groups = defaultdict(list)
    for number, (job, entry) in enumerate(zip(jobs, entries, strict=True)):
        if keeping and entry and (kept := cache.load_entry(entry, keeping.load)):
            outputs[number] = kept
        else:  # rows that start with the same step on the same data run together, and fit that step once
            start = json.dumps(job.row.steps[0], default=repr) if len(job.row.steps) > 1 else job.row_id
            groups[job.split, start].append((number, job, entry))
    if outputs:
        logger.info("%d of %d fits are in the cache", len(outputs), len(jobs))
    for finished in parallel_map(
        partial(_run_together, work, seed, keeping), list(groups.values()), "fits", remote=True
    ):
        outputs |= finished
    failed = {jobs[number].row_id: output for number, output in outputs.items() if isinstance(output, UnsuitedError)}
    if failed.keys() == {job.row_id for job in jobs}:
        raise InputError(naming_row(*next(iter(failed.items()))))
    return [outputs[number] for number in range(len(jobs))]


def naming_row(row_id: str, error: Exception) -> str:
    return str(error) if str(error).startswith(f"{row_id} ") else f"row {row_id}: {error}"


def _run_together[T](
    work: Callable[[Trainer, Row], T], seed: int, keeping: Keeping[T] | None, group: list[tuple[int, Job, Path | None]]
) -> dict[int, T | UnsuitedError]:
    lookups = {name: lookup for _, job, _ in group for name, lookup in job.lookups.items()}
    trainer = Trainer(group[0][1].split, group[0][1].lookup, seed, lookups)
    outputs: dict[int, T | UnsuitedError] = {}
    for number, job, entry in group:
        try:
            outputs[number] = output = work(trainer, job.row)
        except UnsuitedError as error:
            outputs[number] = error.with_traceback(None)
        except InputError as error:
            raise InputError(naming_row(job.row_id, error)) from None
        else:
            if keeping and entry:
                keeping.save(output, entry)
    return outputs


def _jobs(
    plan: Plan, row_ids: Iterable[str], lookups: Mapping[str, FeatureLookup], estimates: pd.DataFrame | None
) -> list[Job]:
    """Rows on the same features share each split."""
    splits: dict[tuple[Task, FeatureLookup], Task] = {}
    jobs = []
    for row_id in row_ids:
        row = plan.rows[row_id]
        lookup, tried = lookups[row.features], {name: lookups[name] for name in row.tried_features}
        for split in plan.splits_of(row_id):
            if (split, lookup) not in splits:
                splits[split, lookup] = _with_estimates(split, estimates).with_content(lookup)
            jobs.append(Job(row_id, row, splits[split, lookup], tried))
    return jobs


def _stored_yaw(lookup: FeatureLookup) -> pd.DataFrame | None:
    tables = [
        estimate_table(features.dataset.samples.assign(dataset=features.dataset.name), {ESTIMATED["yaw"]: features.yaw})
        for features in lookup.sets
        if features.yaw is not None
    ]
    return pd.concat(tables).drop_duplicates(["dataset", "id"]) if tables else None


def _with_estimates(split: Task, estimates: pd.DataFrame | None) -> Task:
    def joined(images: pd.DataFrame) -> pd.DataFrame:
        if estimates is None:
            return images
        new = estimates.columns.difference(images.columns).tolist()
        return images.merge(estimates[["dataset", "id", *new]], "left").fillna(dict.fromkeys(new, ""))

    known = replace(split.with_images(joined), train=joined(split.train))
    return known.labelled() if split.waits_for_estimates else known


def _entries(jobs: Sequence[Job], seed: int, more: object) -> list[Path | None]:
    """None for a row with a user's method, whose figures may follow anything: a helper, a file or the environment."""
    keys: dict[Task, str] = {}
    entries: list[Path | None] = []
    for _, row, split, lookups in jobs:
        if any(step["step"] not in METHODS.builtin for step in row.steps):
            entries.append(None)
            continue
        if split not in keys:
            keys[split] = cache.fingerprint(split.content())
        columns = split.cases["column"].tolist() if "unlabelled" in Chain(row.steps).training_inputs else None
        grid = row.tune and list(row.grid.items())
        features = [sorted(one.content_hash for one in lookup.sets) for lookup in lookups.values()]
        entries.append(
            cache.entry_path(
                "fits", features, row.steps, grid, split.name, split.number, keys[split], columns, seed, more
            )
        )
    return entries
