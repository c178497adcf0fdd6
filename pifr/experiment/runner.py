"""Running a protocol's rows on all its splits, and keeping each finished one in the cache."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from pifr import artifacts
from pifr.errors import InputError, UnavailableError
from pifr.experiment import cache
from pifr.experiment.cells import fill_in, parse_metrics
from pifr.experiment.extraction import Extraction
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.leakage import refuse_seen, refuse_unfair_gallery, with_content
from pifr.experiment.plan import Plan, make_plan, open_data
from pifr.experiment.protocol import Protocol, Row
from pifr.experiment.provenance import outline, record_run
from pifr.experiment.repeated import Repeat
from pifr.experiment.result import Result, Trial
from pifr.experiment.scoring import Outcome, score_split
from pifr.experiment.splits import KEY, Split
from pifr.experiment.training import Trainer
from pifr.methods.registry import METHODS, source_hash
from pifr.parallel import parallel_map

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """One row on one split. `entry` is its place in the cache, unless its method's code cannot be identified."""

    row_id: str
    row: Row
    split: Split
    source: FeatureSource
    entry: Path | None = None
    outcome: Outcome | None = None


def reproduce(protocol: Protocol, roots: Mapping[str, Path], seed: int = 0, models: Path | None = None) -> Result:
    """Run every row of `protocol`, from the images to the table."""
    parse_metrics(protocol.metrics, protocol.task)
    started, datasets = time.time_ns(), open_data(protocol, roots)
    rows = [entry_for("row", row) for row in protocol.rows.values()]
    repeat = Repeat.of(protocol, datasets, models, started, seed, rows) if all(rows) else None
    if result := repeat and repeat.recall():
        _log_reuse(sum(map(len, result.outcomes.values())), 0)
        return result
    plan = make_plan(protocol, datasets)
    planned = plan.runnable
    jobs = prepare_jobs(plan, seed, models)
    for job in jobs:
        job.outcome = cache.load_entry(job.entry, _load_outcome) if job.entry else None
    pending = [job for job in jobs if job.outcome is None]
    _log_reuse(len(jobs), len(pending))
    tasks = _sharing_work(pending)
    finished = parallel_map(partial(_run_together, seed=seed), tasks, "fits", remote=True)
    for job, outcome in zip(chain(*tasks), chain(*finished), strict=True):
        job.outcome = outcome
    result = assemble(plan, jobs, seed)
    if repeat and plan.runnable == planned:  # a library that failed to load may work next time
        repeat.keep(result, plan)
    return result


def prepare_jobs(plan: Plan, seed: int, models: Path | None) -> list[Job]:
    """Make the rows' features, and check their splits for leaks."""
    extraction = Extraction(plan, models)
    rows = plan.protocol.rows
    jobs = []
    for name in dict.fromkeys(rows[row_id].features for row_id in plan.runnable):
        row_ids = [row_id for row_id in plan.runnable if rows[row_id].features == name]
        try:
            source = extraction.source(name)
        except UnavailableError as error:
            plan.skip(row_ids, error)
            continue
        checked: dict[int, tuple[Split, str]] = {}
        for row_id in row_ids:
            for split in plan.splits_of(row_id):
                if id(split) not in checked:
                    checked[id(split)] = _checked(split, source), split_key(split, source)
                own, key = checked[id(split)]
                jobs.append(Job(row_id, rows[row_id], own, source, entry_for("outcome", rows[row_id], key, seed)))
    plan.protocol = plan.protocol.model_copy(update={"notes": plan.protocol.notes + extraction.notes()})
    return jobs


def assemble(plan: Plan, jobs: list[Job], seed: int | None) -> Result:
    """The result of finished jobs."""
    result = Result(outline(plan.protocol, plan), {}, {})
    result.summary.seed = seed
    for row in result.summary.rows:
        own = {f"{job.split.name} {job.split.number}": job for job in jobs if job.row_id == row.id}
        if own:
            result.trials |= {name: Trial.of(job.split) for name, job in own.items() if name not in result.trials}
            result.outcomes[row.id] = {name: job.outcome for name, job in own.items() if job.outcome}
            splits, source = [job.split for job in own.values()], next(iter(own.values())).source
            record_run(row, splits, list(result.outcomes[row.id].values()), source)
    return fill_in(result, parse_metrics(plan.protocol.metrics, plan.protocol.task))


def split_key(split: Split, source: FeatureSource) -> str:
    """Stands for everything that a row sees of a split."""
    columns = [*KEY, "subject", "pose", "column", "same", "first", "second", "fold"]
    tables = [table for table in (split.train, split.gallery, split.probes, split.train_pairs) if table is not None]
    content = [[table[column].tolist() for column in columns if column in table] for table in tables]
    features = sorted(features.content_hash for features in source.sets)
    return cache.fingerprint(
        features, content, split.experiment.model_dump(), split.draws is not None and split.draws.tolist()
    )


def entry_for(kind: str, row: Row, *key: object) -> Path | None:
    sources = [source_hash(step["step"]) for step in row.steps if step["step"] not in METHODS]
    if None in sources:
        return None
    return cache.entry_path("fits", kind, row.steps, row.tune and list(row.grid.items()), sources, *key)


def _log_reuse(fits: int, pending: int) -> None:
    logger.info("%d of %d fits are in the cache; %d to run", fits - pending, fits, pending)


def _checked(split: Split, source: FeatureSource) -> Split:
    split = with_content(split, source)
    refuse_unfair_gallery(split)
    refuse_seen(split.train, split)
    return split


def _sharing_work(jobs: list[Job]) -> list[list[Job]]:
    """Put rows that start with the same step on the same data into one task, which then fits that step once."""
    groups = defaultdict(list)
    for job in jobs:
        start = json.dumps(job.row.steps[0], default=repr) if len(job.row.steps) > 1 else job.row_id
        groups[id(job.split), start].append(job)
    return list(groups.values())


def _run_together(jobs: list[Job], seed: int) -> list[Outcome]:
    trainer, outcomes = Trainer(jobs[0].split, jobs[0].source, seed), []
    for job in jobs:
        try:
            outcomes.append(score_split(trainer.fit(job.row), job.split, job.source))
        except InputError as error:
            raise InputError(f"row {job.row_id}: {error}") from None
        if job.entry is not None:
            with artifacts.writing(job.entry, "outcome") as writer:
                outcomes[-1].store(writer, "outcome")
    return outcomes


def _load_outcome(path: Path) -> Outcome:
    return Outcome.restore(artifacts.read(path, "outcome"), "outcome")
