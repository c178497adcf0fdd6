"""Resolving an experiment into the samples that train and test each of its models."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.shuffling import shuffled
from pifr.datasets.subject_lists import read_subject_list
from pifr.errors import InputError, UnavailableError, some_of
from pifr.experiment.protocol import AVERAGE, Experiment, Selection
from pifr.experiment.selection import column_labels, missing_samples, select
from pifr.poses import canonical_pose, ordered_poses

KEY = ["dataset", "id", "rendition"]
ROLES = ("train", "gallery", "probe")


@dataclass(frozen=True, eq=False)
class Split:
    """One fit and its test. Each table has the samples' own columns and their `KEY`; probes also have a `column`.

    In verification, row i of `gallery` is compared with row i of `probes`, which says whether they are the `same`.
    With `draws`, (draws, subjects) rows of `gallery`, each draw is a gallery of its own.
    """

    name: str
    number: int
    experiment: Experiment
    train: pd.DataFrame
    gallery: pd.DataFrame
    probes: pd.DataFrame
    train_pairs: pd.DataFrame | None = None
    draws: Ints | None = None

    @cached_property
    def tested(self) -> pd.DataFrame:
        return pd.concat([self.gallery, self.probes], ignore_index=True).drop_duplicates(KEY)

    def without_learning(self) -> Self:
        """For a row that learns nothing: only the training images whose pairs place a threshold."""
        paired = set() if self.train_pairs is None else _paired_ids(self.train_pairs)
        return replace(self, train=self.train[among(self.train["id"], paired)].reset_index(drop=True))

    def without_training_ids(self, ids: Collection[str]) -> Self:
        return self._training_on(~among(self.train["id"], set(ids)))

    def _training_on(self, kept: Bools) -> Self:
        train, pairs = self.train[kept].reset_index(drop=True), self.train_pairs
        if pairs is not None:
            ids = set(train["id"].tolist())
            pairs = pairs[among(pairs["first"], ids) & among(pairs["second"], ids)]
        return replace(self, train=train, train_pairs=pairs)


def among(texts: pd.Series, wanted: set[str]) -> Bools:
    """As `isin`, which takes several times as long over a large set of texts."""
    return np.fromiter(map(wanted.__contains__, texts.tolist()), bool, len(texts))


def resolve(name: str, experiment: Experiment, datasets: Mapping[str, Dataset]) -> list[Split]:
    """The experiment's splits, numbered from 1. Whatever is missing is named here, before any image is read."""
    if experiment.task == "verification":
        dataset = datasets[experiment.dataset]
        if dataset.pairs is None:
            raise InputError(f"verification needs pairs, and {dataset.name} lists none")
        samples = select(Selection(low_resolution=experiment.low_resolution), dataset)
        return fold_splits(name, experiment, samples, dataset.pairs)
    # Roles often repeat a selection, and each one is a pass over the whole dataset.
    parts = {part.model_dump_json(): part for role in ROLES for part in getattr(experiment, role)}
    selected = {key: select(part, datasets[part.dataset or experiment.dataset]) for key, part in parts.items()}
    chosen = {role: [(part, selected[part.model_dump_json()]) for part in getattr(experiment, role)] for role in ROLES}
    everything = pd.concat([samples[["dataset", "subject"]] for samples in selected.values()])
    pools = {key: _subjects(everything[everything["dataset"] == key]) for key in experiment.datasets}
    for dataset_name, count in experiment.expect_subjects.items():
        if len(pool := pools.get(dataset_name, [])) != count:
            raise InputError(
                f"{name} expects {count} subjects in {dataset_name}, and finds {len(pool)}: {subject_spans(pool)}"
            )
    repeats = experiment.divide.repeats if experiment.divide else 1
    return [_identification_split(name, number, experiment, chosen, pools) for number in range(1, repeats + 1)]


def fold_splits(name: str, experiment: Experiment, samples: pd.DataFrame, pairs: pd.DataFrame) -> list[Split]:
    """Test each fold's pairs, and train on what remains without its images and, unless shared, its subjects."""
    by_id = samples.set_index("id", drop=False)
    if absent := sorted(_paired_ids(pairs) - set(by_id.index.tolist())):
        raise InputError(f"the pairs name images that are missing: {some_of(absent)}")
    splits = []
    for number, fold in enumerate(ordered_poses(pairs["fold"].unique()), 1):
        inside = among(pairs["fold"], {fold})
        tested = pairs[inside]
        gallery, probes = (by_id.loc[tested[side]].reset_index(drop=True) for side in ("first", "second"))
        columns = (
            AVERAGE if experiment.columns.by == "pose" and not experiment.column else column_labels(probes, experiment)
        )
        probes = probes.assign(same=tested["same"].to_numpy(), column=columns)
        left_out = among(samples["id"], _paired_ids(tested))
        if not experiment.shared_subjects:
            left_out |= among(samples["subject"], {*gallery["subject"].tolist(), *probes["subject"].tolist()})
            left_out |= among(samples["fold"], {fold}) if "fold" in samples else False
        splits.append(Split(name, number, experiment, samples, gallery, probes, pairs[~inside])._training_on(~left_out))
    return splits


def _paired_ids(pairs: pd.DataFrame) -> set[str]:
    return {*pairs["first"].tolist(), *pairs["second"].tolist()}


def _subjects(samples: pd.DataFrame) -> list[str]:
    return ordered_poses(samples["subject"].unique())


def _identification_split(
    name: str,
    number: int,
    experiment: Experiment,
    chosen: Mapping[str, list[tuple[Selection, pd.DataFrame]]],
    pools: Mapping[str, list[str]],
) -> Split:
    trainers, testers = _divide(experiment, pools, number)
    tables = {}
    for role, parts in chosen.items():
        kept = []
        for selection, samples in parts:
            dataset = selection.dataset or experiment.dataset
            subjects = (trainers if role == "train" else testers)[dataset]
            samples = samples[among(samples["subject"], set(subjects))]
            # Where the selections themselves keep subjects apart, each one answers only for those that it has.
            expected = subjects if experiment.divide or experiment.shared_subjects else _subjects(samples)
            count, examples = missing_samples(selection, samples, expected)
            if count:
                raise InputError(f"{dataset} lacks {count} of the {role} images of {name}: {'; '.join(examples)}")
            kept.append(samples if selection.pose is None else samples.assign(pose=canonical_pose(selection.pose)))
        table = pd.concat(kept) if kept else chosen["gallery"][0][1].iloc[:0]
        tables[role] = table.drop_duplicates(KEY).sort_values(KEY).reset_index(drop=True).fillna("")
    train, gallery, probes = (tables[role] for role in ROLES)
    probes = probes.assign(column=column_labels(probes, experiment) if len(probes) else "")
    return Split(name, number, experiment, train, gallery, probes, draws=_galleries(gallery, experiment))


def _divide(
    experiment: Experiment, pools: Mapping[str, list[str]], number: int
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The training and the test subjects of each dataset."""
    trainers, testers = dict(pools), dict(pools)
    if division := experiment.divide:
        dataset = division.dataset or experiment.dataset
        pool = pools.get(dataset, [])
        if division.train > len(pool):
            raise InputError(f"{division.train} subjects should train, and {dataset} has {len(pool)}")
        order = {"first": pool, "last": pool[::-1], "random": shuffled(pool, division.seed, number)}[division.pick]
        trainers[dataset], testers[dataset] = (
            ordered_poses(order[: division.train]),
            ordered_poses(order[division.train :]),
        )
    if experiment.only_subjects is not None:
        if not experiment.only_subjects:
            raise UnavailableError("it needs your list of test subjects")
        pool = pools[experiment.dataset]
        listed = read_subject_list(Path(experiment.only_subjects), pool, subject_spans(pool))
        testers[experiment.dataset] = [subject for subject in testers[experiment.dataset] if subject in listed]
    return trainers, testers


def _galleries(gallery: pd.DataFrame, experiment: Experiment) -> Ints | None:
    """The rows of each gallery, where the experiment tries several."""
    if key := experiment.gallery_per:
        if key not in gallery or len({tuple(sorted(own)) for _, own in gallery.groupby(key)["subject"]}) != 1:
            raise InputError(f"gallery_per needs a column {key!r} with the same subjects under each of its values")
        galleries = list(gallery.groupby(key).indices.values())
        return np.array(galleries) if len(galleries) > 1 else None
    if not experiment.draws:
        return None
    # Drawn by position within the subject, so that neither a root's depth nor an extension changes the draw.
    rows = gallery.groupby("subject").indices
    return np.array(
        [
            [own[int(shuffled(map(str, range(len(own))), subject, draw)[0])] for subject, own in rows.items()]
            for draw in range(experiment.draws)
        ]
    )


def subject_spans(subjects: list[str], limit: int = 24) -> str:
    """Numbered subjects as runs, such as `001-212, 214-250`, in which gaps show."""
    runs: list[list[str]] = []
    for subject in subjects:
        if runs and subject.isdecimal() and runs[-1][-1].isdecimal() and int(subject) == int(runs[-1][-1]) + 1:
            runs[-1].append(subject)
        else:
            runs.append([subject])
    return some_of((run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs), limit) or "none"
