"""Run the named suites, or all, on a quiet machine. Real images come from $PIFR_DATA.

Exits 1 if any two sides' answers disagree. A missed target is marked, since it also depends on the machine.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

import click
from tabulate import tabulate

from benchmarks.harness import Measured, Row
from pifr.errors import UnavailableError

SUITES = (
    "start_up",
    "features",
    "landmarks",
    "photographs",
    "metrics",
    "dpfd",
    "rfsme",
    "rivals",
    "commands",
    "sets",
    "scale",
)
HEADERS = ("Work", "Input", "Against", "Theirs", "pifr", "Ratio", "Target", "Answers", "Note")


def cost(measured: Measured | None) -> str:
    return f"{measured.seconds:.3g} s, {measured.peak_bytes / 1e9:.2f} GB" if measured else ""


def line(row: Row) -> tuple[str, ...]:
    targets = [f"{row.target:g}{'x' if row.theirs else ' s'}"] if row.target else []
    targets += [f"{row.most_bytes / 1e9:g} GB"] if row.most_bytes else []
    target = ", ".join(targets) + " MISSED" * row.misses_target
    answers = "DISAGREE: " * (not row.agreement.holds) + row.agreement.detail if row.agreement else ""
    ratio = f"{row.ratio:.1f}" if row.ratio else ""
    return row.work, row.size, row.peer, cost(row.theirs), cost(row.ours), ratio, target, answers, row.note


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
def main(suites: tuple[str, ...]) -> None:
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)  # every side gets all the cores, and the BLAS kernel made for them
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    # Some suites work in another folder.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent.parent)
    for name in {"PIFR_DATA", "PIFR_MODELS", "BOB_PYTHON", "OTHER_PIFR"} & os.environ.keys():
        os.environ[name] = os.environ[name] and str(Path(os.environ[name]).expanduser().absolute())
    agreed = True
    for suite in suites or SUITES:
        lines = []
        try:
            for row in import_module(f"benchmarks.{suite}").rows():
                lines.append(line(row))
                agreed &= row.agreement is None or row.agreement.holds
                click.echo(" | ".join(filter(None, lines[-1])), err=True)
        except UnavailableError as error:
            click.echo(f"The rest of {suite} is left out: {error}", err=True)
        click.echo(f"\n## {suite}\n\n{tabulate(lines, HEADERS, 'github', disable_numparse=True)}")
    sys.exit(not agreed)


if __name__ == "__main__":
    main()
