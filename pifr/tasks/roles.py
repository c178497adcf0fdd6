"""Which samples train, which are enrolled and which are probes, by an experiment's selections."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.own.subject_lists import read_subject_list
from pifr.datasets.shuffling import shuffled
from pifr.errors import InputError, UnavailableError, some_of
from pifr.poses import canonical_pose, natural_order
from pifr.protocol.schema import Experiment, Selection
from pifr.protocol.selection import missing_samples, select
from pifr.tasks.leakage import among
from pifr.tasks.task import KEY

ROLES = ("train", "gallery", "probe")


def tables_by_role(name: str, experiment: Experiment, datasets: Mapping[str, Dataset]) -> Iterator[list[pd.DataFrame]]:
    """For each repeat, the samples of each of the `ROLES`."""
    # Roles often repeat a selection, and each one is a pass over the whole dataset.
    parts = {part.model_dump_json(): part for role in ROLES for part in getattr(experiment, role)}
    selected = {key: select(part, datasets[part.dataset or experiment.dataset]) for key, part in parts.items()}
    everything = pd.concat([samples[["dataset", "subject"]] for samples in selected.values()])
    pools = {key: _subjects(everything[everything["dataset"] == key]) for key in experiment.datasets}
    for dataset_name, count in experiment.expect_subjects.items():
        if len(pool := pools.get(dataset_name, [])) != count:
            raise InputError(
                f"{name} expects {count} subjects in {dataset_name}, and finds {len(pool)}: {subject_spans(pool)}"
            )

    def samples_of(role: str, selection: Selection, subjects: Mapping[str, list[str]]) -> pd.DataFrame:
        dataset, samples = selection.dataset or experiment.dataset, selected[selection.model_dump_json()]
        samples = samples[among(samples["subject"], set(subjects[dataset]))]
        # Where the selections themselves keep subjects apart, each one answers only for those that it has.
        expected = subjects[dataset] if experiment.divide or experiment.shared_subjects else _subjects(samples)
        count, examples = missing_samples(selection, samples, expected)
        if count:
            raise InputError(f"{dataset} lacks {count} of the {role} images of {name}: {'; '.join(examples)}")
        return samples if selection.pose is None else samples.assign(pose=canonical_pose(selection.pose))

    def table_of(role: str, subjects: Mapping[str, list[str]]) -> pd.DataFrame:
        kept = [samples_of(role, selection, subjects) for selection in getattr(experiment, role)]
        table = pd.concat(kept) if kept else next(iter(selected.values())).iloc[:0]
        return table.drop_duplicates(KEY).sort_values(KEY).reset_index(drop=True).fillna("")

    for number in range(1, (experiment.divide.repeats if experiment.divide else 1) + 1):
        trainers, testers = _divide(experiment, pools, number)
        yield [table_of(role, trainers if role == "train" else testers) for role in ROLES]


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
            natural_order(order[: division.train]),
            natural_order(order[division.train :]),
        )
    if experiment.only_subjects is not None:
        if not experiment.only_subjects:
            raise UnavailableError("it needs your list of test subjects")
        pool = pools[experiment.dataset]
        listed = read_subject_list(Path(experiment.only_subjects), pool, subject_spans(pool))
        testers[experiment.dataset] = [subject for subject in testers[experiment.dataset] if subject in listed]
    return trainers, testers


def drawn_galleries(gallery: pd.DataFrame, experiment: Experiment) -> Ints | None:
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


def _subjects(samples: pd.DataFrame) -> list[str]:
    return natural_order(samples["subject"].unique())
