"""A small file that asks for much time or memory is refused, in a process that has little of either."""

import json
import struct
import subprocess
import sys
import zlib

import pytest
from scipy.io import savemat
from scipy.sparse import coo_array

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

CAPPED = """
import json, resource, sys
from pathlib import Path
import pifr.io.mat_files
from pifr.datasets.own.matlab import read_mat
from pifr.datasets.registry import open_source
from pifr.io.text_files import read_words
from pifr.errors import InputError
from pifr.protocol.loading import load_protocol
from pifr.protocol.rows import choose_rows
from pifr.landmarks.annotation_files import read_annotation_files
from pifr.report.baselines import read_baseline

READERS = {
    "baseline": read_baseline,
    "landmarks": read_annotation_files,
    "list": read_words,
    "matlab": read_mat,
    "protocol": lambda path: choose_rows(load_protocol(path)),
    "source": open_source,
}
cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        READERS[Path(path).name.partition("-")[0]](Path(path))
        message = "accepted"
    except InputError as error:
        message = "out of memory" if isinstance(error.__context__, MemoryError) else str(error)
    print(json.dumps(message.replace(path, "FILE")), flush=True)
"""


def text(content):
    return lambda path: path.write_text(content)


def protocol(content):
    return text(f'extends = "demo"\n{content}')


def sized(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def linked_folders(path):
    for level in range(40):
        (path / str(level)).mkdir(parents=True)
        for name in "ab":
            (path / str(level) / name).symlink_to(f"../{level + 1}")


def element(kind, data, size=None):
    return struct.pack("<II", kind, size or len(data)) + data + bytes(-len(data) % 8)


def matrix(name, kind, shape, data, size=None):
    header = element(6, struct.pack("<II", kind, 0)) + element(5, struct.pack("<II", *shape)) + element(1, name)
    return element(14, header + data, size)


def mat(variable):
    packed = zlib.compress(variable)
    return lambda path: path.write_bytes(
        b"MATLAB".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed
    )


CASES = {
    "baseline-size.json": (sized(2**27), "limit of 64 MB"),
    "baseline-depth.json": (text("[" * 100_000), "not the JSON"),
    "baseline-cells.json": (text('{"cells": [' + "0," * 1_000_000 + "0]}"), "not a baseline"),
    "landmarks-columns.csv": (text("path" + ",x" * 100_000), "limit of 5,000"),
    "landmarks-cells.mat": (mat(matrix(b"ids", 1, (2**31 - 1, 1), b"")), "limit of 10,000,000"),
    "landmarks-points.mat": (mat(matrix(b"pts", 6, (2**27, 2), b"")), "limit of 10,000"),
    "list-size.txt": (sized(2**27), "limit of 64 MB"),
    "matlab-shape.mat": (mat(matrix(b"fea", 6, (2**20, 2**20), b"")), "limit of 536,870,912"),
    "matlab-labels.mat": (lambda path: savemat(path, {"gnd": coo_array((2**28, 1))}), "limit of 10,000,000"),
    "matlab-old.mat": (lambda path: savemat(path, {"fea": coo_array((2**30, 2**30))}, format="4"), "limit"),
    "protocol-size.toml": (sized(2**21), "limit of 1 MB"),
    "protocol-key.toml": (protocol("a" + ".a" * 200_000 + " = 1"), "limit of 32 parts"),
    "protocol-quoted.toml": (protocol("a = {a" + ' . "\\"."' * 100_000 + " = 1}"), "limit of 32 parts"),
    "protocol-depth.toml": (protocol("settings.a = " + "[" * 100 + "]" * 100), "limit of 32 levels"),
    "protocol-deeper.toml": (protocol("a = " + "[" * 100_000), "limit of 32 levels"),
    "protocol-range.toml": (protocol('experiments.main.probe.where.a = "0..999999999"'), "limit of 2 MB"),
    "protocol-ranges.toml": (protocol(f"experiments.main.probe.where.a = {['0..9999'] * 5000}"), "limit of 2 MB"),
    "protocol-settings.toml": (protocol(f"settings.a = '{'a' * 200_000}'\nnotes = {['$a'] * 5000}"), "limit of 2 MB"),
    "protocol-repeats.toml": (
        protocol('[experiments.main]\ndraws = 1000\ndivide = {pick = "random", train = 1, repeats = 1000}'),
        "limit of 10,000",
    ),
    "protocol-steps.toml": (protocol(f"rows.dpfd.steps = {['pca'] * 10_000}"), "at most 32"),
    "protocol-grid.toml": (
        protocol("[rows.dpfd.grid]\n" + "".join(f'"dpfd.p{number}" = [1, 2]\n' for number in range(60))),
        "limit of 10,000 combinations",
    ),
    "source-size.csv": (sized(2**33), "limit of 4,096 MB"),
    "source-device.csv": (lambda path: path.symlink_to("/dev/zero"), "is a device"),
    "source-rows.csv": (text("path,subject" + "".join(f",c{n}" for n in range(4000)) + "\na,b" * 100_000), "limit"),
    "source-cell.csv": (text("path,subject\na," + "b" * 100_000 + "\na,b" * 100_000), "limit of 20 times"),
    "source-links": (linked_folders, "limit of 100 ways"),
}


def refusals(folder, cases):
    for name, (write, _) in cases.items():
        write(folder / name)
    command = [sys.executable, "-c", CAPPED, *(folder / name for name in cases)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    messages = dict(zip(cases, map(json.loads, done.stdout.splitlines()), strict=True))
    return {name: message for name, message in messages.items() if cases[name][1] not in message}


def test_each_is_refused_for_its_own_cause(tmp_path):
    assert refusals(tmp_path, CASES) == {}
