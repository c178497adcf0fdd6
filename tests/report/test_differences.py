"""`compare` on many rows and files, and the report's verdicts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr import api
from pifr.metrics.estimates import holm
from pifr.report.differences import standings

POSES = range(-60, 61, 15)


@pytest.fixture(scope="module")
def saved(graded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    graded(4, POSES).save(folder / "a.npz")
    graded(1, POSES).save(folder / "b.npz")
    graded(1, POSES).save(folder / "c.npz")
    return folder


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holms_correction_rejects_what_his_steps_reject(p_values):
    rejected = []
    for step, p_value in enumerate(sorted(p_values)):
        if p_value * (len(p_values) - step) >= 0.05:
            break
        rejected.append(p_value)
    assert [raised < 0.05 for raised in holm(p_values)] == [p_value in rejected for p_value in p_values]


@pytest.mark.parametrize(("against", "expected"), [(None, "m0"), ("m2", "m2")])
def test_all_rows_against_one_are_the_tests_of_two(saved, against, expected):
    ids, _, differences = api.compare([saved / "a.npz"], against=against)
    averages = [one for one in differences if one.column == "average"]
    assert ids[-1] == expected and [one.method for one in averages] == ids[:-1] and len(ids) == 4
    for one in averages:
        *_, alone = api.compare([saved / "a.npz"], [one.method, expected])[2]
        assert (alone.difference, alone.interval, alone.corrected_p_value) == (
            one.difference,
            one.interval,
            one.p_value,
        )
    assert [one.corrected_p_value for one in averages] == holm([one.p_value for one in averages])


def test_two_files_rows_are_told_apart(pifr, saved, monkeypatch):
    monkeypatch.chdir(saved)
    header, *_, verdict = pifr("compare", "b.npz", "c.npz").stdout.splitlines()
    assert header.split()[2:4] == ["b.npz:m0", "c.npz:m0"] and verdict == "On average, the difference could be chance."
    assert json.loads(pifr("compare", "b.npz", "c.npz", "--format", "json").stdout)["methods"] == ["m0", "m0"]
    lines = pifr("compare", "a.npz", "b.npz", "--against", "b.npz").stdout.splitlines()
    assert lines[2].startswith("a.npz:m0") and lines[2].endswith("could be chance") and lines[5].endswith("worse")
    assert "a.npz:m0, b.npz:m0" in pifr("compare", "a.npz", "b.npz", "--against", "m0", code=2).stderr
    assert "two or more rows" in pifr("compare", "b.npz", code=2).stderr


@pytest.mark.parametrize("metric", ["rank-1", "eer"])
def test_better_follows_the_metrics_direction(pifr, saved, metric):
    printed = pifr("compare", saved / "a.npz", "--method", "m0", "--method", "m3", "--metric", metric).stdout
    assert printed.endswith("On average, m0 is better than m3 by more than chance.\n")


def test_the_order_of_a_score_files_lines_does_not_matter(pifr, saved, tmp_path):
    for name, row, order in (("one", "m1", 1), ("other", "m2", 1), ("reversed", "m2", -1)):
        pifr("export", "scores", saved / "a.npz", "--method", row, "-o", path := tmp_path / f"{name}.csv")
        header, *lines = path.read_text().splitlines()
        path.write_text("\n".join([header, *lines[::order]]))
        pifr("import-scores", path, "-o", tmp_path / f"{name}.npz")
    found = [
        api.compare([tmp_path / "one.npz", tmp_path / name])[2][-1].p_value for name in ("other.npz", "reversed.npz")
    ]
    assert found == pytest.approx([api.compare([saved / "a.npz"], ["m1", "m2"])[2][-1].p_value] * 2)


def test_the_report_sets_each_row_against_the_best(graded):
    result = graded(4, POSES)
    result.outcomes["m1"] = result.outcomes["m0"]
    (standing,) = standings(api.tabulate(result, api.View()))
    assert standing.lead.startswith("m0 has the best rank-1")
    chance, real = standing.verdicts
    assert chance == "Behind it by what could be chance: m1 (0.0 points)." and "m2 (" in real and "m3 (" in real


def test_check_can_gate_on_the_average_alone(pifr, saved, tmp_path):
    summary = api.Result.load(saved / "a.npz").summary
    cells = [cell.model_dump() for cell in summary.cells if cell.method == "m2"]
    cells[0]["value"] += 5
    (tmp_path / "baseline.json").write_text(json.dumps({"cells": cells}))
    check = ["check", saved / "a.npz", "--against", tmp_path / "baseline.json"]
    assert pifr(*check, code=1).stdout.endswith("FAILED: 1 of 10 cells got worse (tolerance: 0 points)\n")
    assert pifr(*check, "--column", "average").stdout.endswith("Passed: 0 of 1 cell got worse (tolerance: 0 points)\n")
    pifr(*check, "--column", "-60.0", code=1)
    assert "a column 'avg'" in pifr(*check, "--column", "avg", code=2).stderr
