import json
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture
def measure(pifr, vectors, tmp_path):
    """A result of four subjects, in which the first `wrong` probes point at another."""

    def make(name, wrong=0, subjects="abcd", metric="rank-1"):
        eye = np.eye(4)
        rows = [(subject, 0, "gallery", eye[at]) for at, subject in enumerate(subjects)]
        rows += [(subject, 30, "probe", eye[at - (at < wrong)]) for at, subject in enumerate(subjects)]
        printed = pifr(
            "evaluate", vectors(rows), "--metric", metric, "--format", "json", "-o", tmp_path / f"{name}.npz"
        )
        (tmp_path / f"{name}.json").write_text(printed.stdout)
        return tmp_path / f"{name}.npz"

    return make


@pytest.mark.parametrize("metric", ["rank-1", "eer"])
@pytest.mark.parametrize("suffix", [".npz", ".json"])
def test_only_a_worse_figure_fails(pifr, measure, metric, suffix):
    good, bad = measure("good", metric=metric), measure("bad", 1, metric=metric)
    pifr("check", good, "--against", good.with_suffix(suffix))
    pifr("check", good, "--against", bad.with_suffix(suffix))
    pifr("check", bad, "--against", good.with_suffix(suffix), "--tolerance", 25)
    assert "worse" in pifr("check", bad, "--against", good.with_suffix(suffix), "--tolerance", 10, code=1).stdout


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([{"method": "cosine", "column": "45", "value": 1}], "not measured"),
        ([{"method": "lda", "column": "30", "value": 1}], "not measured"),
        ([{"method": "cosine", "column": "30", "value": float("nan")}], "not a number"),
        ([{"method": "cosine", "column": "30", "value": None}], "no cell"),
        ([], "no cell"),
    ],
)
def test_a_check_cannot_pass_by_comparing_nothing(pifr, measure, tmp_path, cells, cause):
    (tmp_path / "typed.json").write_text(json.dumps({"cells": cells}))
    reports = ["--junit", tmp_path / "j.xml", "--markdown", tmp_path / "m.md"]
    assert cause in pifr("check", measure("r"), "--against", tmp_path / "typed.json", *reports, code=1).stdout
    assert cause in ElementTree.parse(tmp_path / "j.xml").find(".//failure").get("message")
    assert "FAILED" in (tmp_path / "m.md").read_text()


def test_a_baseline_from_another_split_is_refused(pifr, measure):
    assert "another split" in pifr("check", measure("a"), "--against", measure("b", subjects="abce"), code=2).stderr


def test_other_images_are_refused_but_other_features_and_folders_are_not(pifr, heads, tmp_path):
    import shutil

    moved = shutil.copytree(heads, tmp_path / "moved")

    def result(root, name, *flags):
        pifr("run", root / "manifest.csv", "--method", "cosine", "--extractor", "pixels", *flags, "-o", tmp_path / name)
        return tmp_path / name

    baseline = result(heads, "a.npz")
    pifr("check", result(moved, "b.npz", "--size", "16x16"), "--against", baseline, "--tolerance", 50)
    *_, other, last = sorted(moved.rglob("*.png"))
    last.write_bytes(other.read_bytes())
    assert "other images" in pifr("check", result(moved, "c.npz"), "--against", baseline, code=2).stderr
    assert "stand-in" in pifr("check", baseline, "--against", "published", code=2).stderr


def test_published_figures_are_a_baseline(pifr, real_data, tmp_path):
    run = [
        "reproduce",
        "dpfd-table4",
        "--data",
        f"coil20={real_data('coil20')}",
        "--method",
        "lsml",
        "-o",
        tmp_path / "r.npz",
    ]
    pifr(*run)
    pifr("check", tmp_path / "r.npz", "--against", "published", "--tolerance", 2)
    pifr(*run, "--set", "lsml.components=2")
    pifr("check", tmp_path / "r.npz", "--against", "published", "--tolerance", 2, code=1)


@pytest.mark.parametrize("text", ["", "[1]", '{"cells": [{"value": "high"}]}'])
def test_a_broken_baseline_is_bad_input_and_no_regression(pifr, measure, tmp_path, text):
    (tmp_path / "broken.json").write_text(text)
    assert "broken.json" in pifr("check", measure("r"), "--against", tmp_path / "broken.json", code=2).stderr


def test_the_paired_test_counts_subjects(pifr, measure):
    printed = json.loads(pifr("compare", measure("a"), measure("b", 3), "--format", "json").stdout)
    # Three subjects of four are too few to rule out chance. A sign test gives 0.25.
    assert [(column["difference"], column["p_value"]) for column in printed["columns"]] == [
        (75, pytest.approx(0.14, abs=0.01))
    ] * 2
    assert "same split" in pifr("compare", measure("a"), measure("c", subjects="abce"), code=2).stderr
