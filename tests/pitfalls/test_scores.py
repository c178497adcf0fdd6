"""Ways in which a figure comes out too high, or means something else than its reader thinks."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from pifr.datasets.dataset import STAND_IN_MARKER
from tests.people import TRAIN, WIDTH, People


@pytest.mark.parametrize("constant", [np.ones(3), np.full(3, 0.1)])
def test_a_constant_model_scores_chance(cells, vectors, constant):
    rows = [(subject, 0, split, constant) for subject in "abcd" for split in ("gallery", "probe")]
    assert cells("evaluate", vectors(rows))["cosine", "average"]["value"] == 25


@pytest.mark.parametrize("owner", "abc")
def test_a_tie_gets_its_expected_credit_wherever_the_right_subject_stands(pifr, vectors, owner):
    near, far = np.eye(2)
    gallery = [(subject, 0, "gallery", far if subject == "d" else near) for subject in "abcd"]
    printed = pifr("evaluate", vectors([*gallery, (owner, 0, "probe", near)]), "--format", "json")
    assert json.loads(printed.stdout)["rows"][0]["cmc"] == pytest.approx([100 / 3, 200 / 3, 100, 100])


@pytest.mark.parametrize("style", ["table", "markdown", "latex", "csv"])
@pytest.mark.parametrize(
    ("paired", "kind"), [(False, "standard error over 8 subjects"), (True, "standard error over 4 folds")]
)
def test_a_spread_is_labelled_in_every_format(pifr, tmp_path, style, paired, kind):
    sources = People.make().write_sources(tmp_path, paired)
    assert kind in pifr("run", *sources, "--method", "e", "--format", style).stdout


def test_pairs_find_their_images_by_id_in_any_order(cells, tmp_path):
    run = ["run", *People.make(identity=0.5).write_sources(tmp_path, paired=True), "--method", "e+lda"]
    in_order, rng = cells(*run), np.random.default_rng(0)
    for name in ("manifest.csv", "pairs.csv"):
        pd.read_csv(tmp_path / name, dtype=str).sample(frac=1, random_state=rng).to_csv(tmp_path / name, index=False)
    given = dict(np.load(tmp_path / "given.npz"))
    order = rng.permutation(len(given["ids"]))
    np.savez(tmp_path / "given.npz", **{name: values[order] for name, values in given.items()})
    assert cells(*run) == in_order
    assert in_order["e+lda", "average"]["value"] > 65


def test_an_image_without_a_face_is_counted_and_shown_and_a_missing_one_is_an_error(pifr, heads, tmp_path):
    heads = shutil.copytree(heads, tmp_path / "heads", ignore=shutil.ignore_patterns(STAND_IN_MARKER))
    marks, manifest = pd.read_csv(heads / "landmarks.csv"), pd.read_csv(heads / "manifest.csv", dtype=str)
    probes = manifest.loc[manifest["split"] == "probe", "path"]
    marks[~marks["path"].isin(probes[:3])].to_csv(tmp_path / "marks.csv", index=False)
    landmarks, features = tmp_path / "landmarks.npz", tmp_path / "features.npz"
    found = pifr(
        "landmarks", heads / "manifest.csv", "--from", tmp_path / "marks.csv", "--use=annotations", "-o", landmarks
    )
    assert probes.iloc[0] in found.stderr
    pifr("features", landmarks, "--extractor", "pixels", "-o", features)
    cell = json.loads(pifr("evaluate", features, "--metric", "rank-8", "--format", "json").stdout)["cells"][-1]
    assert (cell["total"], cell["missed"], cell["value"]) == (len(probes), 3, 100)
    assert cell["value_misses_wrong"] == pytest.approx(100 - 300 / len(probes))
    assert "no face" in pifr("evaluate", features).stdout

    (heads / probes.iloc[0]).unlink()
    assert probes.iloc[0] in pifr("run", heads / "manifest.csv", code=2).stderr
    assert probes.iloc[0] in pifr("features", landmarks, "--extractor", "pixels", "-o", features, code=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--extractor", "sift", "--size", "100x120"], "size"),
        (["--extractor", "hog"], "extractor"),
        (["--extractor", "sift", "--low-resolution", "17x20"], "low_resolution"),
    ],
)
def test_features_made_differently_are_refused_by_name(pifr, head_features, tmp_path, flags, cause):
    pifr("train", "lda", head_features, "-o", tmp_path / "model.npz")
    pifr("features", head_features.with_name("landmarks.npz"), *flags, "-o", tmp_path / "other.npz")
    assert cause in pifr("evaluate", tmp_path / "other.npz", "--model", tmp_path / "model.npz", code=2).stderr
    assert cause in pifr("evaluate", tmp_path / "other.npz", head_features, code=2).stderr


def test_a_protocols_subjects_cameras_lights_and_counts_show_before_any_image_is_read(pifr, tmp_path):
    for subject in ("001", "002", "003", "005"):
        for camera in ("051", "130", "140", "050", "041"):
            for light in ("06", "07", "08"):
                (tmp_path / f"{subject}_01_01_{camera}_{light}.png").touch()
    settings = ["--set=subjects=4", "--set=train_subjects=1", "--set=lights=06,08"]
    show = ["protocols", "show", "dpfd-table2", f"--data=multipie={tmp_path}", *settings]
    (split,) = json.loads(pifr(*show, "--format", "json").stdout)["splits"]
    assert [split[role]["images"] for role in ("train", "gallery", "probe")] == [6, 3, 24]
    assert sorted(split["train"]["subjects"] + split["probe"]["subjects"]) == ["001", "002", "003", "005"]
    assert (split["gallery"]["values"]["camera"], split["probe"]["values"]["light"]) == (["05_1"], ["06", "08"])
    assert "24 images" in pifr(*show).stdout


@pytest.mark.parametrize("method", ["lsml", "dpfd"])
@pytest.mark.parametrize("flaw", ["fewer pairs than dimensions", "constant columns", "duplicates"])
def test_kissme_trains_where_its_covariances_are_singular(cells, tmp_path, method, flaw):
    people = People.make(identity=0.8)
    people = {
        "fewer pairs than dimensions": people.without(f"{TRAIN} and (light > 0 or yaw < 0)"),
        "constant columns": people.valued(np.where(np.arange(WIDTH) % 2, people.features, 7)),
        "duplicates": people.valued(people.features[people.samples["who"] * 6], TRAIN),
    }[flaw]
    assert (
        cells("run", *people.write_sources(tmp_path), "--method", f"e+{method}")[f"e+{method}", "average"]["value"] > 60
    )
