"""What each part of the recommended recipe gives, on pairs that no official list has.

    python -m benchmarks.recommended_ablation lfw-view2|cfp-fp FOLDER

The people of folds 1 to 3 are tested and the others train. Every pair is drawn afresh, a person at a time as in the
official lists. The threshold comes from the training people, as in the protocol.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
from tabulate import tabulate

from pifr.datasets.dataset import Dataset
from pifr.datasets.pairs import pair_table
from pifr.datasets.registry import open_dataset
from pifr.protocol.loading import load_protocol
from pifr.protocol.schema import Protocol, Row
from pifr.runner.jobs import prepared
from pifr.runner.plan import make_plan
from pifr.runner.training import Trainer

TESTED_FOLDS = ["1", "2", "3"]
MATCHES_PER_FOLD = 2000
FEATURES = {
    "whole": {},
    "one scale": {"cells": [6]},
    "near side only": {"hidden_from": 0.001},
    "a grid for the landmarks": {"at": "grid", "grid": "9x9"},
}
PARAMETERS = {"between = false": {"between": False}, "cohort = 0": {"cohort": 0}}


def with_fresh_pairs(dataset: Dataset) -> Dataset:
    """The same folds, with new pairs whose two sides have the poses of the official ones."""
    assert dataset.pairs is not None
    official = {frozenset(pair) for pair in dataset.pairs[["first", "second"]].to_numpy()}
    poses = dataset.samples.set_index("id")["pose"][dataset.pairs.loc[0, ["first", "second"]]]
    random, rows = np.random.default_rng(0), []
    for fold, samples in dataset.samples.groupby("fold"):
        firsts, seconds = (
            samples[samples["pose"] == pose].groupby("subject")["id"].agg(list).tolist() for pose in poses
        )
        for same in (True, False):
            wanted = len(rows) + MATCHES_PER_FOLD
            while len(rows) < wanted:
                one, other = random.choice(len(firsts), 2, replace=False)
                pair = [ids[random.integers(len(ids))] for ids in (firsts[one], seconds[one if same else other])]
                if pair[0] != pair[1] and frozenset(pair) not in official:
                    rows.append((pair[0], pair[1], same, str(fold)))
    return replace(dataset, pairs=pair_table(rows))


def with_tested_folds_as_one(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(fold=table["fold"].mask(table["fold"].isin(TESTED_FOLDS), TESTED_FOLDS[0]))


def ablated(protocol: Protocol) -> Protocol:
    whole = protocol.rows["recommended"]
    recipe, (reduction, *_, metric) = protocol.features[whole.features], whole.steps
    features = {
        name: recipe.model_copy(update={"parameters": {"at": "landmarks"} | values})
        for name, values in FEATURES.items()
    }
    steps = {name: [reduction, metric | values] for name, values in PARAMETERS.items()}
    steps |= {"plain PCA to 1000": [{"step": "pca", "components": 1000}, metric], "no training": []}
    rows = {name: Row(features=name, steps=[reduction, metric]) for name in FEATURES}
    rows |= {name: Row(features="whole", steps=chain) for name, chain in steps.items()}
    return protocol.model_copy(update={"features": features, "rows": rows, "detector": "dlib"})


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(["lfw-view2", "cfp-fp"]))
@click.argument("root", type=click.Path(exists=True, path_type=Path))
def main(name: str, root: Path) -> None:
    protocol = ablated(load_protocol(name))
    dataset = with_fresh_pairs(open_dataset(protocol.datasets[0], root))
    dataset = replace(
        dataset, samples=with_tested_folds_as_one(dataset.samples), pairs=with_tested_folds_as_one(dataset.pairs)
    )
    plan = make_plan(protocol, {dataset.name: dataset})
    with prepared(replace(plan, splits={"main": plan.splits["main"][:1]})) as ready:
        rows = [(job.row_id, 100 * Trainer(job.split, job.lookup).figures(job.row)[0]) for job in ready.jobs]
    print(tabulate(rows, ["variant", "accuracy (%)"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
