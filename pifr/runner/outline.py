"""A result's summary without its figures: the empty table that a plan promises, and how each row was made."""

import hashlib
import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version

from pifr import __version__
from pifr.chain.chain import Chain
from pifr.datasets.registry import DATASETS
from pifr.features.registry import EXTRACTORS, build_extractor
from pifr.features.store import IMPORTED
from pifr.protocol.columns import declared_columns, ordered_columns
from pifr.protocol.rows import steps_for
from pifr.protocol.schema import AVERAGE, FEATURES, Experiment
from pifr.results.summary import RowSummary, Summary
from pifr.runner.cache import fingerprint
from pifr.runner.jobs import Job
from pifr.runner.plan import Plan
from pifr.tasks.scoring import Outcome
from pifr.tasks.task import Task, counted

UNLABELLED_MARK = "uses the unlabelled test images"
TRUE_POSE_MARK = "needs the probe's true pose"
PRETRAINED_MARK = "uses a network trained on outside identities"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pillow")


def outline(plan: Plan, splits: Mapping[str, Sequence[Task]]) -> Summary:
    """`splits` are by experiment, as far as they are known."""
    heading, rows = plan.heading, [_row_outline(row_id, plan, splits) for row_id in plan.rows]
    columns = list(dict.fromkeys(column for row in rows for column in row.columns if column != AVERAGE))
    if len({tuple(row.columns) for row in rows}) > 1:
        columns = ordered_columns(columns)
    every = [split for own in splits.values() for split in own]
    return Summary(
        protocol=heading.name,
        title=heading.title,
        paper=heading.paper,
        task=plan.task.kind,
        by=every[0].by if every else [],
        experiments=[_described(own, len(splits) > 1) for own in splits.values()],
        notes=list(dict.fromkeys([*heading.notes, *plan.notes, *(note for split in every for note in split.notes())])),
        settings=heading.settings,
        overrides=heading.overrides,
        roots={name: str(dataset.root.resolve()) for name, dataset in plan.datasets.items()},
        versions=versions(),
        columns=columns + [AVERAGE] * any(AVERAGE in row.columns for row in rows),
        rows=rows,
    )


@cache
def versions() -> dict[str, str]:
    return {"pifr": __version__, "python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def record_run(row: RowSummary, outcomes: Sequence[Outcome], first: Job) -> None:
    """Add what only the run shows: the features and the fitted steps, as they were in the first job."""
    lookup = first.lookups[outcomes[0].facts["chosen"].get(FEATURES, first.row.features)]
    if lookup.recipe.extractor == IMPORTED:
        row.outside_data = "unknown"
    else:
        row.features = str(lookup.recipe)
        row.outside_data = "none" if lookup.sets[0].yaw is None else "landmarks"
        # A user's extractor need not be at hand for its features to be evaluated.
        pretrained = build_extractor(lookup.recipe).pretrained if lookup.recipe.extractor in EXTRACTORS else None
        row.outside_data = "unknown" if pretrained is None else "identities" if pretrained else row.outside_data
    _describe_chain(row, Chain(outcomes[0].facts["steps"]))
    row.marks += [PRETRAINED_MARK] * (row.outside_data == "identities")
    row.tuned = {key: [outcome.facts["chosen"][key] for outcome in outcomes] for key in outcomes[0].facts["chosen"]}


def split_hash(splits: Sequence[Task]) -> str:
    """Of who plays which part in the plan, whichever images a row then has no features for."""
    digest = hashlib.sha256(b"[[")
    for place, split in enumerate(splits):
        digest.update(b", " * (place > 0))
        digest.update(split.roles().encode())
    digest.update(b"]]")
    return digest.hexdigest()[:32]


def images_hash(splits: Sequence[Task]) -> str | None:
    """Of the tested images, where every machine has the same bytes of them."""
    digests = [sorted(split.tested["digest"].tolist()) for split in splits]
    comparable = all(map(all, digests)) and not _is_generated(splits[0].experiment.dataset)
    return fingerprint(digests) if comparable else None


def _described(splits: Sequence[Task], with_name: bool) -> str:
    first, noun = splits[0], "folds" if splits[0].has_folds else "splits"
    people = first.train["subject"][first.train["subject"] != ""].nunique()
    trained = counted(len(first.train), "image") + f" of {counted(people, 'subject')}" * bool(people)
    sentences = (
        f"{f'Training has {trained}' if len(first.train) else 'There are no training images'}. {first.description()}"
    )
    name = first.name if first.experiment.column in (None, AVERAGE) else first.experiment.column
    which = [f"experiment {name}"] * with_name + [f"first of {len(splits)} {noun}"] * (len(splits) > 1)
    place = ", ".join(which)
    return f"{place[0].upper()}{place[1:]}: {sentences}" if place else sentences


def _is_generated(dataset: str) -> bool:
    return dataset in DATASETS and DATASETS[dataset].generated


def _row_outline(row_id: str, plan: Plan, splits: Mapping[str, Sequence[Task]]) -> RowSummary:
    row = plan.rows[row_id]
    experiments = {name: plan.experiments[name] for name in row.experiments}
    columns = [column for name, own in experiments.items() for column in _columns(own, splits.get(name, []))]
    averaged = not any(experiment.column for experiment in experiments.values())
    datasets = [name for experiment in experiments.values() for name in experiment.datasets]
    stand_in = any(plan.datasets[name].stand_in if plan.datasets else _is_generated(name) for name in datasets)
    summary = RowSummary(
        id=row_id,
        label=row.label or row_id,
        columns=list(dict.fromkeys(columns + [AVERAGE] * averaged)),
        data="stand-in" if stand_in else "real",
        skipped=plan.skipped.get(row_id),
        features=row.features if row.features in plan.embeddings else str(plan.recipes.get(row.features, row.features)),
        note=row.note,
        published={} if stand_in else row.published,
        published_standard_error=None if stand_in else row.published_standard_error,
    )
    split = next(iter(plan.splits_of(row_id)), None)
    _describe_chain(
        summary, Chain(steps_for(row, split.train["pose"], split.has_training_pairs) if split else row.steps)
    )
    return summary


def _describe_chain(row: RowSummary, chain: Chain) -> None:
    inputs = chain.training_inputs
    row.steps = [dict(spec) for spec in chain.specs]
    row.scorer = chain.scorer
    row.supervision = "identities" if "subjects" in inputs else "pair labels" if "same" in inputs else "no identities"
    row.marks = [UNLABELLED_MARK] * ("unlabelled" in inputs) + [TRUE_POSE_MARK] * chain.uses_true_poses
    row.marks += [f"needs the probe's {column}" for column in sorted(chain.test_columns)]


def _columns(experiment: Experiment, splits: Sequence[Task]) -> list[str]:
    declared = declared_columns(experiment)
    found = {column for split in splits for column in split.cases["column"].unique()}
    return declared if not splits or found == set(declared) else ordered_columns(found)
