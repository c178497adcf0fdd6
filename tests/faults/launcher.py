"""Runs commands in forks of a process that has imported pifr, so that they start at their real work.

Each line of input is a JSON request, and gets a line of output.
"""

import hashlib
import importlib
import itertools
import json
import os
import pkgutil
import resource
import select
import signal
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path

import pifr
from pifr import cli
from pifr.api import running
from pifr.datasets.registry import DATASETS
from pifr.io import downloads
from pifr.protocol import loading as protocol_files

HANG_SECONDS = 300


def changes_files(event, arguments):
    if event == "open":
        return not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    return event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir")


def run(folder, arguments, changes, kill_at_change=None, limits=None):
    numbers = itertools.count()

    def count(event, details):
        if changes_files(event, details):
            os.write(changes, b".")
            if next(numbers) == kill_at_change:
                os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    Path("tmp").mkdir(exist_ok=True)
    os.environ["PIFR_CACHE"], tempfile.tempdir = f"{folder}/cache", f"{folder}/tmp"
    sys.argv = ["pifr", *arguments]
    sys.addaudithook(count)
    for name, value in (limits or {}).items():
        if name == "RLIMIT_AS":  # counted from what the imports took, which differs between machines
            value += int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(getattr(resource, name), (value, value))
    try:
        cli.main()
    except SystemExit as ended:
        return ended.code


def serve(kill_after=None, **request):
    (output, into_output), (errors, into_errors), (changes, into_changes) = os.pipe(), os.pipe(), os.pipe()
    start = time.monotonic()
    if not (child := os.fork()):
        code = 71
        try:
            os.dup2(into_output, 1)
            os.dup2(into_errors, 2)
            sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", 1)  # the old ones took these for files
            code = run(changes=into_changes, **request)
            sys.stdout.flush()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)
    received = {output: b"", errors: b"", changes: b""}
    for end in (into_output, into_errors, into_changes):
        os.close(end)
    open_ends, deadline = list(received), start + (kill_after or HANG_SECONDS)
    while open_ends and (ready := select.select(open_ends, [], [], max(deadline - time.monotonic(), 0))[0]):
        for end in ready:
            received[end] += (chunk := os.read(end, 1 << 16))
            if not chunk:
                open_ends.remove(end)
    if open_ends:
        os.kill(child, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    for end in received:
        os.close(end)
    return {
        "code": os.waitstatus_to_exitcode(status),
        "stdout": received[output].decode(),
        "stderr": received[errors].decode(),
        "changes": len(received[changes]),
        "seconds": time.monotonic() - start,
    }


def main(archive):
    for module in pkgutil.walk_packages(pifr.__path__, "pifr."):
        if module.name.split(".")[1] in ("api", "cli", "runner", "report", "datasets"):
            importlib.import_module(module.name)
    # Small stand-ins for the one download and the papers' tables.
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    file = downloads.RemoteFile(archive.name, archive.as_uri(), (digest,), archive.stem)
    DATASETS["coil20"] = replace(DATASETS["coil20"], obtain=downloads.Download((file,), ""))
    protocol_files.paper_tables = running.paper_tables = lambda: ["table.toml"]
    for line in sys.stdin:
        print(json.dumps(serve(**json.loads(line))), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
