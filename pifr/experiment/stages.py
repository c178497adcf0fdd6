"""The train and evaluate stages, on features files. They use the same splits, fits and scoring as the runner."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pifr.errors import InputError
from pifr.experiment import cache
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.leakage import refuse_seen, refuse_unfair_gallery, with_content
from pifr.experiment.model import Model
from pifr.experiment.own_data import implied_experiment
from pifr.experiment.plan import Plan, make_plan, used_datasets
from pifr.experiment.protocol import Protocol, Row
from pifr.experiment.result import Result
from pifr.experiment.rows import choose_rows, default_experiments
from pifr.experiment.runner import Job, assemble, entry_for, split_key
from pifr.experiment.scoring import Fit, Outcome, score_split
from pifr.experiment.splits import Split
from pifr.experiment.training import Trainer
from pifr.features.stage import complete
from pifr.methods.link import Link
from pifr.parallel import parallel_map

NO_PROTOCOL = "own-split"


@dataclass(frozen=True)
class Part:
    """Which part of a protocol to work on. None means the usual row, and every split and column."""

    row: str | None = None
    split: int | None = None
    column: str | None = None


def implied_protocol(source: FeatureSource) -> Protocol:
    """What the features' own `split` column or pairs ask for."""
    first, datasets = source.sets[0], source.datasets
    for other in source.sets[1:]:
        if differences := first.recipe.differences(other.recipe):
            raise InputError(
                f"{first.path} and {other.path} differ ({differences[0]}), which only a protocol can declare"
            )
    if len(datasets) > 1:
        raise InputError(f"the features are of {' and '.join(datasets)}; a --protocol must say what each is for")
    experiment = implied_experiment(datasets[first.dataset.name], first.recipe.low_resolution)
    return Protocol(
        name=NO_PROTOCOL, title=first.path.name, features={"given": source.recipe}, experiments={"main": experiment}
    )


def train(
    method: str,
    source: FeatureSource,
    protocol: Protocol,
    part: Part,
    seed: int,
    parameters: Mapping[str, Any],
    true_poses: bool,
) -> Model:
    """Fit the protocol's row for `method`, or else the method alone, on the training samples."""
    protocol = choose_rows(protocol, [part.row or method])
    ((row_id, row),) = protocol.rows.items()
    steps = [step["step"] for step in row.steps]
    if not steps or (part.row and method not in (*steps, row_id)):
        raise InputError(f"the row {row_id} has no step {method}; its steps are {', '.join(steps) or 'none'}")
    name = method if method in steps else steps[-1]
    overrides = protocol.overrides | {f"{name}.{key}": value for key, value in parameters.items()}
    protocol = choose_rows(protocol.model_copy(update={"overrides": overrides}))
    row = protocol.rows[row_id]
    if true_poses:
        kept = [step for step in row.steps if not Link.build(step).has("predict_poses")]
        row, row_id = row.model_copy(update={"steps": kept}), f"{row_id}-true-poses"
        protocol = protocol.model_copy(update={"rows": {row_id: row}})
    splits = _plan(protocol, source, part).splits_of(row_id)
    recipe = source.recipe.model_copy(update={"low_resolution": _only_rendition(source)})
    inputs = _inputs(source)
    model = Model(name, row_id, protocol.name, protocol.overrides, recipe, source.block_shape, seed, inputs, [])

    # One fit goes straight to the user's file. Several are worth keeping, to resume from.
    tasks = [
        (split, entry_for("model", row, split_key(split, source), seed, part.column) if len(splits) > 1 else None)
        for split in splits
    ]

    def fit(task: tuple[Split, Path | None]) -> list[Fit]:
        split, entry = task
        if finished := entry and cache.load_entry(entry, Model.load):
            return finished.fits
        fits = Trainer(split, source, seed).fit(row, part.column)
        if entry:
            replace(model, fits=fits).save(entry)
        return fits

    return replace(model, fits=[one for fits in parallel_map(fit, tasks, "fits", remote=True) for one in fits])


def evaluate(source: FeatureSource, model: Model | None, protocol: Protocol, part: Part) -> Result:
    """Test a model, or with none the plain features, on the protocol's test samples."""
    protocol = _with_tested_row(protocol, model, part.row)
    ((row_id, row),) = protocol.rows.items()
    if model is not None:
        _refuse_other_preprocessing(model, source, protocol)
        part = _trained_part(model, protocol, part)
    plan = _plan(protocol, source, part)
    jobs = [Job(row_id, row, split, source) for split in plan.splits_of(row_id)]
    tasks = [(job.split, _fits_for(model, job.split) if model else []) for job in jobs]
    for split, fits in tasks:
        refuse_unfair_gallery(split)
        for fit in fits:
            refuse_seen(fit.trained, split)

    def test(task: tuple[Split, list[Fit]]) -> Outcome:
        split, fits = task
        return score_split(fits or Trainer(split, source).fit(row), split, source)

    for job, outcome in zip(jobs, parallel_map(test, tasks, "splits", remote=True), strict=True):
        job.outcome = outcome
    result = assemble(plan, jobs, model.seed if model else None)
    result.summary.made_by = "evaluate"
    result.summary.inputs = _inputs(source)
    result.summary.overrides |= model.overrides if model else {}
    return result


def _inputs(source: FeatureSource) -> dict[str, str]:
    return {str(features.path): features.content_hash for features in source.sets}


def _with_tested_row(protocol: Protocol, model: Model | None, wanted: str | None) -> Protocol:
    """The protocol with one row: its own if the model was trained as that row, else one with no published figures."""
    if wanted and wanted not in protocol.rows:
        raise InputError(f"{protocol.name} has no row {wanted!r}; it has {', '.join(protocol.rows) or 'none'}")
    if parameters := [key for key in protocol.overrides if "." in key]:
        raise InputError(f"{parameters[0]} is a method's parameter; set it when training")
    row_id = model.row_id if model else wanted or "cosine"
    place = protocol.rows.get(wanted or row_id)
    trained_as_row = model is not None and (model.protocol, model.row_id) == (protocol.name, wanted or row_id)
    if place is not None and (trained_as_row or (model is None and not place.steps)):
        row = place
    else:
        if model is None and place is not None:
            row_id = "cosine"
        experiments = protocol.experiments_of(place) if place else default_experiments(protocol)
        row = Row(features=place.features if place else next(iter(protocol.features)), experiments=experiments)
    if model is not None:
        row = row.model_copy(update={"steps": [dict(spec) for spec in model.fits[0].chain.specs]})
    return protocol.model_copy(update={"rows": {row_id: row}})


def _trained_part(model: Model, protocol: Protocol, part: Part) -> Part:
    """Where the user names none, the split and column that the model was trained for."""
    if model.protocol != protocol.name:
        return part
    numbers = {fit.number for fit in model.fits}
    columns = {
        fit.column or protocol.experiments[fit.experiment].column
        for fit in model.fits
        if fit.experiment in protocol.experiments
    }
    return Part(
        part.row,
        part.split or (min(numbers) if len(numbers) == 1 else None),
        part.column or (columns.pop() if len(columns) == 1 else None),
    )


def _fits_for(model: Model, split: Split) -> list[Fit]:
    own = [fit for fit in model.fits if (fit.experiment, fit.number) == (split.name, split.number)]
    if not own and len({(fit.experiment, fit.number) for fit in model.fits}) > 1:
        raise InputError(f"the model holds fits for other splits, and none for split {split.number} of {split.name}")
    columns = set(split.probes["column"])
    fits = [fit for fit in own or model.fits if fit.column is None or fit.column in columns]
    if unserved := set() if any(fit.column is None for fit in fits) else columns - {fit.column for fit in fits}:
        raise InputError(f"the model adapts to each column's probes, and has no fit for {', '.join(sorted(unserved))}")
    if split.train_pairs is not None and fits[0].chain.threshold is None:
        raise InputError("the model has no threshold for verification; train it on these pairs' training folds")
    return fits


def _refuse_other_preprocessing(model: Model, source: FeatureSource, protocol: Protocol) -> None:
    model.refuse_other_features(source)
    if protocol.name == NO_PROTOCOL and (differences := source.sets[0].recipe.differences(model.recipe)):
        raise InputError(
            f"{source.sets[0].path} and the model differ ({differences[0]}), which only a protocol can declare"
        )


def _only_rendition(source: FeatureSource) -> tuple[int, int] | None:
    renditions = {features.recipe.low_resolution for features in source.sets}
    return renditions.pop() if len(renditions) == 1 else None


def _plan(protocol: Protocol, source: FeatureSource, part: Part) -> Plan:
    """The plan of a protocol with one row, on the samples in `source`, narrowed to `part`."""
    ((row_id, row),) = protocol.rows.items()
    names = [
        name
        for name in protocol.experiments_of(row)
        if protocol.experiments[name].column in (None, part.column) or not part.column
    ]
    if not names:
        raise InputError(f"the row {row_id} has no column {part.column!r}")
    protocol = protocol.model_copy(update={"rows": {row_id: row.model_copy(update={"experiments": names})}})
    needed = used_datasets(protocol)
    datasets = source.datasets
    if absent := [name for name in needed if name not in datasets]:
        raise InputError(
            f"{protocol.name} needs features of {' and '.join(absent)}, and these are of {' and '.join(datasets)}"
        )
    plan = make_plan(protocol, datasets)
    is_whole = True
    for name, splits in plan.splits.items():
        if part.split and not 1 <= part.split <= len(splits):
            raise InputError(f"there is no split {part.split}; they are numbered from 1 to {len(splits)}")
        narrowed = [_only_column(split, part.column) for split in splits if part.split in (None, split.number)]
        is_whole &= sum(len(split.probes) for split in narrowed) == sum(len(split.probes) for split in splits)
        plan.splits[name] = [with_content(split, source) for split in narrowed]
    plan.protocol = _noting_departures(protocol, source, part, is_whole)
    return plan


def _only_column(split: Split, column: str | None) -> Split:
    if column is None:
        return split
    kept = split.probes["column"] == column
    if not kept.any():
        raise InputError(f"there is no column {column!r}; there are {', '.join(split.probes['column'].unique())}")
    gallery = split.gallery if split.train_pairs is None else split.gallery[kept].reset_index(drop=True)
    return replace(split, gallery=gallery, probes=split.probes[kept].reset_index(drop=True))


def _noting_departures(protocol: Protocol, source: FeatureSource, part: Part, is_whole: bool) -> Protocol:
    """Say where this is not the protocol's row, and then show no published figure beside it."""
    ((row_id, row),) = protocol.rows.items()
    notes = []
    if not is_whole:
        named = [f"split {part.split}"] * bool(part.split) + [f"column {part.column}"] * bool(part.column)
        notes.append(f"Only {' and '.join(named)} of the protocol.")
        row = row.model_copy(update={"published": {}, "published_standard_error": None})
    stated = protocol.features.get(row.features) if row.label or row.published else None
    if stated and (differences := source.recipe.differences(complete(stated))):
        notes.append(f"The features are not the protocol's ({'; '.join(differences[:3])}).")
    return protocol.model_copy(update={"rows": {row_id: row}, "notes": protocol.notes + notes})
