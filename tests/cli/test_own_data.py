"""run, enroll, match, and scores in and out."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

QUICK = ["--extractor", "pixels", "--method", "cosine", "--method", "lda"]


@pytest.fixture
def manifest(heads):
    return pd.read_csv(heads / "manifest.csv", dtype=str)


@pytest.fixture
def photos(heads, manifest, tmp_path):
    (tmp_path / "photos").mkdir()
    for row in manifest.itertuples():
        shutil.copy(heads / row.path, tmp_path / "photos" / f"{row.subject}_{row.pose}_{row.light}.png")
    return [tmp_path / "photos", "--pattern", "{subject}_{pose}_{light}.png"]


def test_a_run_can_be_saved_as_a_protocol_that_works_from_anywhere(cells, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = [*QUICK, "--pool-sides", "--set", "lda.ridge=0.5", "--save-protocol", "protocols/mine.toml"]
    first = cells("run", "photos", *photos[1:], *flags)
    monkeypatch.chdir("photos")
    assert cells("reproduce", "../protocols/mine.toml") == first
    assert first["lda", "average"]["value"] > first["cosine", "average"]["value"]


def test_added_photos_do_not_reshuffle_the_split(pifr, photos, tmp_path):
    late = [path.rename(tmp_path / path.name) for path in list(photos[0].glob("00[1-3]_*"))]
    pifr("run", *photos, *QUICK)
    before = pd.read_csv(tmp_path / "photos.split.csv", dtype=str)
    for path in late:
        path.rename(photos[0] / path.name)
    pifr("run", *photos, *QUICK)
    after = pd.read_csv(tmp_path / "photos.split.csv", dtype=str)
    assert len(after.merge(before)) == len(before) < len(after)


def test_a_list_of_pairs_is_verified(cells, heads, manifest, tmp_path):
    paths = manifest.groupby("subject")["path"].agg(list).tolist()
    matched = [(own[at], own[at + 2], 1) for own in paths for at in range(6)]
    mismatched = [(own[at], paths[number ^ 1][at + 2], 0) for number, own in enumerate(paths) for at in range(6)]
    pd.DataFrame(matched + mismatched, columns=["first", "second", "same"]).to_csv(tmp_path / "pairs.csv", index=False)
    cell = cells("run", heads / "manifest.csv", "--pairs", tmp_path / "pairs.csv", *QUICK)["lda", "average"]
    assert (cell["metric"], cell["total"]) == ("accuracy", 192)
    assert cell["value"] > 60


def test_a_matlab_file_runs_as_it_is(cells, tmp_path):
    import scipy.io

    labels = np.repeat(np.arange(1, 9), 5)
    features = np.eye(9)[labels] + np.random.default_rng(0).normal(0, 0.01, (40, 9))
    scipy.io.savemat(tmp_path / "faces.mat", {"fea": features, "gnd": labels[:, None]})
    assert cells("run", tmp_path / "faces.mat", "--method", "cosine")["cosine", "average"]["correct"] == 16


def test_a_gallery_grows_and_names_its_people_but_not_strangers(pifr, heads, manifest, head_features, tmp_path):
    model, gallery, marks = tmp_path / "model.npz", tmp_path / "gallery.npz", ["--landmarks", heads / "landmarks.csv"]
    pifr("train", "dpfd", head_features, "-o", model)

    def enroll(subjects, *flags):
        chosen = manifest[manifest["subject"].isin(subjects) & (manifest["light"] == "0")]
        chosen.assign(path=str(heads) + "/" + chosen["path"]).to_csv(tmp_path / "people.csv", index=False)
        return pifr("enroll", tmp_path / "people.csv", *marks, *flags, "-o", gallery).stdout

    def match(subjects):
        chosen = manifest[
            manifest["subject"].isin(subjects) & (manifest["light"] == "1") & manifest["pose"].isin(["-15", "15"])
        ]
        printed = pifr(
            "match", *(heads / path for path in chosen["path"]), "--gallery", gallery, *marks, "--format", "json"
        )
        return [one["match"] for one in json.loads(printed.stdout)["matches"]]

    assert "6 subjects" in enroll([f"{number:03}" for number in range(9, 15)], "--model", model)
    assert match(["015", "016"]).count("unknown") >= 2
    assert "8 subjects in 8 images, 2 of them new" in enroll(["014", "015", "016"])
    assert match(["015", "016"]) == ["015", "015", "016", "016"]
    pifr("train", "lsml", head_features, "-o", model)
    assert "another model" in pifr("enroll", head_features, "--model", model, "-o", gallery, code=2).stderr


def test_about_the_stated_share_of_strangers_get_a_name(pifr, vectors, tmp_path):
    rng = np.random.default_rng(0)
    people = rng.normal(size=(100, 32))
    rows = [(f"t{number}", 0, "train", rng.normal(size=32)) for number in range(4)]
    rows += [
        (f"p{at}", 0, split, people[at] + rng.normal(0, 0.3, 32))
        for at in range(100)
        for split in ("gallery", *["probe"] * 4)
    ]
    pifr("train", "cosine", vectors(rows), "-o", tmp_path / "model.npz")
    pifr("enroll", tmp_path / "vectors.npz", "--model", tmp_path / "model.npz", "-o", tmp_path / "gallery.npz")
    strangers = vectors([("?", 0, "probe", vector) for vector in rng.normal(size=(1000, 32))], "strangers")
    printed = pifr("match", strangers, "--gallery", tmp_path / "gallery.npz", "--false-alarms", 0.2, "--format", "json")
    assert 120 < sum(one["match"] != "unknown" for one in json.loads(printed.stdout)["matches"]) < 280


def test_exported_scores_come_back_as_the_same_table(pifr, cells, head_features, tmp_path):
    for metric in ("rank-2", "eer"):
        measured = cells("evaluate", head_features, "--metric", metric, "-o", tmp_path / "result.npz")
        pifr("export", "scores", tmp_path / "result.npz", "-o", tmp_path / "cosine.csv")
        assert cells("import-scores", tmp_path / "cosine.csv", "--metric", metric) == measured


def test_imported_pairs_have_no_threshold_and_a_nan_is_a_counted_failure(cells, tmp_path):
    lines = ["Probe_Template_ID;probe_subject_id;bio_ref_template_id;bio_ref_subject_id;score"]
    lines += ["p1;e\u0301;r1;\u00e9;0,9", "p2;b;r2;b;nan", "p3;\u00e9;r2;b;0,2", "p4;b;r1;e\u0301;0,1"]
    (tmp_path / "s.csv").write_text("\n".join(lines), encoding="utf-8")
    table = {
        metric: cells("import-scores", tmp_path / "s.csv", "--metric", metric)["s", "average"]
        for metric in ("auc", "fta", "accuracy")
    }
    assert [cell["value"] for cell in table.values()] == [50, 25, None]
