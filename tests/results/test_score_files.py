import json
import random

import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize("first", [["ann", "ann", "p1", "failed"], ["ann", "ann", "p1"]])
def test_a_faulty_first_line_is_not_taken_for_a_title(imported, first):
    rows = [first, ["bo", "ann", "p1", "0.5"], ["ann", "bo", "p2", "0.25"], ["bo", "bo", "p2", "1"]]
    assert "line 2: this is not laid out as line 3" in imported(rows, header=[], separator=" ", code=2)


@pytest.mark.parametrize("cell", ["", "NA"])
def test_an_unknown_pose_is_outside_the_average(imported, cell):
    known = [row for row in ROWS if row[0] != "p015"]
    rows = [[*row[:4], cell, row[5]] for row in ROWS if row[0] == "p015"]
    assert figures(imported(rows + known)) == figures(imported(known))


def test_a_comparison_stands_once(imported):
    assert "line 20: probe_template_id 'p015' meets this reference a second time" in imported([*ROWS, ROWS[0]], code=2)


@pytest.mark.parametrize(("gaps", "missed"), [([0], 1), ([1, 2], 1), ([0, 1, 2, 4], 2)])
def test_a_probe_that_lacks_a_score_is_a_miss(imported, gaps, missed):
    rows = [[*row[:5], "NaN"] if at in gaps else row for at, row in enumerate(ROWS)]
    cell = imported(rows, "--metric", "fta")["cells"][-1]
    assert cell["value"] == pytest.approx(100 * missed / 6)


def matrix(probes, references, lift=1.0, seed=0):
    """Images are (subject, shot). An image scores 9 against itself."""
    noise = random.Random(seed)
    return [
        [
            f"{a}/{i}.jpg",
            f"s{a}",
            f"{b}/{j}.jpg",
            f"s{b}",
            "0",
            "9" if (a, i) == (b, j) else f"{noise.gauss(lift * (a == b)):.4f}",
        ]
        for a, i in probes
        for b, j in references
    ]


GALLERY = [(subject, 0) for subject in range(12)]
PROBES = [(subject, shot) for subject in range(12) for shot in (1, 2, 3)]


def figures(printed):
    return {cell["metric"]: cell["value"] for cell in printed["cells"] if cell["column"] == "average"}


def test_an_image_is_never_scored_against_itself(imported):
    images = [*PROBES, (12, 1)]
    rows = matrix(images, images, lift=0)
    others = [row for row in rows if row[0] != row[2]]
    best = pd.DataFrame(others, columns=HEADER).astype({"score": float}).sort_values("score").groupby(HEADER[0]).last()
    right = int((best["probe_subject_id"] == best["bio_ref_subject_id"]).sum())
    printed = imported(rows)
    assert (printed["cells"][-1]["correct"], printed["cells"][-1]["total"]) == (right, 36) and right < 9
    assert "37 comparisons of an image with itself" in printed["notes"][0]
    assert figures(imported(rows[:-2])) == figures(imported(others[:-1]))
    assert "compares an id with itself" in imported(matrix(GALLERY, GALLERY), code=2)


def test_probes_and_references_may_be_numbered_apart(imported):
    rows = matrix(PROBES, GALLERY)
    numbered = [[str(at // 12), row[1], str(at % 12), *row[3:]] for at, row in enumerate(rows)]
    assert figures(imported(numbered)) == figures(imported(rows))


@pytest.mark.parametrize("first", [0, 1], ids=["identification", "verification"])
@pytest.mark.parametrize("lost", ["high impostors", "low genuine", "a probe", "a reference"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_missing_score_never_helps(imported, first, lost, sign):
    rows = matrix(PROBES, GALLERY)[first:]
    is_lost = {
        "high impostors": lambda row: row[1] != row[3] and float(row[5]) > 1.5,
        "low genuine": lambda row: row[1] == row[3] and float(row[5]) < 0,
        "a probe": lambda row: row[0] == "3/1.jpg",
        "a reference": lambda row: row[2] == "3/0.jpg",
    }[lost]
    options = [f"--metric={name}" for name in ["auc", "tar@0.1", "rank-1", "open-set@0.2"][: 2 if first else 4]]
    gappy = [[*row[:5], "" if is_lost(row) else str(sign * float(row[5]))] for row in rows]
    whole, printed = figures(imported(rows, *options)), imported(gappy, *options, *["--distances"] * (sign < 0))
    assert all(value <= whole[metric] for metric, value in figures(printed).items())
    assert printed["cells"][-1]["missed"] > 0 and "scores are missing" in printed["notes"][0]


def test_distances_are_declared_or_named(imported):
    rows = matrix(PROBES, GALLERY, lift=2)
    distances = [[*row[:5], f"{10 - float(row[5]):.4f}"] for row in rows]
    assert imported(distances, "--distances")["cells"] == imported(rows)["cells"]
    assert "look like distances; give --distances" in imported(distances, code=2)
    assert "may be reversed" in imported(distances, "--similarities")["notes"][0]
    assert "may be reversed" in imported(rows, "--distances")["notes"][0]
    assert not imported(rows)["notes"]


@pytest.mark.parametrize(
    ("header", "order", "separator"),
    [
        (["probe_key", "probe_reference_id", "bio_ref_reference_id", "score"], [0, 1, 3, 5], ","),
        ([], [3, 1, 0, 5], " "),
        (["432"], [3, 1, 0, 5], "\t"),
        (["#", "claimed_id", "real_id", "test_label", "score"], [3, 1, 0, 5], " "),
        ([], [3, 2, 1, 0, 5], "  "),
    ],
)
def test_every_form_of_bobs_gives_the_same_figures(imported, header, order, separator):
    rows, options = matrix(PROBES, GALLERY), ["--metric=rank-1", "--metric=eer"]
    lines = [[row[place] for place in order] for row in rows]
    assert figures(imported(lines, *options, header=header, separator=separator)) == figures(imported(rows, *options))


@pytest.mark.parametrize("mark", ".,")
def test_pyeers_lists_give_the_same_figures(imported, tmp_path, mark):
    rows = matrix(PROBES, GALLERY)
    lines = {
        same: [[row[0], row[2], row[5].replace(".", mark)] for row in rows if (row[1] == row[3]) == same]
        for same in (0, 1)
    }
    (tmp_path / "true.txt").write_text("".join(f"{probe} {reference}\n" for probe, reference, _ in lines[1]))
    (tmp_path / "impostors.txt").write_text("".join(f"{line[2]}\n" for line in lines[0]))
    ranked = imported(lines[0] + lines[1], "--true-pairs", tmp_path / "true.txt", header=[], separator=" ")
    assert figures(ranked) == figures(imported(rows))
    verified = imported(lines[1], "--impostors", tmp_path / "impostors.txt", header=[], separator=" ")
    assert figures(verified) == figures(imported(rows, "--metric=eer", "--metric=auc"))
    assert "give --true-pairs" in imported(lines[1], header=[], separator=" ", code=2)


def test_only_scores_of_one_gallery_are_compared_or_checked(pifr, imported, tmp_path):
    galleries = {
        "one": GALLERY,
        "same": GALLERY[::-1],
        "more": [*GALLERY, (20, 0)],
        "other": [(a, 9) for a, _ in GALLERY],
    }
    for seed, (name, gallery) in enumerate(galleries.items()):
        imported(matrix(PROBES, gallery, seed=seed), "-o", tmp_path / f"{name}.npz")
    for name in ("same", "more", "other"):
        files, code = [tmp_path / "one.npz", tmp_path / f"{name}.npz"], 0 if name == "same" else 2
        assert ("split" in pifr("compare", *files, code=code).stderr) == bool(code)
        checked = pifr("check", files[0], "--against", files[1], "--tolerance", 99, code=code)
        assert ("split" in checked.stderr) == bool(code)


def test_only_a_whole_matrix_is_identification(imported):
    moved = [[f"q{at // 2}" if at < 3 else row[0], *row[1:]] for at, row in enumerate(ROWS)]
    assert [imported(rows)["task"] for rows in (ROWS, ROWS[:-1], ROWS[3:], moved[3:] + moved[:3])] == [
        "identification",
        "verification",
        "identification",
        "verification",
    ]
