"""The manual's `sh` and `python` blocks and the examples in --help, run as a reader would."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from pifr.cli import pifr as main
from pifr.cli.grouped_help import GroupedHelp

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [page for page in PAGES if re.search(r"^```(sh|python)$", page.read_text("utf-8"), re.MULTILINE)]
# Each example uses the files of those before it.
EXAMPLE_ORDER = [
    "synthesize",
    "landmarks",
    "features",
    "train",
    "train-dpfd",
    "evaluate",
    "reproduce",
    "export baseline",
    "export",
    "enroll",
]
NEED_OUTSIDE_DATA = ("fetch", "benchmark", "export pack")


def run_line(pifr, line):
    program, *words = shlex.split(line, comments=True)
    assert program == "pifr"
    pifr(*(name for word in words for name in (sorted(Path().glob(word)) if "*" in word else [word])))


def commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


COMMANDS = dict(commands())


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_a_pages_examples_run(pifr, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        if named := re.match(r"# (\S+\.(?:py|toml))\n", block):
            Path(named[1]).write_text(block)
        elif language == "python":
            exec(block, {"__name__": "example"})
        elif language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                run_line(pifr, line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_commands_help_has_an_example_that_runs(pifr, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = {
        name: re.findall(r"^ +(pifr .*)", command.help.partition("Example:")[2], re.MULTILINE)
        for name, command in COMMANDS.items()
    }
    assert [name for name, lines in examples.items() if not lines] == []
    examples = {name: lines for name, lines in examples.items() if name not in NEED_OUTSIDE_DATA}
    for name in dict.fromkeys([*EXAMPLE_ORDER, *examples]):
        for line in examples[name]:
            run_line(pifr, line)


def test_help_and_completion_import_no_heavy_library():
    script = """
import os, sys
from pifr.cli import pifr
pifr(["--help"], standalone_mode=False)
os.environ.update(_PIFR_COMPLETE="bash_complete", COMP_WORDS="pifr reproduce -j 2 dpfd-t", COMP_CWORD="4")
try:
    pifr(prog_name="pifr")
finally:
    print(sorted({"numpy", "pydantic"} & set(sys.modules)))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT
    ).stdout
    assert "plain,dpfd-table4" in printed
    assert printed.endswith("[]\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained_and_long_lists_have_headings(pifr, name):
    options = [option for option in COMMANDS[name].params if isinstance(option, click.Option)]
    assert [option.name for option in options if not (option.help or "").partition("[default")[0]] == []
    assert isinstance(COMMANDS[name], GroupedHelp) or len(options) <= 15
    general = pifr(*name.split(), "--help").stdout.partition("\nGeneral:")[2]
    assert set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", general, re.MULTILINE)) <= {"--workers", "--scheduler", "--help"}


def test_no_commands_summary_is_cut_short_in_a_narrow_terminal():
    assert "..." not in main.get_help(click.Context(main, terminal_width=80)).partition("Commands:")[2]


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("reproduce dpfd-tabel4", "did you mean dpfd-table4?"),
        ("rum", "did you mean run?"),
        ("reproduce zzz", "`pifr protocols list` names the built-in ones"),
        ("reproduce demo --method dpdf", "did you mean dpfd?"),
        ("reproduce demo --data haeds=.", "did you mean heads?"),
        ("methods zzz", "`pifr methods` lists them"),
        ("fetch coil-20", "did you mean coil20?"),
    ],
)
def test_a_mistyped_name_gets_the_likely_fix_and_no_long_list(pifr, words, fix):
    assert pifr(*words.split(), code=2).stderr.strip().endswith(fix)
