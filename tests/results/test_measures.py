"""A result's figures and hashes, against plain versions of them."""

import json

import numpy as np
import pandas as pd
import pytest

from pifr import api
from pifr.metrics.influence import Units
from pifr.metrics.measuring import Scores, rate
from pifr.results.result import Result
from tests.people import People, write_two_experiments


def run(cells, people, folder, *options, paired=False):
    return cells("run", *people.write_sources(folder, paired), "--method", "e", "-o", folder / "result.npz", *options)


@pytest.mark.parametrize("metric", ["rank-1", "eer", "tar@0.2"])
def test_an_unknown_pose_is_outside_the_average_and_inside_the_pooled_figure(cells, tmp_path, metric):
    people = People.make(identity=0.35).labelled("who == 12 and yaw == 30 and light == 0", pose="")
    table = run(cells, people, tmp_path, "--metric", metric)
    average = table["e", "average"]
    assert table["e", "unknown"]["status"] == "measured"
    assert average["value"] == pytest.approx(np.mean([table["e", pose]["value"] for pose in ("-30", "0", "30")]))
    together = run(cells, people.labelled("split == 'probe'", pose="30"), tmp_path, "--metric", metric)
    assert average["pooled"] == pytest.approx(together["e", "average"]["value"])
    assert together["e", "average"]["pooled"] is None


def test_compare_leaves_an_unknown_pose_out_of_its_average_too(cells, tmp_path):
    table = run(cells, People.make(identity=0.35).labelled("who == 12 and yaw == 30", pose=""), tmp_path)
    *_, average = api.compare([tmp_path / "result.npz"] * 2)[2]
    assert (average.first, average.difference, average.p_value) == (pytest.approx(table["e", "average"]["value"]), 0, 1)


def test_a_pairs_interval_counts_both_of_its_subjects(cells, tmp_path):
    table = run(cells, People.make(identity=0.3), tmp_path, "--metric", "fta", "--metric", "auc", paired=True)
    pairs = Result.load(tmp_path / "result.npz").attempts("e")
    numbers, names = pd.factorize(pd.concat([pairs["subject"], pairs["other"]]))
    units = Units(*np.split(numbers, 2), len(names))
    expected = Scores.of(pairs["score"].to_numpy(), pairs["same"].to_numpy(), units).auc().interval
    assert table["e", "average"]["interval"] == pytest.approx(100 * np.array(expected))


def test_a_perfect_score_has_the_interval_of_its_subjects_number(cells, tmp_path):
    cell = run(cells, People.make(identity=0.9), tmp_path)["e", "average"]
    one_each = rate(np.ones(8), Units(np.arange(8), None, 8))
    assert cell["interval"] == pytest.approx(100 * np.array(one_each.interval))
    assert cell["value"] == 100 and cell["spread"]["value"] > 0


def test_no_curve_pools_two_experiments(pifr, tmp_path):
    two = json.loads(pifr("reproduce", write_two_experiments(tmp_path), "--format", "json").stdout)
    row, cells = two["rows"][0], {cell["column"]: cell for cell in two["cells"]}
    assert row["cmc"] is None
    assert {name: curves["cmc"][0] for name, curves in row["curves"].items()} == pytest.approx(
        {name: cells[name]["value"] for name in ("left", "front")}
    )
    assert row["curves"]["left"] != row["curves"]["front"]
