import json
import random

import numpy as np
import pandas as pd
import pytest

from pifr.datasets import text_tables

HEADER = ["probe_template_id", "probe_subject_id", "bio_ref_template_id", "bio_ref_subject_id", "probe_pose", "score"]
SUBJECTS = ["007", "7", "NA"]
ROWS = [
    [f"p{one}{pose}", SUBJECTS[one], f"g{other}", SUBJECTS[other], pose, f"{(one == other) * 0.5 + 0.3 * other:.1f}"]
    for one in range(3)
    for pose in ("15", "-5")
    for other in range(3)
]


@pytest.fixture
def imported(pifr, tmp_path):
    def run(rows, *options, separator=",", header=HEADER, code=0):
        (tmp_path / "s.csv").write_text("\n".join(map(separator.join, [header, *rows])), "utf-8")
        printed = pifr("import-scores", tmp_path / "s.csv", *options, "--format", "json", code=code)
        return printed.stderr if code else json.loads(printed.stdout)

    return run


@pytest.mark.parametrize("rows", [ROWS, ROWS[1:]], ids=["identification", "verification"])
def test_order_and_spelling_change_nothing(imported, rows):
    messy = [
        [*row[:4], f"{float(row[4]):+}" if at % 2 else row[4], row[5].replace(".", ",")] for at, row in enumerate(rows)
    ]
    random.Random(0).shuffle(messy)
    header = [name.replace("_", " ").title() for name in HEADER]
    assert imported(messy, "--by", "Probe Pose", separator=";", header=header) == imported(rows)


def test_subjects_stay_distinct(imported):
    cells = imported(ROWS, "--by", "probe_subject_id")["cells"]
    assert {cell["column"]: cell["correct"] for cell in cells} == {"007": 0, "7": 2, "NA": 2, "average": 4}


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (1, "7", "line 3: probe_template_id 'p015' has had another subject"),
        (3, "na", "line 3: bio_ref_subject_id 'na' differs from 'NA' only in letter case"),
        (4, "30", "line 3: probe_template_id 'p015' has had another probe_pose"),
        (5, "high", "line 3: score 'high' is not a number"),
    ],
)
def test_a_contradiction_names_its_line(imported, column, value, message):
    rows = [list(row) for row in ROWS]
    rows[1][column] = value
    assert message in imported(rows, code=2)


@pytest.mark.parametrize("order", [("drawn", "whole"), ("whole", "drawn")])
def test_draws_are_labelled_in_each_experiment_that_has_them(pifr, cells, tmp_path, order):
    samples = [(f"{who}{pose}.png", who, pose) for who in "abcd" for pose in (0, 15, 30)]
    pd.DataFrame(samples, columns=["path", "subject", "pose"]).assign(split="probe").to_csv(tmp_path / "all.csv")
    np.savez(
        tmp_path / "e.npz", ids=[row[0] for row in samples], features=np.random.default_rng(0).normal(size=(12, 5))
    )
    experiments = "".join(
        f'[experiments.{name}]\ndataset = "own"\ncolumn = "{name}"\n'
        "gallery.where.pose = [0, 15]\nprobe.where.pose = 30\n" + "draws = 3\n" * (name == "drawn")
        for name in order
    )
    (tmp_path / "p.toml").write_text(
        f'data.own.source = "all.csv"\nembeddings.e = "e.npz"\nrows.e.features = "e"\n{experiments}'
    )
    measured = cells("reproduce", tmp_path / "p.toml", "-o", tmp_path / "r.npz")
    pifr("export", "scores", tmp_path / "r.npz", "-o", tmp_path / "e.csv")
    lines = pd.read_csv(tmp_path / "e.csv")
    assert lines.groupby("probe_column")["probe_trial"].nunique().to_dict() == {"drawn": 3, "whole": 1}
    assert lines["probe_trial"].str.contains(" draw ").eq(lines["probe_column"] == "drawn").all()
    assert (lines.groupby("probe_template_id").size() == 4).all()
    again = cells("import-scores", tmp_path / "e.csv")
    assert [again["e", name]["value"] for name in order] == [measured["e", name]["value"] for name in order]


def test_a_large_file_is_measured_as_a_small_one(imported, monkeypatch):
    rows = [*ROWS[:3:-1], [*ROWS[3][:5], "nan"], *ROWS[:3]]
    usual = imported(rows)
    monkeypatch.setattr(text_tables, "PLAIN_FROM_BYTES", 0)
    monkeypatch.delattr(text_tables, "_read_any")
    assert imported(rows) == usual
    assert "line 20: probe_template_id 'p015' meets this reference a second time" in imported([*rows, ROWS[0]], code=2)


@pytest.mark.parametrize(("gaps", "missed"), [([0], 1), ([1, 2], 0), ([0, 1, 2, 4], 1)])
def test_a_probe_is_missed_where_its_own_subject_has_no_score(imported, gaps, missed):
    rows = [[*row[:5], "NaN"] if at in gaps else row for at, row in enumerate(ROWS)]
    cell = imported(rows, "--metric", "fta")["cells"][-1]
    assert cell["value"] == pytest.approx(100 * missed / 6)


def test_only_a_whole_matrix_is_identification(imported):
    moved = [[f"q{at // 2}" if at < 3 else row[0], *row[1:]] for at, row in enumerate(ROWS)]
    assert [imported(rows)["task"] for rows in (ROWS, ROWS[:-1], ROWS[3:], moved[3:] + moved[:3])] == [
        "identification",
        "verification",
        "identification",
        "verification",
    ]
