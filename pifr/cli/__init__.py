"""The `pifr` command. Commands import their libraries only when they run, so that help and completion are instant."""

import gc
import io
import logging
import os
import sys
import traceback
from collections import Counter
from pkgutil import resolve_name

import click

from pifr import __version__
from pifr.cli.signals import end_promptly_on_signals, say_interrupted
from pifr.errors import InputError, likely_fix, one_line

EXIT_REGRESSION = 1
EXIT_BAD_INPUT = 2
EXIT_CRASH = 70
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141

_LAST_WINS = ("output", "output_format", "workers")  # these change no figure, and make lets users override them

COMMANDS = {
    "run": "run:run",
    "reproduce": "reproduce:reproduce",
    "benchmark": "benchmark:benchmark",
    "tables": "tables:tables",
    "protocols": "protocols:protocols",
    "landmarks": "landmarks:landmarks",
    "features": "features:features",
    "train": "train:train",
    "train-dpfd": "train:train_dpfd",
    "train-rfsme": "train:train_rfsme",
    "evaluate": "evaluate:evaluate",
    "tune": "tune:tune",
    "enroll": "enroll:enroll",
    "match": "match:match",
    "report": "report:report",
    "figures": "figures:figures",
    "check": "check:check",
    "compare": "compare:compare",
    "export": "export:export",
    "import-scores": "import_scores:import_scores",
    "methods": "methods:methods",
    "inspect": "inspect:inspect",
    "fetch": "fetch:fetch",
    "synthesize": "synthesize:synthesize",
    "cache": "cache:cache",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"pifr.cli.{COMMANDS[cmd_name]}") if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not (args[0].startswith("-") or ctx.resilient_parsing):
            hint = likely_fix(args[0], COMMANDS, "`pifr --help` lists them")
            raise InputError(f"there is no command {args[0]!r}; {hint}")
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, click.Context(command, ctx, name, resilient_parsing=True), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> None:
        """Give each kind of failure its exit code. Click's own would be 1, which only `check` may use."""
        try:
            super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit:
            raise
        except KeyboardInterrupt, click.Abort:
            say_interrupted()
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_PIPE_CLOSED)
        except (InputError, OSError, MemoryError) as error:
            click.echo(f"Error: {one_line(_reason(error))}", err=True)
            ctx.exit(EXIT_BAD_INPUT)
        except Exception:
            click.echo(traceback.format_exc(), err=True)
            ctx.exit(EXIT_CRASH)


def _refuse_repeats(command: click.Command, ctx: click.Context, words: list[str]) -> None:
    """Click keeps the last value of an option that is given twice, and drops the first without a word."""
    if isinstance(command, click.Group):
        if words and (inner := command.get_command(ctx, words[0])):
            _refuse_repeats(inner, ctx, words[1:])
        return
    for option, count in Counter(command.make_parser(ctx).parse_args(list(words))[2]).items():
        takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if count > 1 and takes_one and option.name not in _LAST_WINS:
            raise InputError(f"{option.opts[-1]} takes one value, but is given {count} times")


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return one_line(record.getMessage())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pifr")
def pifr() -> None:
    """Benchmarks for pose-invariant face and object recognition.

    Start with `reproduce` for a paper's table, `run` for your own photographs, or `benchmark` for your own network.

    \b
    Example:
      pifr reproduce demo
    """
    from pifr.io.files import cache_folder, has_home

    logger, handler = logging.getLogger("pifr"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(_OneLine())
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    if not has_home():  # Matplotlib would warn, and list the fonts again in every run
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))


def main() -> None:
    # pifr spreads work over threads itself, so BLAS need not start any.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Windows would redirect output in a code page, which lacks most characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    end_promptly_on_signals()
    _never_collect_imports()
    try:
        pifr(prog_name="pifr")
    finally:
        gc.freeze()  # Python's last collections over pandas and Numba would take tenths of a second


def _never_collect_imports() -> None:
    """What libraries make as they load is there to stay, and searching it for garbage takes a sixth of the start-up."""
    loaded = 0

    def freeze_after_imports(*_: object) -> None:
        nonlocal loaded
        if loaded != len(sys.modules):
            loaded = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze_after_imports)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)
