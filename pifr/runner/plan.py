"""What a command will do: every row, its splits and its sources, settled before any image is described."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from pifr.chain.chain import Chain
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import DATASETS, locate, open_dataset
from pifr.errors import InputError, UnavailableError, likely_fix
from pifr.features.embedding_files import read_embeddings
from pifr.features.embeddings import Embeddings
from pifr.features.lookup import FeatureLookup
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, needs_landmarks
from pifr.landmarks.stage import FaceSources
from pifr.protocol.columns import ESTIMATED
from pifr.protocol.schema import Experiment, Heading, Protocol, Row
from pifr.runner.own_data import further_splits, open_own, with_own_boxes, with_split
from pifr.tasks.registry import task_named
from pifr.tasks.task import KEY, Task


@dataclass(frozen=True)
class Plan:
    """Each row names its `experiments`, and its features: one of the `recipes` or `embeddings`, unless `given`.

    `splits` is by experiment, `embeddings` by name and then by dataset, and `faces` by dataset. `skipped` has the
    reason for each row that cannot run here.
    """

    heading: Heading
    experiments: Mapping[str, Experiment]
    rows: Mapping[str, Row]
    datasets: Mapping[str, Dataset] = field(default_factory=dict)
    splits: Mapping[str, Sequence[Task]] = field(default_factory=dict)
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    embeddings: Mapping[str, Mapping[str, Embeddings]] = field(default_factory=dict)
    given: FeatureLookup | None = None
    faces: Mapping[str, FaceSources] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def task(self) -> type[Task]:
        return task_named(next(iter(self.experiments.values())).task)

    @property
    def metrics(self) -> list[str]:
        usual = [split.usual_metrics for splits in self.splits.values() for split in splits]
        return self.heading.metrics or max(usual, key=len, default=[self.task.papers_metric])

    @property
    def runnable(self) -> list[str]:
        return [name for name in self.rows if name not in self.skipped]

    @property
    def rows_by_features(self) -> dict[str, list[str]]:
        """The runnable rows that use each of the features."""
        rows = defaultdict(list)
        for row_id in self.runnable:
            for name in self.rows[row_id].tried_features:
                rows[name].append(row_id)
        return rows

    @property
    def needs_estimates(self) -> bool:
        """Whether a method or the table asks for the angles that landmarks give."""
        asked = any(Chain(row.steps).columns & set(ESTIMATED.values()) for row in self.rows.values())
        return asked or any(splits[0].waits_for_estimates for splits in self.splits.values())

    @property
    def finds_faces(self) -> bool:
        used = {name for row in self.rows.values() for name in row.tried_features}
        recipes = (self.recipe_for(features, dataset) for features in used for dataset in self.datasets)
        return self.needs_estimates or any(map(needs_landmarks, recipes))

    def recipe_for(self, features: str, dataset: str) -> Recipe:
        """With every default written out, as it is for this dataset."""
        has_annotations = self.faces[dataset].annotations is not None
        return complete(with_own_boxes(self.recipes[features], self.datasets[dataset]), has_annotations)

    def splits_of(self, row_id: str) -> list[Task]:
        return [split for name in self.rows[row_id].experiments for split in self.splits.get(name, [])]

    def samples_of(self, row_ids: Iterable[str], with_training: bool = False) -> pd.DataFrame:
        """Every sample that these rows use, once; `with_training`, even by rows that learn nothing."""
        rows = [self.rows[row_id] for row_id in row_ids]
        uses = {
            (name, with_training or row.tune or Chain(row.steps).learns) for row in rows for name in row.experiments
        }
        splits = [
            split if learns else split.without_learning()
            for name, learns in sorted(uses)
            for split in self.splits[name]
        ]
        return pd.concat([table[KEY] for split in splits for table in split.parts().values()]).drop_duplicates()


def plan_without_data(protocol: Protocol, models: Path | None = None) -> Plan:
    """What the protocol alone tells."""
    rows = {
        name: row.model_copy(update={"experiments": protocol.experiments_of(row)})
        for name, row in protocol.rows.items()
    }
    for name, experiment in (protocol.experiments | protocol.development).items():
        try:
            task_named(experiment.task).check(experiment)
        except InputError as error:
            raise InputError(f"{protocol.name}: the experiment {name}: {error}") from None
    return Plan(
        protocol,
        protocol.used_experiments,
        rows,
        recipes=protocol.features,
        embeddings={name: protocol.embeddings_of(name) for name in protocol.embeddings},
        faces={name: face_sources(protocol, name, models) for name in protocol.datasets},
    )


def make_plan(
    protocol: Protocol,
    datasets: Mapping[str, Dataset],
    models: Path | None = None,
    arrays: Mapping[str, Embeddings] | None = None,
) -> Plan:
    """`arrays` stand for the protocol's embeddings of the same names."""
    plan = plan_without_data(protocol, models)
    hint = f" (--set can change {', '.join(protocol.settings)})" if protocol.settings else ""
    splits: dict[str, list[Task]] = {}
    skipped: dict[str, str] = {}
    for name, experiment in plan.experiments.items():
        try:
            own = protocol.data.get(experiment.dataset)
            redrawn = further_splits(datasets[experiment.dataset], own) if own else []
            versions = [datasets, *({**datasets, experiment.dataset: dataset} for dataset in redrawn)]
            splits[name] = resolved(name, experiment, *versions)
        except UnavailableError as error:
            rows = [row_id for row_id, row in plan.rows.items() if name in row.experiments]
            skipped |= dict.fromkeys(rows, f"{', '.join(rows)} cannot run, as {error}{hint}")
        except InputError as error:
            raise InputError(f"{error}{hint}") from None
    if len(skipped) == len(plan.rows):
        raise UnavailableError(next(iter(skipped.values())))
    in_memory = {name: dict.fromkeys(datasets, values) for name, values in (arrays or {}).items()}
    return replace(plan, datasets=datasets, splits=splits, skipped=skipped, embeddings={**plan.embeddings, **in_memory})


def resolved(name: str, experiment: Experiment, *versions: Mapping[str, Dataset]) -> list[Task]:
    """The experiment's splits of each version of the datasets. Columns that follow landmarks have to wait for them."""
    task = task_named(experiment.task)
    task.check(experiment)
    splits = [split for datasets in versions for split in task.resolve(name, experiment, datasets)]
    waits = splits[0].waits_for_estimates
    return [replace(split if waits else split.labelled(), number=number) for number, split in enumerate(splits, 1)]


def face_sources(protocol: Protocol, dataset: str, models: Path | None) -> FaceSources:
    annotations = Path(protocol.annotations[dataset]) if dataset in protocol.annotations else None
    return FaceSources(annotations, protocol.landmarks, models, detector=protocol.detector or FaceSources.detector)


def open_data(protocol: Protocol, roots: Mapping[str, Path], fetch: bool = False) -> dict[str, Dataset]:
    """The datasets that the protocol's rows need. `fetch` downloads public ones. All that lack are named at once."""
    if unknown := [name for name in roots if name not in DATASETS and name not in protocol.data]:
        raise InputError(f"there is no dataset {unknown[0]!r}; {likely_fix(unknown[0], [*protocol.data, *DATASETS])}")
    needs_images = any(set(row.tried_features) - protocol.embeddings.keys() for row in protocol.rows.values())
    datasets, absent = {}, []
    for name in protocol.used_datasets:
        if own := protocol.data.get(name):
            own = own.model_copy(update={"source": str(roots.get(name, own.source))})
            datasets[name] = replace(with_split(open_own(own, needs_images), own), name=name)
            continue
        try:
            root = locate(name, roots, fetch)
        except UnavailableError as error:
            root = None
            if needs_images:
                absent.append(str(error))
                continue
        file = None if needs_images else protocol.embeddings_of(next(iter(protocol.rows.values())).features).get(name)
        datasets[name] = open_dataset(name, root, read_embeddings(file)[0] if file and file.is_file() else ())
    if absent:
        raise UnavailableError("; ".join(absent))
    return datasets
