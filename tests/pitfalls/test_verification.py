"""The threshold and the spread of ten-fold verification, on a small tree in LFW's layout."""

import json

import numpy as np
import pytest

PEOPLE_PER_FOLD, IMAGES = 6, 4


@pytest.fixture(scope="module")
def lfw(tmp_path_factory):
    """The lists alone, and embeddings in which people differ in half the dimensions."""
    root, rng = tmp_path_factory.mktemp("lfw"), np.random.default_rng(0)
    lines, ids = [f"10\t{2 * PEOPLE_PER_FOLD}"], []
    for fold in range(10):
        people = [f"P{fold}_{number}" for number in range(PEOPLE_PER_FOLD)]
        ids += [f"{name}/{name}_{image:04}.jpg" for name in people for image in range(1, IMAGES + 1)]
        lines += [f"{name}\t{image}\t{image + 1}" for name in people for image in (1, 3)]
        lines += [f"{name}\t{image}\t{people[at - 1]}\t2" for at, name in enumerate(people) for image in (1, 3)]
    (root / "pairs.txt").write_text("\n".join(lines))
    identity = np.repeat(rng.normal(size=(len(ids) // IMAGES, 24)), IMAGES, axis=0) * np.repeat([1, 0], 12)
    np.savez(root / "e.npz", ids=ids, features=identity + rng.normal(size=identity.shape) * np.repeat([0.5, 2], 12))
    return root


def reproduce(lfw, *methods, file="e.npz"):
    rows = [word for method in methods for word in ("--method", method)]
    return ["reproduce", "rfsme-table4", "--data", f"lfw={lfw}", "--features", f"e={lfw / file}", *rows]


def test_the_spread_is_the_standard_error_with_divisor_nine(pifr, lfw, tmp_path):
    from pifr.api import Result

    printed = json.loads(pifr(*reproduce(lfw, "e", "e+lda"), "--format", "json", "-o", tmp_path / "r.npz").stdout)
    attempts = Result.load(tmp_path / "r.npz").attempts("e+lda")
    folds = 100 * (attempts["accepted"] == attempts["same"]).groupby(attempts["trial"]).mean().to_numpy()
    raw, learned = printed["cells"]
    assert learned["spread"] == {
        "kind": "standard error over 10 folds",
        "value": pytest.approx(np.sqrt(((folds - folds.mean()) ** 2).sum() / 9 / 10)),
    }
    assert (learned["total"], learned["column"], learned["metric"]) == (240, "average", "accuracy")
    assert learned["value"] > raw["value"] + 10
    assert printed["rows"][0]["roc"]["tar"][-1] == 100


def test_nothing_learned_depends_on_the_tested_fold(pifr, lfw, tmp_path):
    from pifr.api import Result

    with np.load(lfw / "e.npz") as given:
        features = given["features"].copy()
        features[: PEOPLE_PER_FOLD * IMAGES] = np.random.default_rng(1).normal(5, size=(PEOPLE_PER_FOLD * IMAGES, 24))
        np.savez(lfw / "changed.npz", ids=given["ids"], features=features)
    thresholds = []
    for file in ("e.npz", "changed.npz"):
        pifr(*reproduce(lfw, "e+pca+plda", file=file), "-o", tmp_path / "r.npz")
        thresholds.append(
            [outcome.facts["threshold"] for _, _, outcome in Result.load(tmp_path / "r.npz").parts("e+pca+plda")]
        )
    assert thresholds[0][0] == thresholds[1][0]
    assert thresholds[0][1] != thresholds[1][1]


def test_the_stages_give_reproduces_figure_and_refuse_another_folds_model(pifr, cells, lfw, tmp_path):
    for sample_id in np.load(lfw / "e.npz")["ids"]:
        (tmp_path / "lfw" / sample_id).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lfw" / sample_id).touch()
    (tmp_path / "lfw" / "pairs.txt").write_bytes((lfw / "pairs.txt").read_bytes())
    features, model, protocol = tmp_path / "f.npz", tmp_path / "m.npz", ["--protocol", "rfsme-table4"]
    pifr("features", tmp_path / "lfw", "--dataset", "lfw", "--from", lfw / "e.npz", "-o", features)
    pifr("train", "lda+pair-svm", features, *protocol, "-o", model)
    (staged,) = cells("evaluate", features, *protocol, "--model", model).values()
    (whole,) = cells(*reproduce(lfw, "e+lda+pair-svm")).values()
    assert staged | {"method": ""} == whole | {"method": ""}

    pifr("train", "lda", features, *protocol, "--split", 3, "-o", model)
    assert cells("evaluate", features, *protocol, "--model", model)["lda", "average"]["total"] == 24
    assert "under test" in pifr("evaluate", features, *protocol, "--model", model, "--split", 4, code=2).stderr
