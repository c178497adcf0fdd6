"""landmarks, features, train and evaluate, one after the other."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from pifr.chain.registry import METHODS

SMALL_RFSME = ["--encoders", 2, "--outputs", 300, "--iterations", 10]


def test_learning_beats_raw_features_with_no_flag(pifr, cells, head_features, tmp_path):
    pifr("train-dpfd", head_features, "-o", tmp_path / "model.npz")
    raw, learned = cells("evaluate", head_features), cells("evaluate", head_features, "--model", tmp_path / "model.npz")
    assert [column for _, column in raw] == ["-60", "-45", "-30", "-15", "15", "30", "45", "60", "average"]
    assert raw["cosine", "15"]["value"] > raw["cosine", "60"]["value"]
    assert learned["dpfd", "average"]["value"] > raw["cosine", "average"]["value"]
    assert {(cell["data"], cell["published"]) for cell in learned.values()} == {("stand-in", None)}


@pytest.mark.parametrize("method", sorted(METHODS.builtin.keys() - {"elastic-model", "pair-svm", "pose-adapter"}))
def test_a_saved_model_scores_as_the_one_in_memory(head_features, tmp_path, method):
    from pifr import api

    small = {"rfsme": {"encoders": 2, "outputs": 300, "iterations": 10}}
    model = api.train(method, head_features, parameters=small.get(method))
    model.save(tmp_path / "model.npz")
    kept, loaded = (api.evaluate(head_features, one) for one in (model, tmp_path / "model.npz"))
    np.testing.assert_array_equal(kept.comparisons(method).scores, loaded.comparisons(method).scores)


def test_inspect_gives_rfsmes_sizes_and_objective_and_the_seed_decides_them(pifr, head_features, tmp_path):
    for name, flags in {"a": ["-j", 1], "b": ["-j", 3], "c": ["--seed", 1]}.items():
        pifr("train-rfsme", head_features, *SMALL_RFSME, *flags, "-o", tmp_path / f"{name}.npz")
    a, c = (json.loads(pifr("inspect", tmp_path / f"{name}.npz", "--format", "json").stdout) for name in "ac")
    assert [a["parameters"][key] for key in ("encoders", "hidden", "outputs")] == [2, 44, 300]
    assert 0 < a["objective"] != c["objective"]
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()


@pytest.mark.parametrize(("flags", "marked"), [([], False), (["--true-poses"], True)])
def test_model_2_estimates_poses_unless_marked(pifr, head_features, tmp_path, flags, marked):
    pifr("train-rfsme", head_features, *SMALL_RFSME, "--model", 2, *flags, "-o", tmp_path / "model.npz")
    assert ("true pose" in pifr("evaluate", head_features, "--model", tmp_path / "model.npz").stdout) == marked


@pytest.fixture
def remade(pifr, heads, tmp_path):
    """Pixel features of the heads under an edited manifest."""

    def make(name, edit):
        manifest = pd.read_csv(heads / "manifest.csv", dtype=str)
        manifest["path"] = str(heads) + "/" + manifest["path"]
        edit(manifest).to_csv(tmp_path / f"{name}.csv", index=False)
        pifr("features", tmp_path / f"{name}.csv", "--extractor", "pixels", "-o", tmp_path / f"{name}.npz")
        return tmp_path / f"{name}.npz"

    return make


def test_a_model_that_saw_the_test_is_refused(pifr, remade, tmp_path):
    def renamed_copies(manifest):
        tested = manifest[manifest["split"] == "probe"].iloc[::9]
        copies = [shutil.copy(path, tmp_path / f"copy{number}.png") for number, path in enumerate(tested["path"])]
        return tested.assign(path=copies, subject="x" + tested["subject"], split="train")

    test = remade("test", lambda manifest: manifest[manifest["light"] == "0"])
    cases = {
        "images under test": lambda manifest: manifest.assign(split="train"),
        "copies": renamed_copies,
        "subjects under test": lambda manifest: manifest[manifest["light"] == "1"].assign(split="train"),
    }
    for cause, edit in cases.items():
        pifr("train", "pca", remade("train", edit), "-o", tmp_path / "model.npz")
        assert cause in pifr("evaluate", test, "--model", tmp_path / "model.npz", code=2).stderr
    assert "shared_subjects" in pifr("evaluate", test, "--model", tmp_path / "model.npz", "--shared-subjects").stdout


def test_row_order_changes_nothing(cells, remade):
    assert cells("evaluate", remade("a", lambda rows: rows)) == cells("evaluate", remade("b", lambda rows: rows[::-1]))


def test_an_output_never_replaces_an_input_or_another_kind_of_file(pifr, heads, head_features, tmp_path):
    features = shutil.copy(head_features, tmp_path / "features.npz")
    notes = shutil.copy(heads / "manifest.csv", tmp_path / "notes.csv")
    before = [features.read_bytes(), notes.read_bytes()]
    assert "also an input" in pifr("train", "lda", features, "-o", features, code=2).stderr
    for output in (features, notes):
        assert "not a model file" in pifr("train", "lda", head_features, "-o", output, code=2).stderr
    assert [features.read_bytes(), notes.read_bytes()] == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "nonesuch"], "no row, method or extractor"),
        (["train", "lda", "--param", "colour=3"], "no parameter 'colour'"),
        (["train-dpfd", "--dimensions", 0], "dpfd.dimensions"),
        (["train-dpfd", "--split", 2], "no split 2"),
        (["train-dpfd", "--protocol", "dpfd-table4"], "needs features of coil20"),
        (["train-dpfd", "--set", "lights=07"], "needs a protocol"),
    ],
)
def test_bad_training_input_gets_one_line(pifr, head_features, tmp_path, arguments, cause):
    (line,) = pifr(*arguments, head_features, "-o", tmp_path / "model.npz", code=2).stderr.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_exported_explicit_vectors_have_the_distances_that_dpfd_matches_by(pifr, head_features, tmp_path):
    from pifr import api

    features, model, vectors = (tmp_path / f"{name}.npz" for name in ("features", "model", "vectors"))
    pifr("features", head_features.with_name("landmarks.npz"), "--extractor", "pixels", "--size", "6x7", "-o", features)
    pifr("train-dpfd", features, "-o", model)
    pifr("export", "descriptors", features, "--model", model, "--form", "explicit", "-o", vectors)
    with np.load(vectors) as exported:
        by_id = dict(zip(exported["ids"], exported["features"], strict=True))
    attempts = api.evaluate(features, model).attempts("dpfd")
    distances = [
        np.sum((by_id[one.id] - by_id[f"{one.subject}/yaw+00_light0.png"]) ** 2) for one in attempts.itertuples()
    ]
    assert {len(vector) for vector in by_id.values()} == {4 * 42 * 43 // 2}
    np.testing.assert_allclose(distances, -attempts["genuine"], atol=1e-4)
    assert (
        "no frontal form"
        in pifr("export", "descriptors", features, "--model", model, "--form", "frontal", "-o", vectors, code=2).stderr
    )
