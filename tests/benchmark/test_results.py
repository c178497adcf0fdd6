"""A benchmark's result in the other commands."""

import json

import numpy as np
import pytest

from pifr import api
from pifr.report.tables import render


@pytest.fixture(scope="module")
def saved(pifr, val, ijb, tinyface, networks, tmp_path_factory):
    path = tmp_path_factory.mktemp("result") / "result.npz"
    models = "--model", f"{networks}:pooled", "--model", f"{networks}:coarse"
    ran = pifr("benchmark", val, ijb[0], tinyface[0], *models, "--metric", "tar@0.001", "-o", path)
    return path, ran.stdout


def test_one_table_holds_verification_and_identification(saved):
    header = " ".join(saved[1].splitlines()[2].split())
    assert header == "model cfp_fp accuracy lfw accuracy IJBC tar@0.001 tinyface rank-1 average accuracy"
    assert saved[1].count("\n---") == 1 and "stand-in" in saved[1]
    assert str(api.Result.load(saved[0])) == saved[1].rstrip("\n")


@pytest.mark.parametrize("output_format", ["markdown", "latex", "csv"])
def test_every_format_has_every_figure(saved, output_format):
    summary = api.Result.load(saved[0]).summary
    text = render(summary, output_format)
    for cell in (cell for cell in summary.cells if cell.value is not None and cell.column != "average"):
        assert (str(cell.value) if output_format == "csv" else f"{cell.value:.2f}") in text


def test_inspect_measures_further_metrics_from_the_saved_scores(pifr, saved):
    printed = json.loads(pifr("inspect", saved[0], "--metric", "map", "--metric", "eer", "--format", "json").stdout)
    found = [f"{cell['column']} {cell['metric']}" for cell in printed["cells"] if cell["value"] is not None]
    assert found == ["tinyface map", "average map", "cfp_fp eer", "lfw eer", "IJBC eer", "average eer"] * 2


@pytest.mark.parametrize(
    ("metric", "columns"), [("accuracy", ["cfp_fp", "lfw"]), ("tar@0.001", ["IJBC"]), ("rank-1", ["tinyface"])]
)
def test_compare_tests_the_tables_own_figures(pifr, saved, metric, columns):
    printed = json.loads(pifr("compare", saved[0], "--metric", metric, "--format", "json").stdout)
    cells = api.Result.load(saved[0]).summary.cells
    figures = {(cell.method, cell.column): cell.value for cell in cells if cell.metric == metric}
    assert [one["column"] for one in printed["columns"]] == [*columns, "average"]
    for one in printed["columns"]:
        assert one["difference"] == pytest.approx(figures["pooled", one["column"]] - figures["coarse", one["column"]])
        assert one["interval"][0] < one["difference"] < one["interval"][1]


def test_compare_pairs_two_runs_on_one_set_and_refuses_another_under_its_name(pifr, val, networks, tmp_path):
    (tmp_path / "lfw.bin").write_bytes((val / "cfp_fp.bin").read_bytes())
    for name, source in (("one", val), ("same", val / "lfw.bin"), ("other", tmp_path / "lfw.bin")):
        pifr("benchmark", source, "--model", f"{name}={networks}:pooled", "-o", tmp_path / f"{name}.npz")
    printed = json.loads(pifr("compare", tmp_path / "one.npz", tmp_path / "same.npz", "--format", "json").stdout)
    assert [(one["column"], one["p_value"]) for one in printed["columns"]] == [("lfw", 1), ("average", 1)]
    assert "cannot be paired" in pifr("compare", tmp_path / "one.npz", tmp_path / "other.npz", code=2).stderr


def test_check_fails_a_worse_model(pifr, val, networks, tmp_path):
    for name in ("pooled", "coarse"):
        pifr("benchmark", val, "--model", f"net={networks}:{name}", "-o", tmp_path / f"{name}.npz")
    pifr("export", "baseline", tmp_path / "pooled.npz", "-o", tmp_path / "baseline.json")
    pifr("check", tmp_path / "pooled.npz", "--against", tmp_path / "baseline.json")
    pifr("check", tmp_path / "coarse.npz", "--against", tmp_path / "baseline.json", code=1)


def test_the_report_shows_each_sets_curve_and_worst_errors(pifr, saved, tmp_path):
    pifr("report", saved[0], "--errors", "2", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/jpeg") == 2 * 2 * (2 + 2 + 2 + 3)
    assert page.count("data:image/svg") == 4 and "tinyface: cumulative match" in page


def test_yaw_gap_counts_each_sets_own_decisions_and_is_drawn(pifr, val, ijb, tinyface, networks, tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path))
    monkeypatch.setattr(
        "pifr.benchmark.embedding.yaw_of_crops",
        lambda crops, _: np.where(crops[:, 9, 9, 1] > 200, np.nan, crops[:, 50, 50, 0] / 4 - 30),
    )
    options = "--by", "yaw-gap", "--metric", "tar@0.001", "-o", tmp_path / "result.npz"
    ran = pifr("benchmark", val / "lfw.bin", ijb[0], tinyface[0], "--model", f"{networks}:pooled", *options)
    assert "lfw: accuracy (%) by yaw gap" in ran.stdout
    result = api.Result.load(tmp_path / "result.npz")
    groups = {name: [cell for cell in result.summary.groups if cell.column == name] for name in result.summary.roots}
    for whole in (cell for cell in result.summary.cells if cell.value is not None and cell.column != "average"):
        counts = [(cell.correct, cell.total) for cell in groups[whole.column]]
        assert len(counts) > 1 and np.sum(counts, axis=0).tolist() == [whole.correct, whole.total]
    yaws = result.trials["lfw"].images["yaw"].to_numpy()
    assert groups["lfw"][0].total == np.sum(abs(yaws[0::2] - yaws[1::2]) < 15)
    pifr("report", tmp_path / "result.npz", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("by yaw gap, with 95% intervals") == 3 and "lfw: accuracy by the two faces" in page
