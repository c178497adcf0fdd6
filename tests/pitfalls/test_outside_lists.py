"""Pair lists and embeddings as other tools leave them, through the command line."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

IDS = np.array([f"{number:02}.jpg" for number in range(96)])
PEOPLE = np.arange(96) // 4
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(24, 12))[PEOPLE] + 0.8 * RANDOM.normal(size=(96, 12))
SPARSE = [(a, b) for a, b in itertools.combinations(range(96), 2) if a // 8 == b // 8]


@pytest.fixture
def run(cells, tmp_path):
    def run(samples, values, method, *options, pairs=()):
        samples.to_csv(tmp_path / "list.csv", index=False)
        pd.DataFrame(values, IDS).to_csv(tmp_path / "e.csv")
        lines = [f"{IDS[a]} {IDS[b]} {int(PEOPLE[a] == PEOPLE[b])}\n" for a, b in pairs]
        (tmp_path / "pairs.txt").write_text("".join(lines))
        options += ("--pairs", tmp_path / "pairs.txt") * bool(pairs)
        found = cells("run", tmp_path / "list.csv", "--features", f"e={tmp_path}/e.csv", "--method", method, *options)
        return found[method, "average"]

    return run


@pytest.mark.parametrize("samples", [{"path": IDS}, {"path": IDS, "subject": PEOPLE}], ids=["unnamed", "named"])
def test_a_list_of_all_pairs_gives_the_plain_roc(run, samples):
    pairs = list(itertools.combinations(range(96), 2))
    first, second = np.transpose(pairs)
    unit = VALUES / np.linalg.norm(VALUES, axis=1, keepdims=True)
    expected = roc_auc_score(PEOPLE[first] == PEOPLE[second], (unit @ unit.T)[first, second])
    cell = run(pd.DataFrame(samples), VALUES, "e", "--metric", "auc", pairs=pairs)
    assert cell["value"] == pytest.approx(100 * expected, abs=0.01)


def test_a_method_learns_from_pairs_that_name_nobody(run):
    cell = run(pd.DataFrame({"path": IDS}), VALUES, "e+lda", pairs=SPARSE)
    assert cell["total"] == len(SPARSE) and cell["value"] > 70


def test_a_pair_with_a_missed_face_is_wrong_either_way(run):
    values = np.eye(24)[PEOPLE] + 0.01 * VALUES[:, :1]
    values[[0, 9, 50]] = np.nan
    lost = sum(bool({a, b} & {0, 9, 50}) for a, b in SPARSE)
    cell = run(pd.DataFrame({"path": IDS}), values, "e", pairs=SPARSE)
    assert (cell["missed"], cell["correct"]) == (lost, len(SPARSE) - lost)


def test_a_missed_face_neither_trains_nor_earns_a_rank(run):
    samples = pd.DataFrame(
        {"path": IDS, "subject": PEOPLE, "split": ["train"] * 64 + (["gallery"] + ["probe"] * 3) * 8}
    )
    missed = np.isin(np.arange(96), [0, 5, 10, 15, 21, 64, 69])
    values = np.where(missed[:, None], 0, VALUES + 3)
    trained = run(samples, values, "e+lda", "--metric", "auc")
    assert trained == run(samples[~missed | (samples["split"] != "train")], values, "e+lda", "--metric", "auc")
    cell = run(samples, values, "e", "--metric", "rank-7")
    assert cell["missed"] == 4 and cell["correct"] <= 20
