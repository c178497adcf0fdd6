"""Names that mean something in some markup stay text in every output."""

import csv
import io
import json
import shlex
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tomli_w

NAMES = [
    "=cmd|' /C calc'!A0",
    "@SUM(1)",
    r"$\frac{$ \input{x} %&#_^~",
    "<script>alert(1)</script>",
    '"><img src=x onerror=y>',
    "[a](b) ![c](d) **e** `f` | g",
    "{{ 7*7 }} ]]> &amp; $(id) `id`",
    "\x1b[31mred\x07",
    "+1+1 Zoë 名",
]
ALL = " ".join(NAMES)
ROWS = {"=first": NAMES[0], "second;$(id)": ALL}


@pytest.fixture(scope="module")
def folder(pifr, inputs, tmp_path_factory):
    """A result and a gallery whose title, notes, rows, columns, subjects, ids and file names are such names."""
    folder = tmp_path_factory.mktemp("names")
    samples = np.load(inputs / "features.npz")["samples"]
    subjects, poses = (dict(zip(np.unique(samples[key]), NAMES, strict=False)) for key in ("subject", "pose"))
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream)
        table.writerow(["path", "subject", "pose", "split"])
        for number, sample in enumerate(samples):
            name = f"=<b>$x_{number}$'.png"
            shutil.copy(inputs / "heads" / sample["id"], folder / name)
            table.writerow([name, subjects[sample["subject"]], poses[sample["pose"]], sample["split"]])
    experiment = {role: [{"among": {"split": [role]}}] for role in ("train", "gallery", "probe")}
    protocol = {
        "title": ALL,
        "notes": [ALL, "1. # a\n\n<i>b", "> c", "---", "+ d"],
        "data": {"own": {"source": "manifest.csv"}},
        "features": {"pixels": {"extractor": "pixels", "size": "4x4"}},
        "experiments": {"main": {"dataset": "own", **experiment}},
        "rows": {row: {"label": label, "note": label, "features": "pixels"} for row, label in ROWS.items()},
    }
    (folder / "it's $(mine).toml").write_text(tomli_w.dumps(protocol), "utf-8")
    arguments = ["reproduce", "it's $(mine).toml", "-o", "result.npz"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["pifr", *arguments])
        pifr(*arguments)
        pifr("features", "manifest.csv", "--extractor", "pixels", "--size", "4x4", "-o", "features.npz")
        pifr("train", "pca", "features.npz", "-o", "model.npz")
        pifr("enroll", "features.npz", "--model", "model.npz", "-o", "gallery.npz")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def printed(pifr, output_format):
    commands = [
        ["inspect", "result.npz"],
        ["inspect", "features.npz"],
        ["check", "result.npz", "--against", "result.npz"],
        ["compare", "result.npz"],
        ["match", "features.npz", "--gallery", "gallery.npz"],
        ["protocols", "show", "it's $(mine).toml"],
    ]
    return [pifr(*command, "--format", output_format).stdout for command in commands]


def test_no_cell_is_a_formula(pifr):
    pifr("export", "scores", "result.npz", "--method", "=first", "-o", "scores.csv")
    pifr("export", "crops", "manifest.csv", "--size", "4x4", "-o", "crops")
    for text in (
        *printed(pifr, "csv"),
        *(Path(name).read_text("utf-8") for name in ("scores.csv", "crops/samples.csv")),
    ):
        lines = list(csv.reader(io.StringIO(text)))
        assert len(set(map(len, lines))) == 1
        for cell in {cell for line in lines for cell in line if cell.startswith(tuple("=@+-\t\r"))}:
            float(cell)


def test_no_name_steers_a_terminal(pifr):
    error = pifr("compare", "result.npz", "--method", NAMES[7], code=2).stderr
    for text in (*printed(pifr, "table"), error):
        assert text.replace("\n", "").isprintable()


def test_markdown_shows_names_and_no_markup(pifr):
    from markdown_it import MarkdownIt

    pifr("check", "result.npz", "--against", "result.npz", "--markdown", "check.md")
    for text in (*printed(pifr, "markdown"), Path("check.md").read_text("utf-8")):
        page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
        assert set(page.tags) <= {"p", "h3", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
        assert page.tags.count("strong") <= 1
        assert any(name in page.text for name in NAMES[2:7])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(pifr):
    Path("all.tex").write_text(
        "\n".join([r"\documentclass{article}\begin{document}", *printed(pifr, "latex"), r"\end{document}"])
    )
    compiled = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"], capture_output=True)
    assert compiled.returncode == 0, Path("all.log").read_text("latin-1")[-1000:]


def test_latex_gets_no_command_from_a_name(pifr):
    for text in printed(pifr, "latex"):
        assert r"\input" not in text
        assert r"\{\{ 7{*}7 \}\} {]}{]}\textgreater{} \&amp; \$(id)" in text


def test_junit_is_well_formed_and_keeps_names(pifr):
    pifr("check", "result.npz", "--against", "result.npz", "--junit", "check.xml")
    cases = list(ElementTree.parse("check.xml").iter("testcase"))
    assert {case.get("classname") for case in cases} == set(ROWS)
    assert {f"{name} rank-1" for name in NAMES[2:7]} & {case.get("name") for case in cases}


def test_the_recorded_command_is_quoted_for_a_shell(pifr):
    command = json.loads(pifr("inspect", "result.npz", "--format", "json").stdout)["command"]
    assert shlex.split(command) == ["pifr", "reproduce", "it's $(mine).toml", "-o", "result.npz"]
    assert "'it'\"'\"'s $(mine).toml'" in command


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_the_page_and_its_plots_show_names_as_text(pifr):
    """Matplotlib would fail on the broken formula, were it to read names as mathematics."""
    pifr("report", "result.npz", "--errors", 3, "-o", "report.html")
    page = Page(Path("report.html").read_text("utf-8"))
    assert not {"script", "i"} & set(page.tags)
    assert "onerror" not in page.attributes
    assert all(name in page.text for name in (*NAMES[:7], "=<b>$x_"))
    assert Path("report.html").read_text("utf-8").count("image/svg") == 5
