"""A protocol resolved against its data: every row's splits, known before any image is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import DATASETS, locate, open_dataset
from pifr.errors import InputError, UnavailableError
from pifr.experiment.own_data import open_own, with_split
from pifr.experiment.protocol import Experiment, Protocol
from pifr.experiment.splits import KEY, Split, resolve
from pifr.features.embeddings import read_embeddings
from pifr.methods.chain import Chain


@dataclass
class Plan:
    """`splits` is by experiment. `skipped` gives the reason for each row that cannot run here.

    `with_training` counts the training samples as used even by rows that learn nothing.
    """

    protocol: Protocol
    datasets: dict[str, Dataset]
    splits: dict[str, list[Split]]
    skipped: dict[str, str]
    with_training: bool = False

    @property
    def runnable(self) -> list[str]:
        return [name for name in self.protocol.rows if name not in self.skipped]

    def splits_of(self, row_id: str) -> list[Split]:
        experiments = self.protocol.experiments_of(self.protocol.rows[row_id])
        return [split for name in experiments for split in self.splits.get(name, [])]

    def samples_of(self, row_ids: Iterable[str]) -> pd.DataFrame:
        """Every sample that these rows use, once."""
        rows = self.protocol.rows
        uses = {
            (name, self.with_training or rows[row].tune or Chain(rows[row].steps).learns)
            for row in row_ids
            for name in self.protocol.experiments_of(rows[row])
        }
        splits = [
            split if learns else split.without_learning()
            for name, learns in sorted(uses)
            for split in self.splits[name]
        ]
        tables = [table for split in splits for table in (split.train, split.gallery, split.probes)]
        return pd.concat([table[KEY] for table in tables]).drop_duplicates()

    def skip(self, row_ids: Iterable[str], error: UnavailableError) -> None:
        """Leave out rows for lack of something optional, unless that leaves nothing to run."""
        self.skipped |= dict.fromkeys(row_ids, str(error))
        if not self.runnable:
            raise error


def used_experiments(protocol: Protocol) -> dict[str, Experiment]:
    names = {name for row in protocol.rows.values() for name in protocol.experiments_of(row)}
    return {name: experiment for name, experiment in protocol.experiments.items() if name in names}


def used_datasets(protocol: Protocol) -> list[str]:
    experiments = used_experiments(protocol).values()
    return list(dict.fromkeys(name for experiment in experiments for name in experiment.datasets))


def open_data(protocol: Protocol, roots: Mapping[str, Path]) -> dict[str, Dataset]:
    """The datasets that the protocol's rows need. Every one that is absent is named at once."""
    if unknown := [name for name in roots if name not in DATASETS and name not in protocol.data]:
        raise InputError(f"there is no dataset {unknown[0]!r}; choose from {', '.join([*protocol.data, *DATASETS])}")
    names = used_datasets(protocol)
    needs_images = any(row.features not in protocol.embeddings for row in protocol.rows.values())
    files = [] if needs_images else [Path(protocol.embeddings[row.features]) for row in protocol.rows.values()]
    datasets, absent = {}, []
    for name in names:
        if source := protocol.data.get(name):
            source = source.model_copy(update={"source": str(roots.get(name, source.source))})
            datasets[name] = replace(with_split(open_own(source, check_files=needs_images), source), name=name)
            continue
        try:
            root = locate(name, roots)
        except UnavailableError as error:
            root = None
            if needs_images:
                absent.append(str(error))
                continue
        datasets[name] = open_dataset(name, root, read_embeddings(files[0])[0] if files else ())
    if absent:
        raise UnavailableError("; ".join(absent))
    return datasets


def make_plan(protocol: Protocol, datasets: dict[str, Dataset]) -> Plan:
    plan = Plan(protocol, datasets, {}, {})
    for name, experiment in used_experiments(protocol).items():
        try:
            plan.splits[name] = resolve(name, experiment, datasets)
        except UnavailableError as error:
            rows = [row_id for row_id, row in protocol.rows.items() if name in protocol.experiments_of(row)]
            plan.skip(rows, UnavailableError(f"{', '.join(rows)} cannot run, as {error}{_settings_hint(protocol)}"))
        except InputError as error:
            raise InputError(f"{error}{_settings_hint(protocol)}") from None
    return plan


def _settings_hint(protocol: Protocol) -> str:
    return f" (--set can change {', '.join(protocol.settings)})" if protocol.settings else ""
