"""One image under two names, known by its bytes or by its features."""

import hashlib
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pifr.runner.model import Model
from tests.people import TEST, TESTED_FOLD, TRAIN, WIDTH, People

PEOPLE = People.make(identity=0.7)
TRAINED, ENROLLED, PROBE, MATE = "020.png", "096.png", "101.png", "098.png"  # the last two are a matched pair


def with_copy(original, copy):
    return PEOPLE.valued(PEOPLE.features[PEOPLE.rows(f"path == '{original}'")], f"path == '{copy}'")


@pytest.mark.parametrize(("original", "copy"), [(TRAINED, PROBE), (TRAINED, ENROLLED), (ENROLLED, PROBE)])
def test_an_embedding_on_both_sides_is_refused_with_both_its_names(pifr, tmp_path, original, copy):
    people, cause = with_copy(original, copy), f"{copy} has the very features of {original}"
    assert cause in pifr("run", *people.write_sources(tmp_path), "--method", "e+lda", code=2).stderr
    features = people.write_features(tmp_path)
    pifr("train", "lda", features, "-o", tmp_path / "model.npz")
    assert cause in pifr("evaluate", features, "--model", tmp_path / "model.npz", code=2).stderr


def test_a_model_knows_its_training_rows_in_another_file(pifr, tmp_path):
    people = with_copy(TRAINED, PROBE)
    pifr("train", "lda", people.without(TEST).write_features(tmp_path), "-o", tmp_path / "model.npz")
    for tested, code in ((PEOPLE, 0), (people, 2)):
        features = tested.without(TRAIN).write_features(tmp_path)
        printed = pifr("evaluate", features, "--model", tmp_path / "model.npz", code=code)
    assert TRAINED in printed.stderr


def test_tuning_refuses_a_held_out_probe_that_copies_its_gallery_image(pifr, tmp_path):
    frontal = PEOPLE.features[PEOPLE.samples["who"] * 6]
    sources = PEOPLE.valued(frontal, "yaw == 30 and light == 0").write_sources(tmp_path)
    assert "very features" in pifr("tune", *sources, "--method", "e+lda", "--grid", "ridge=1,2", code=2).stderr


def test_in_folds_a_copy_leaves_the_training_set_and_a_pair_of_copies_is_refused(pifr, tmp_path):
    features = with_copy(PROBE, TRAINED).write_features(tmp_path, paired=True)
    pifr("train", "lda", features, "--split", TESTED_FOLD, "-o", tmp_path / "model.npz")
    trained = set(Model.load(tmp_path / "model.npz").only_fit.trained["id"])
    assert set(PEOPLE.without(TEST).samples["path"]) - trained == {TRAINED}
    sources = with_copy(PROBE, MATE).write_sources(tmp_path, paired=True)
    assert f"{MATE} = {PROBE}" in pifr("run", *sources, "--method", "e", code=2).stderr


@pytest.mark.parametrize(
    ("people", "value"),
    [
        pytest.param(PEOPLE.valued(0, f"path in {[TRAINED, PROBE]}"), 97.5, id="zeros"),
        pytest.param(PEOPLE.valued(-PEOPLE.features[0], f"path in {['000.png', TRAINED, PROBE]}"), 97.5, id="stand-in"),
        pytest.param(PEOPLE.valued(np.eye(WIDTH)[PEOPLE.samples["who"]], TEST), 100, id="one-hot"),
        pytest.param(People.make(identity=1), 100, id="ideal"),
    ],
)
def test_rows_that_different_images_can_share_are_no_copies(cells, tmp_path, people, value):
    cell = cells("run", *people.write_sources(tmp_path), "--method", "e")["e", "average"]
    assert 100 * cell["correct"] / cell["total"] == pytest.approx(value, abs=0.5)


@pytest.mark.parametrize(("name", "likeness"), [("copy.png", "bytes"), ("copy.bmp", "features")])
def test_a_gallery_image_saved_again_is_no_probe(pifr, heads, tmp_path, name, likeness):
    manifest = pd.read_csv(heads / "manifest.csv", dtype=str).query("split == 'gallery'")
    manifest["path"] = [shutil.copy(heads / path, tmp_path / f"{at}.png") for at, path in enumerate(manifest["path"])]
    shutil.copy(tmp_path / "0.png", tmp_path / "copy.png")
    Image.open(tmp_path / "0.png").save(tmp_path / "copy.bmp")
    pd.concat([manifest, manifest[:1].assign(path=name, split="probe")]).to_csv(tmp_path / "m.csv", index=False)
    refusal = pifr("run", tmp_path / "m.csv", "--extractor", "pixels", code=2).stderr
    assert f"{name} has the very {likeness} of 0.png" in refusal


def test_the_hashes_that_models_store_never_change(pifr, tmp_path):
    features = PEOPLE.valued(np.arange(WIDTH), "path == '000.png'").write_features(tmp_path)
    pifr("train", "pca", features, "-o", tmp_path / "model.npz")
    expected = hashlib.sha1(np.arange(WIDTH, dtype="<f4").tobytes()).hexdigest()[:20]
    assert Model.load(tmp_path / "model.npz").only_fit.trained["row_hash"][0] == expected
