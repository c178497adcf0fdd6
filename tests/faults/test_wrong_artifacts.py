"""Every command that reads an artifact, given one that is wrong. Each refuses it, or says what it said before."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.lib import recfunctions

from pifr.api import Gallery, InputError, Model, Result
from pifr.cli import pifr as command_line
from pifr.features.store import FeatureSet
from pifr.landmarks.store import LandmarkSet

# In each command, X is the file under test.
READERS = {
    "landmarks": ["features X --extractor pixels --size 4x4 -o out.npz", "match X --gallery gallery.npz", "inspect X"],
    "features": [
        "evaluate X --model model.npz --format csv",
        "train pca X -o out.npz",
        "run X --method cosine --format csv",
        "tune X --method pca --grid components=2,3",
        "features heads/manifest.csv --from X -o out.npz",
        "enroll X --model model.npz -o out.npz",
        "match X --gallery gallery.npz",
        "export descriptors X --model model.npz -o out.npz",
        "inspect X",
    ],
    "model": [
        "evaluate features.npz --model X --format csv",
        "enroll features.npz --model X -o out.npz",
        "export descriptors features.npz --model X -o out.npz",
        "inspect X",
    ],
    "gallery": ["match features.npz --gallery X", "inspect X"],
    "result": [
        "inspect X --metric rank-2 --metric eer --format csv",
        "inspect X",
        "check X --against result.npz",
        "check result.npz --against X",
        "compare X result.npz",
        "export scores X -o out.csv",
        "export baseline X -o out.json",
        "report X -o out.html --errors 1",
    ],
    "verified": ["inspect X --metric accuracy --metric auc --format csv", "inspect X", "export scores X -o out.csv"],
}
LOADERS = {
    "landmarks": LandmarkSet,
    "features": FeatureSet,
    "model": Model,
    "gallery": Gallery,
    "result": Result,
    "verified": Result,
}


@pytest.fixture(autouse=True)
def inside(inputs, tmp_path, monkeypatch):
    for path in inputs.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)


def outcome(command):
    """The exit code, the error, and what was printed and written."""
    for path in Path().glob("out.*"):
        path.unlink()
    ran = CliRunner().invoke(command_line, command.replace("X", "x.npz").split(), catch_exceptions=False)
    return ran.exit_code, ran.stderr, (ran.stdout, [path.read_bytes() for path in Path().glob("out.csv")])


def opened(name):
    with np.load(f"{name}.npz") as stored:
        arrays = dict(stored)
    return json.loads(str(arrays.pop("metadata"))), arrays


def save(metadata, arrays):
    np.savez("x.npz", metadata=json.dumps(metadata), **arrays)


@pytest.mark.parametrize("name", READERS)
def test_every_command_names_the_cause(name):
    metadata, arrays = opened(name)
    content = Path(f"{name}.npz").read_bytes()
    middle = content.index(max((array.tobytes() for array in arrays.values()), key=len))
    faults = {
        "truncated": lambda: Path("x.npz").write_bytes(content[: len(content) // 2]),
        "not an .npz": lambda: Path("x.npz").write_bytes(b""),
        "CRC": lambda: Path("x.npz").write_bytes(
            content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        ),
        "upgrade pifr": lambda: save(metadata | {"format_version": 99}, arrays),
        "pickled": lambda: save(metadata, arrays | {"extra": np.array([{}])}),
        "lacks the array": lambda: save(metadata, dict(list(arrays.items())[:-1])),
        "where pifr wrote": lambda: save(metadata, {key: array[1:] for key, array in arrays.items() if array.ndim}),
        "outcome file": lambda: save(metadata | {"kind": "outcome"}, arrays),
    }
    for cause, make in faults.items():
        make()
        for command in READERS[name]:
            if cause == "outcome file" and command.startswith(("inspect", "run", "tune", "features heads")):
                continue  # these take any kind
            code, error, _ = outcome(command)
            assert (code, cause in error, "x.npz" in error) == (2, True, True), (command, error)


def test_features_made_otherwise_than_the_models_are_refused(pifr):
    Path("x.npz").unlink(missing_ok=True)
    pifr("features", "landmarks.npz", "--extractor", "pixels", "--size", "4x4", "--frame", "whole", "-o", "x.npz")
    for command in READERS["features"]:
        if "model.npz" in command or "gallery.npz" in command:
            code, error, _ = outcome(command)
            assert (code, "frame: whole against aligned" in error) == (2, True), (command, error)


def edited_arrays(arrays):
    for name, array in arrays.items():
        yield f"without {name}", {key: value for key, value in arrays.items() if key != name}
        others = {"nested": array[None], "as text": np.full(array.shape, "text"), "a number": np.array(1.5)}
        if array.ndim:
            others |= {"shorter": array[1:], "empty": array[:0], "narrower": array[..., 1:]}
        for column in array.dtype.names or ():
            others[f"without {column}"] = rest = recfunctions.drop_fields(array, column)
            other = np.zeros(len(array), float if array.dtype[column].kind == "U" else "U1")
            others[f"with another {column}"] = recfunctions.append_fields(rest, column, other, usemask=False)
        for how, other in others.items():
            if other.shape != array.shape or other.dtype.kind != array.dtype.kind or how.startswith("with"):
                yield f"{name} {how}", arrays | {name: other}


def damages(name):
    """How the file was damaged, and a function that writes it so."""
    metadata, arrays = opened(name)
    content, rng = Path(f"{name}.npz").read_bytes(), random.Random(0)
    # Half of the flips hit the zip directory at the end, which no checksum covers.
    for place in [rng.randrange(start, len(content)) for start in (0, content.index(b"PK\1\2")) for _ in range(60)]:
        flipped = content[:place] + bytes([content[place] ^ 1 << rng.randrange(8)]) + content[place + 1 :]
        yield f"byte {place}", lambda flipped=flipped: Path("x.npz").write_bytes(flipped)
    for how, edited in edited_arrays(arrays):
        yield how, lambda edited=edited: save(metadata, edited)


def loads(name):
    try:
        return LOADERS[name].load(Path("x.npz"))
    except InputError:
        return None


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("count", [40, pytest.param(700, marks=pytest.mark.slow)])
def test_damage_is_refused_or_harmless(name, count):
    """Whatever the loader lets through goes to one of the commands."""
    commands = [command for command in READERS[name] if not command.startswith("report")]  # it takes a second
    shutil.copy(f"{name}.npz", "x.npz")
    sound = {command: outcome(command) for command in commands}
    assert {code for code, _, _ in sound.values()} == {0}, sound
    cases, rng, wrong = list(damages(name)), random.Random(0), []
    for how, write in rng.sample(cases, min(count, len(cases))):
        write()
        if loads(name):
            code, error, output = outcome(command := rng.choice(commands))
            if code != 2 and (code > 2 or output != sound[command][2]):
                wrong.append(f"{command} | {how} | {code} | {error[-300:]}")
    assert not wrong, "\n".join(wrong)
