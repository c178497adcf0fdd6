"""The scoring rules, on vectors whose right answers can be seen."""

import csv
import io
import json

import numpy as np
import pytest

A, B, C = np.eye(3)
GALLERY = [("a", 0, "gallery", A), ("b", 0, "gallery", B), ("c", 0, "gallery", C)]


def test_the_average_is_the_mean_of_the_columns(cells, vectors):
    probes = [("a", "+15", "probe", A), ("b", "15.0", "probe", B), ("c", 15, "probe", C), ("a", -5, "probe", B)]
    table = cells("evaluate", vectors(GALLERY + probes))
    assert [(column, cell["value"], cell["correct"], cell["total"]) for (_, column), cell in table.items()] == [
        ("-5", 0, 0, 1),
        ("15", 100, 3, 3),
        ("average", 50, 3, 4),
    ]
    assert "over 3 subjects" in table["cosine", "average"]["spread"]["kind"]


def test_subjects_that_look_like_numbers_stay_apart(cells, vectors):
    rows = [(name, 0, "gallery", vector) for name, vector in zip(("007", "7", "NA"), (A, B, C), strict=True)]
    assert (
        cells("evaluate", vectors([*rows, ("7", 0, "probe", A), ("NA", 0, "probe", C)]))["cosine", "0"]["correct"] == 1
    )


def test_ranks_count_subjects_by_the_stated_rule(pifr, vectors):
    features = vectors(
        [*GALLERY, ("b", 0, "gallery", B + A / 9), ("b", 0, "gallery", -B), ("a", 30, "probe", B + A / 2)]
    )
    best, mean = (
        json.loads(pifr("evaluate", features, "--combine", rule, "--format", "json").stdout) for rule in ("max", "mean")
    )
    assert (best["rows"][0]["cmc"], mean["rows"][0]["cmc"]) == ([0, 100, 100], [100, 100, 100])
    assert "the max of their scores" in best["notes"][0]


def test_a_probe_whom_nobody_enrolled_is_refused_unless_meant_as_unknown(pifr, cells, vectors):
    unknowns = [(f"u{number}", 0, "probe", A + B * number / 9 + C) for number in range(10)]
    features = vectors([*GALLERY, *unknowns, ("a", 0, "probe", A), ("b", 0, "probe", A + 1.1 * B + C)])
    assert "u0" in pifr("evaluate", features, code=2).stderr
    assert cells("evaluate", features, "--open-set")["cosine", "0"]["correct"] == 2
    assert cells("evaluate", features, "--open-set", "--metric", "open-set@0.1")["cosine", "0"]["correct"] == 1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (GALLERY, "no probe"),
        ([GALLERY[0], ("a", 0, "probe", B)], "one subject"),
        ([("a", 0, "probe", B)], "no gallery"),
    ],
)
def test_a_test_that_could_not_fail_is_refused(pifr, vectors, rows, cause):
    assert cause in pifr("evaluate", vectors(rows), code=2).stderr


@pytest.mark.parametrize(
    ("flags", "totals"),
    [
        (["--pool-sides"], {"10": 2, "40": 1, "90": 1}),
        (["--bins", "-90,0,45,90"], {"-90 to 0": 1, "0 to 45": 2, "45 to 90": 1}),
        (["--by", "subject"], {"a": 4}),
    ],
)
def test_columns_can_be_regrouped(cells, vectors, flags, totals):
    table = cells("evaluate", vectors(GALLERY + [("a", pose, "probe", A) for pose in (-10, 10, 40, 90)]), *flags)
    assert [(column, cell["total"]) for (_, column), cell in table.items()] == [*totals.items(), ("average", 4)]


def test_a_rate_that_the_scores_cannot_resolve_is_not_given(cells, vectors):
    cell = cells("evaluate", vectors([*GALLERY, ("a", 0, "probe", A)]), "--metric", "tar@0.001")["cosine", "0"]
    assert (cell["status"], cell["value"]) == ("not applicable", None)


def test_names_stay_text_in_every_format(pifr, vectors):
    pose = r"=cmd|<b>\input{x}%_&"
    features = vectors([*GALLERY, ("a", pose, "probe", A)])
    printed = {name: pifr("evaluate", features, "--format", name).stdout for name in ("latex", "markdown", "csv")}
    assert r"=cmd\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{x\}\%\_\&" in printed["latex"]
    assert r"=cmd\|&lt;b>\\input{x}%\_&amp;" in printed["markdown"]
    assert next(csv.DictReader(io.StringIO(printed["csv"])))["column"] == f"'{pose}"
