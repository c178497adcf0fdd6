"""Plans for the train and evaluate stages, which work on features files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pifr.chain.link import Link
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.features.lookup import FeatureLookup
from pifr.features.recipe import Recipe
from pifr.features.stage import complete
from pifr.protocol.expressions import spelled_row
from pifr.protocol.rows import default_experiments, with_overrides
from pifr.protocol.schema import FEATURES, Experiment, Heading, OwnData, Protocol, Row, parameters_in
from pifr.protocol.views import View
from pifr.results.result import Result
from pifr.runner.jobs import Keeping, prepared, run_jobs
from pifr.runner.model import Model
from pifr.runner.own_data import implied_experiment, with_split
from pifr.runner.plan import Plan, resolved
from pifr.runner.tabulating import tabulated
from pifr.runner.training import Trainer
from pifr.tasks.scoring import Fit, Outcome
from pifr.tasks.task import Task

OWN_SPLIT = "own-split"  # in place of a protocol's name
_UNPUBLISHED: dict[str, Any] = {"published": {}, "published_standard_error": None}


@dataclass(frozen=True)
class Part:
    """Which part of a protocol to work on. None means the usual row, and every split and column."""

    row: str | None = None
    split: int | None = None
    column: str | None = None


@dataclass(frozen=True)
class Stage:
    """Features files, with the experiments to run on them and, from a protocol, its rows and recipes."""

    lookup: FeatureLookup
    datasets: Mapping[str, Dataset]
    heading: Heading
    experiments: Mapping[str, Experiment]
    rows: Mapping[str, Row]
    recipes: Mapping[str, Recipe]

    @classmethod
    def by_protocol(cls, lookup: FeatureLookup, protocol: Protocol) -> Self:
        datasets = lookup.datasets
        if len(protocol.data) == len(datasets) == 1:
            ((name, own),) = protocol.data.items()
            own.refuse_given("repeats", because="the stage commands take one drawn split")
            lookup = lookup.renamed(name)
            datasets = {name: with_split(lookup.datasets[name].without(own.exclude), own)}
        recipes = {
            name: one.model_copy(update={"detector": protocol.detector}) for name, one in protocol.features.items()
        }
        return cls(lookup, datasets, protocol, protocol.experiments, protocol.rows, recipes)

    @classmethod
    def by_own_split(cls, lookup: FeatureLookup, own: OwnData, overrides: Mapping[str, Any], view: View) -> Self:
        """What the features' own `split` column or pairs ask for."""
        first = lookup.sets[0]
        for other in lookup.sets[1:]:
            _refuse_undeclared(first.recipe, other.recipe, f"{first.path} and {other.path}")
        if len(lookup.datasets) > 1:
            raise InputError(
                f"the features are of {' and '.join(lookup.datasets)}; give the --protocol that says what each is for"
            )
        dataset = with_split(lookup.datasets[first.dataset.name], own)
        experiment = view.applied_to(implied_experiment(dataset, first.recipe.low_resolution))
        overrides = {**overrides, **view.recorded}
        heading = Heading(name=OWN_SPLIT, title=first.path.name, overrides=overrides, metrics=list(view.metrics))
        return cls(lookup, {dataset.name: dataset}, heading, {"main": experiment}, {}, {})

    def train(self, method: str, part: Part, seed: int, parameters: Mapping[str, Any], true_poses: bool) -> Model:
        """Fit the protocol's row for `method`, or else the method alone, on the training samples."""
        row_id, name, row = self._row_to_train(method, part.row)
        overrides = self.heading.overrides | {f"{name}.{key}": value for key, value in parameters.items()}
        row = with_overrides({row_id: row}, overrides)[row_id]
        if true_poses:
            kept = [step for step in row.steps if not Link.build(step).has("predict_poses")]
            row_id, row = f"{row_id}-true-poses", row.model_copy(update={"steps": kept})
        lookup = self.lookup
        model = Model(
            name,
            row_id,
            self.heading.name,
            overrides,
            lookup.common_recipe,
            lookup.block_shape,
            seed,
            lookup.inputs,
            [],
        )
        keeping = Keeping[list[Fit]](
            "model", lambda fits, entry: replace(model, fits=fits).save(entry), lambda entry: Model.load(entry).fits
        )
        with prepared(self._plan(row_id, row, part)) as ready:
            # One fit goes straight to the user's file. Several are worth keeping, to resume from.
            outputs = run_jobs(ready.jobs, Trainer.fit, seed, keeping if len(ready.jobs) > 1 else None)
        return replace(model, fits=[fit for fits in outputs if isinstance(fits, list) for fit in fits])

    def evaluate(self, model: Model | None, part: Part) -> Result:
        """Test a model, or with none the plain features, on the test samples."""
        row_id, row = self._row_to_test(model, part.row)
        if model:
            model.refuse_other_features(self.lookup)
            if self.heading.name == OWN_SPLIT:
                _refuse_undeclared(
                    self.lookup.sets[0].recipe, model.recipe, f"{self.lookup.sets[0].path} and the model"
                )
            part = self._trained_part(model, part)

        def test(trainer: Trainer, row: Row) -> Outcome:
            return trainer.split.score(model.fits_for(trainer.split), trainer.lookup) if model else trainer.test(row)

        plan = self._plan(row_id, row, part)
        with prepared(plan) as ready:
            for job in ready.jobs:
                job.split.refuse_unfair()
                for fit in model.fits_for(job.split) if model else ():
                    job.split.refuse_seen(fit.trained)
            result = tabulated(plan, ready, run_jobs(ready.jobs, test), model.seed if model else None)
        result.summary.made_by, result.summary.inputs = "evaluate", self.lookup.inputs
        result.summary.overrides |= model.overrides if model else {}
        return result

    def _row_to_train(self, method: str, wanted: str | None) -> tuple[str, str, Row]:
        """Its id, the step that the model is named for, and the row."""
        row_id, row = wanted or method, self.rows.get(wanted or method)
        if row is None:
            row_id, row, named = spelled_row(row_id, self.rows, self.recipes or {"given": self.lookup.recipe})
            if any(recipe.extractor != self.lookup.recipe.extractor for recipe in named.values()):
                raise InputError(f"{row_id} names other features than these, by {self.lookup.recipe.name}")
            row = row.model_copy(update={"experiments": default_experiments(self.experiments)})
        steps = [step["step"] for step in row.steps]
        if not steps or (wanted and method not in (*steps, row_id)):
            raise InputError(f"the row {row_id} has no step {method}; its steps are {', '.join(steps) or 'none'}")
        return row_id, method if method in steps else steps[-1], row

    def _row_to_test(self, model: Model | None, wanted: str | None) -> tuple[str, Row]:
        """The protocol's own row if the model was trained as that row, else one with no published figures."""
        if wanted and wanted not in self.rows:
            raise InputError(f"{self.heading.name} has no row {wanted!r}; it has {', '.join(self.rows) or 'none'}")
        if parameters := parameters_in(self.heading.overrides):
            raise InputError(f"{next(iter(parameters))} is a method's parameter; set it when training")
        row_id = model.row_id if model else wanted or "cosine"
        row = self.rows.get(wanted or row_id)
        if row is None:
            row = Row(features="given", experiments=default_experiments(self.experiments))
        elif (model.protocol, model.row_id) != (self.heading.name, wanted or row_id) if model else row.steps:
            row_id, row = row_id if model else "cosine", Row(features=row.features, experiments=row.experiments)
        return row_id, row.model_copy(update={"steps": model.fits[0].chain.specs}) if model else row

    def _trained_part(self, model: Model, part: Part) -> Part:
        """Where the user names none, the split and column that the model was trained for."""
        if model.protocol != self.heading.name:
            return part
        numbers = {fit.number for fit in model.fits}
        known = [fit for fit in model.fits if fit.experiment in self.experiments]
        columns = {fit.column or self.experiments[fit.experiment].column for fit in known}
        return Part(
            part.row,
            part.split or (numbers.pop() if len(numbers) == 1 else None),
            part.column or (columns.pop() if len(columns) == 1 else None),
        )

    def _plan(self, row_id: str, row: Row, part: Part) -> Plan:
        """Of one row, narrowed to `part`. Where that is not the protocol's row, it has no published figure."""
        named = {name: self.experiments[name] for name in row.experiments or self.experiments}
        experiments = {name: one for name, one in named.items() if not part.column or one.column in (None, part.column)}
        if not experiments:
            raise InputError(f"the row {row_id} has no column {part.column!r}")
        if absent := {name for one in experiments.values() for name in one.datasets} - self.datasets.keys():
            needed, given = " and ".join(sorted(absent)), " and ".join(self.datasets)
            raise InputError(f"{self.heading.name} needs features of {needed}, and these are of {given}")
        whole = {name: resolved(name, experiment, self.datasets) for name, experiment in experiments.items()}
        splits = {name: _narrowed(own, part) for name, own in whole.items()}
        grid = {key: values for key, values in row.grid.items() if key != FEATURES}  # the user has chosen those
        notes, changes = self._other_features(row), {"experiments": list(experiments), "grid": grid}
        if _case_count(splits) < _case_count(whole):
            parts = [f"split {part.split}"] * bool(part.split) + [f"column {part.column}"] * bool(part.column)
            notes, changes = [f"Only {' and '.join(parts)} of the protocol.", *notes], changes | _UNPUBLISHED
        rows = {row_id: row.model_copy(update=changes)}
        return Plan(self.heading, experiments, rows, self.datasets, splits, given=self.lookup, notes=notes)

    def _other_features(self, row: Row) -> list[str]:
        stated = self.recipes.get(row.features) if row.label or row.published else None
        differences = self.lookup.recipe.differences(complete(stated)) if stated else []
        return [f"The features are not the protocol's ({'; '.join(differences[:3])})."] * bool(differences)


def _narrowed(splits: list[Task], part: Part) -> list[Task]:
    if part.split and not 1 <= part.split <= len(splits):
        raise InputError(f"there is no split {part.split}; they are numbered from 1 to {len(splits)}")
    splits = [split for split in splits if part.split in (None, split.number)]
    return [split.only_column(part.column) for split in splits] if part.column else splits


def _case_count(splits: Mapping[str, list[Task]]) -> int:
    return sum(len(split.cases) for own in splits.values() for split in own)


def _refuse_undeclared(one: Recipe, other: Recipe, names: str) -> None:
    if differences := one.differences(other):
        raise InputError(f"{names} differ ({differences[0]}), so make them with the same options")
