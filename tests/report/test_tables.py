"""Tables as they go into print."""

import json
import re
import shutil
import subprocess

import pytest

from pifr.report.grid import Best
from pifr.report.grids import grids

TWO_WAY = {"pitches": (-15, 0, 15), "by": ["pose", "pitch"]}


def test_latex_has_rules_a_label_degrees_and_counts_on_request(graded):
    result = graded().renamed("My heads", {"m1": "Ours & theirs"})
    plain, counted = result.table("latex"), result.table("latex", counts=True)
    assert all(f"\\{rule}rule\n" in plain for rule in ("top", "mid", "bottom"))
    assert r"\label{tab:my-heads-rank-1}" in plain and r"Ours \& theirs &" in plain
    assert r"method & $-$30$^\circ$ & 0$^\circ$ & 30$^\circ$ & average \\" in plain
    assert "/36" in counted and "/36" not in plain


def test_numbers_that_are_no_angles_get_no_degrees(graded):
    assert "circ" not in graded(by="subject").table("latex")
    result = graded()
    result.summary.by = ["light"]
    assert "circ" not in result.table("latex")


@pytest.mark.parametrize(("metric", "best"), [("rank-1", max), ("eer", min)])
def test_bold_marks_the_best_of_each_column_and_its_equals(graded, metric, best):
    result = graded(metrics=[metric])
    (grid,) = grids(result.summary, counts=False)
    for column in list(zip(*grid.lines, strict=True))[1:5]:
        figures = [float(text.split()[0]) for text in column]
        assert [isinstance(text, Best) for text in column] == [figure == best(figures) for figure in figures]
    assert result.table("latex").count(r"\textbf") == sum(isinstance(text, Best) for row in grid.lines for text in row)


def test_rows_that_took_different_tests_do_not_compete(graded):
    result = graded(2)
    result.summary.rows[0].split_hash = "another"
    assert r"\textbf" not in result.table("latex")


def test_a_two_way_table_has_each_cell_in_its_place(graded):
    result = graded(2, **TWO_WAY)
    (grid,) = grids(result.summary)
    shown = {
        (f"m{number}", f"{pose}, {line[0]}"): float(text)
        for number, part in enumerate(grid.parts)
        for line in part.lines
        for pose, text in zip(part.header[1:], line[1:], strict=True)
    }
    cells = [cell for cell in result.summary.cells if cell.column != "average"]
    assert shown == {(cell.method, cell.column): round(cell.value, 1) for cell in cells} and len(shown) == 18
    assert grid.header[:2] == ["method", "average"]


@pytest.mark.parametrize("output_format", ["table", "markdown", "latex"])
def test_every_table_says_what_the_experiment_was_and_nothing_twice(graded, output_format):
    result = graded(**TWO_WAY)
    result.summary.notes += ["A note."] * 2
    printed = result.table(output_format)
    assert [printed.count(text) for text in ("The gallery holds 12 images", "A note.", "standard error")] == [1] * 3


def test_the_pooled_figure_is_printed_only_where_it_differs(graded):
    assert "pooled" not in graded().table()
    uneven = graded(poses=(-30, 30, 30.0))
    *_, average = uneven.summary.cells
    assert re.search(rf"^m2 .* {average.pooled:.1f} ", uneven.table(), re.MULTILINE)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_stays_on_the_page(graded, tmp_path):
    wide = graded(12, range(-100, 100, 5)).renamed("Wide: 100% #1_é", {"m0": "λ & {x}"})
    tables = [wide.table("latex", counts=True), graded(2, metrics=["rank-1", "eer"], **TWO_WAY).table("latex")]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([start, *tables, r"\end{document}"]), encoding="utf-8")
    for _ in range(2):  # a label that stands twice shows in the second pass
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
        log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.decode(errors="replace")
    assert "Warning" not in log and "Overfull" not in log
    assert r"\tiny" not in tables[0] and tables[0].count(r"^\circ") == 40


def test_a_title_and_labels_are_printed_and_saved(pifr, graded, tmp_path):
    result = graded(2)
    result.summary.rows[1].label = "Kept"
    result.save(tmp_path / "a.npz")
    options = ["--title", "New", "--label", "m0 = A (k=1)", "--no-counts", "-o", tmp_path / "b.npz"]
    printed = pifr("inspect", tmp_path / "a.npz", *options).stdout
    assert printed.startswith("New: rank-1") and "A (k=1) " in printed and "correct" not in printed
    saved = json.loads(pifr("inspect", tmp_path / "b.npz", "--format", "json").stdout)
    assert [saved["title"], *(row["label"] for row in saved["rows"])] == ["New", "A (k=1)", "Kept"]
    assert "no row 'lda(ridge=1)'" in pifr("inspect", tmp_path / "a.npz", "--label", "lda(ridge=1)=A", code=2).stderr
