"""What a result says about how it was made, and the empty table that a protocol promises."""

import platform
from functools import lru_cache
from importlib.metadata import version
from typing import Literal

import numpy as np
import pandas as pd

from pifr import __version__
from pifr.datasets.registry import DATASETS
from pifr.experiment.cache import fingerprint
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.plan import Plan
from pifr.experiment.protocol import AVERAGE, Experiment, Protocol
from pifr.experiment.rows import steps_for
from pifr.experiment.scoring import Outcome
from pifr.experiment.selection import declared_columns, ordered_columns
from pifr.experiment.splits import Split
from pifr.experiment.summary import RowSummary, Summary
from pifr.features.stage import build_extractor
from pifr.features.store import IMPORTED
from pifr.methods.chain import Chain

UNLABELLED_MARK = "uses the unlabelled test images"
TRUE_POSE_MARK = "needs the probe's true pose"
PRETRAINED_MARK = "uses a network trained on outside identities"
_EVEN_WITHIN = 0.01
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "pillow")


def outline(protocol: Protocol, plan: Plan | None = None) -> Summary:
    """The summary without figures. With no plan, it has what the protocol alone tells."""
    rows = [_row_outline(row_id, protocol, plan) for row_id in protocol.rows]
    columns = list(dict.fromkeys(column for row in rows for column in row.columns if column != AVERAGE))
    if len({tuple(row.columns) for row in rows}) > 1:
        columns = ordered_columns(columns)
    splits = [split for splits in plan.splits.values() for split in splits] if plan else []
    return Summary(
        protocol=protocol.name,
        title=protocol.title,
        paper=protocol.paper,
        task=protocol.task,
        notes=protocol.notes + _split_notes(splits),
        settings=protocol.settings,
        overrides=protocol.overrides,
        roots={name: str(dataset.root.resolve()) for name, dataset in plan.datasets.items()} if plan else {},
        versions={"pifr": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        columns=columns + [AVERAGE] * any(AVERAGE in row.columns for row in rows),
        rows=rows,
    )


def record_run(row: RowSummary, splits: list[Split], outcomes: list[Outcome], source: FeatureSource) -> None:
    """Add what only the run shows: the features, the fitted steps, and which samples were tested."""
    if source.recipe.extractor == IMPORTED:
        row.outside_data = "unknown"
    else:
        row.features = str(source.recipe)
        with_landmarks: Literal["none", "landmarks"] = "none" if source.sets[0].missed is None else "landmarks"
        row.outside_data = "identities" if build_extractor(source.recipe).pretrained else with_landmarks
    chain = Chain(outcomes[0].facts["steps"])
    _describe_chain(row, chain)
    row.marks += [PRETRAINED_MARK] * (row.outside_data == "identities")
    for key in outcomes[0].facts["chosen"]:
        row.tuned[key] = [outcome.facts["chosen"][key] for outcome in outcomes]
    row.split_hash, row.images_hash = _hashes(tuple(splits))


@lru_cache(maxsize=4)  # rows on the same features share their splits
def _hashes(splits: tuple[Split, ...]) -> tuple[str, str | None]:
    """One of who plays which part, and one of the tested images where every machine has the same bytes of them."""
    digests = [sorted(split.tested["digest"].tolist()) for split in splits]
    comparable = all(map(all, digests)) and not _is_generated(splits[0].experiment.dataset)
    return fingerprint([_roles(split) for split in splits]), fingerprint(digests) if comparable else None


def _is_generated(dataset: str) -> bool:
    return dataset in DATASETS and DATASETS[dataset].generated


def _row_outline(row_id: str, protocol: Protocol, plan: Plan | None) -> RowSummary:
    row = protocol.rows[row_id]
    experiments = {name: protocol.experiments[name] for name in protocol.experiments_of(row)}
    columns = [
        column
        for name, experiment in experiments.items()
        for column in _columns(experiment, plan.splits.get(name, []) if plan else [])
    ]
    averaged = not any(experiment.column for experiment in experiments.values())
    datasets = [name for experiment in experiments.values() for name in experiment.datasets]
    stand_in = any(plan.datasets[name].stand_in for name in datasets) if plan else any(map(_is_generated, datasets))
    summary = RowSummary(
        id=row_id,
        label=row.label or row_id,
        columns=list(dict.fromkeys(columns + [AVERAGE] * averaged)),
        data="stand-in" if stand_in else "real",
        skipped=plan.skipped.get(row_id) if plan else None,
        features=str(protocol.features[row.features]) if row.features not in protocol.embeddings else row.features,
        note=row.note,
        published={} if stand_in else row.published,
        published_standard_error=None if stand_in else row.published_standard_error,
    )
    splits = plan.splits_of(row_id) if plan else []
    _describe_chain(summary, Chain(steps_for(row, splits[0]) if splits else row.steps))
    return summary


def _describe_chain(row: RowSummary, chain: Chain) -> None:
    inputs = chain.training_inputs
    row.steps = [dict(spec) for spec in chain.specs]
    row.scorer = chain.scorer
    row.supervision = "identities" if "subjects" in inputs else "pair labels" if "same" in inputs else "no identities"
    row.marks = [UNLABELLED_MARK] * ("unlabelled" in inputs) + [TRUE_POSE_MARK] * chain.uses_true_poses


def _columns(experiment: Experiment, splits: list[Split]) -> list[str]:
    declared = declared_columns(experiment)
    found = {column for split in splits for column in split.probes["column"].unique()}
    return (
        declared if found <= set(declared) and (found == set(declared) or not splits) else ordered_columns(list(found))
    )


def _roles(split: Split) -> list[object]:
    """Who plays which part, by names that a dataset keeps in any folder and image format."""

    def names(table: pd.DataFrame) -> list[tuple[str, str]]:
        return list(zip(table["subject"].tolist(), map(_stem, table["id"].tolist()), strict=True))

    if split.train_pairs is not None:
        return [sorted(zip(names(split.gallery), names(split.probes), split.probes["same"].tolist(), strict=True))]
    draws = None if split.draws is None else split.draws.tolist()
    return [*(sorted(names(table)) for table in (split.train, split.gallery, split.probes)), draws]


def _stem(sample_id: str) -> str:
    """As with `posixpath`, whose functions take ten times as long."""
    name = sample_id.rpartition("/")[2].lower()
    return name.rpartition(".")[0] if "." in name.lstrip(".") else name


def _split_notes(splits: list[Split]) -> list[str]:
    notes = []
    if matched := [split.probes["same"].mean() for split in splits if split.train_pairs is not None]:
        share = float(np.mean(matched))
        if abs(share - 0.5) > _EVEN_WITHIN:
            notes.append(
                f"{share:.1%} of the pairs are matched, so one answer to all of them has an accuracy of "
                f"{max(share, 1 - share):.1%}. eer and auc do not depend on that share."
            )
    for split in splits:
        if split.experiment.shared_subjects and split.probes["subject"].isin(split.train["subject"]).any():
            notes.append("Training and test share subjects, though no image.")
        if split.train_pairs is None:
            if unknown := int((~split.probes["subject"].isin(split.gallery["subject"])).sum()):
                notes.append(f"{unknown} probes are of people outside the gallery; they count only as false alarms.")
            if split.draws is None and split.gallery["subject"].duplicated().any():
                notes.append(f"A subject's score is the {split.experiment.combine} over their gallery images.")
        if split.experiment.columns.pool_sides:
            notes.append("Each column pools both sides.")
    return list(dict.fromkeys(notes))
