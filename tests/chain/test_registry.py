"""Which code runs: a plugin that the user names, and never one that only a file names."""

import json
import pickle
import sys
from collections import defaultdict

import numpy as np
import pytest

from pifr import plugins
from pifr.chain import registry
from pifr.errors import InputError

PLUGIN = """\
from pathlib import Path

Path(__file__).with_name("ran").touch()


class Own:
    def transform(self, features):
        return features
"""
SPELLINGS = ["Own", "own", "own.py", "own.py:Own", "./own.py:Own", "own:Own", "own.Own"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, from which `own` could be imported, in a process that knows no plugin."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr("pifr.plugins._registered", defaultdict(dict))
    (tmp_path / "own.py").write_text(PLUGIN)
    yield tmp_path
    sys.modules.pop("own", None)


@pytest.fixture
def protocol(vectors, folder):
    rows = [(who, 0, split, np.eye(4)[at]) for at, who in enumerate("ab") for split in ("gallery", "probe")]
    vectors(rows + [(who, 0, "train", np.eye(4)[2 + at] + shot) for at, who in enumerate("cd") for shot in range(2)])
    roles = "".join(f'{role}.among.split = "{role}"\n' for role in ("train", "gallery", "probe"))
    base = 'data.mine.source = "vectors.csv"\nembeddings.e = "vectors-raw.npz"\n[experiments.main]\ndataset = "mine"\n'
    (folder / "base.toml").write_text(base + roles)

    def write(text):
        (folder / "p.toml").write_text(f'extends = "base.toml"\n{text}\n')
        return "p.toml"

    return write


def test_no_key_of_a_protocol_runs_a_file(pifr, protocol, folder):
    for name in SPELLINGS:
        row = 'rows.r.features = "e"\n'
        for text, *options in [
            (f'{row}rows.r.steps = ["{name}"]',),
            (f'{row}rows.r.steps = ["$step"]\nsettings.step = "pca"', "--set", f"step={name}"),
            (f'{row}rows.r.steps = ["pca"]', "--set", f"pca.step={name}"),
            (f'{row}rows.r.steps = ["pca"]\nrows.r.tune = true\nrows.r.grid = {{"pca.step" = ["{name}"]}}',),
            (f'rows.r.features = "f"\nfeatures.f.extractor = "{name}"',),
            (f'{row}experiments.main.dataset = "{name}"',),
            (f'{row}plugin = "{name}"',),
        ]:
            pifr("reproduce", protocol(text), *options, code=2)
    pifr("reproduce", protocol('[rows."own.py:Own"]\nfeatures = "e"\nsteps = ["pca"]'))
    (folder / "child.toml").write_text('extends = "own.py"')
    pifr("reproduce", "child.toml", code=2)
    assert not (folder / "ran").exists()
    pifr("reproduce", protocol('rows.r = {features = "e", steps = ["Own"]}'), "--plugin", "own.py")
    assert (folder / "ran").exists()


def test_a_protocol_cannot_have_a_script_written_as_its_split(pifr, protocol, folder):
    (folder / "plain.csv").write_text("path,subject\n" + "".join(f"import own#{n},{n % 3}\n" for n in range(6)))
    text = 'rows.r.features = "e"\ndata.mine = {source = "plain.csv", split_file = "start.pth"}'
    assert "must end in .csv" in pifr("reproduce", protocol(text), code=2).stderr
    assert not (folder / "start.pth").exists()


def test_no_model_or_gallery_runs_a_file(pifr, heads, folder):
    manifest, image = heads / "manifest.csv", next(heads.rglob("*.png"))
    pifr("features", manifest, "--extractor", "pixels", "--size", "8x8", "-o", "f.npz")
    pifr("train", "own.py:Own", "f.npz", "-o", "model.npz")
    pifr("enroll", manifest, "--model", "model.npz", "-o", "gallery.npz")
    (folder / "ran").unlink()
    plugins._registered["method"].clear()
    commands = [
        ("evaluate", "f.npz", "--model", "model.npz"),
        ("enroll", manifest, "--model", "model.npz", "-o", "other.npz"),
        ("match", image, "--gallery", "gallery.npz"),
    ]
    stored = {file: dict(np.load(file)) for file in ("model.npz", "gallery.npz")}
    for name in SPELLINGS[::-1]:
        for file, arrays in stored.items():
            np.savez(file, **arrays | {"metadata": str(arrays["metadata"]).replace('"Own"', json.dumps(name))})
            pifr("inspect", file)
        for command in commands:
            assert "--plugin" in pifr(*command, code=2).stderr
    assert not (folder / "ran").exists()
    pifr(*commands[-1], "--plugin", "own.py")
    assert (folder / "ran").exists()


def test_an_installed_method_is_imported_only_when_it_is_used(pifr, protocol, folder):
    (folder / "own-1.dist-info").mkdir()
    (folder / "own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1\n")
    (folder / "own-1.dist-info/entry_points.txt").write_text("[pifr.methods]\ninstalled = own:Own\npca = own:Own\n")
    file = protocol('rows.r = {features = "e", steps = ["pca"]}\nrows.other = {features = "e", steps = ["installed"]}')
    assert "mean installed?" in pifr("reproduce", file, "--method", "instaled", code=2).stderr
    pifr("reproduce", file, "--method", "r")
    assert not (folder / "ran").exists()
    pifr("reproduce", file, "--method", "other")
    assert (folder / "ran").exists()


def test_the_files_beside_a_plugin_are_read_afresh_and_must_be_the_same_elsewhere(folder):
    hashes = set()
    for place, factor in (("one", 2), ("one", 30), ("two", 400), ("one", 5000)):
        (folder / place).mkdir(exist_ok=True)
        (folder / place / "own_factor.py").write_text(f"FACTOR = {factor}\n")
        (folder / place / "scaled.py").write_text(
            "from own_factor import FACTOR\nclass Scaled:\n    def transform(self, features): return FACTOR\n"
        )
        plugins.load_plugin(folder / place / "scaled.py")
        assert registry.build_step({"step": "Scaled"}).transform(None) == factor
        hashes.add(registry.METHODS.source_hash("Scaled"))
    assert len(hashes) == 4
    (repeat,) = pickle.loads(pickle.dumps(plugins.registrations()))
    assert repeat()["method"] == ["Scaled"]
    (folder / "one/own_factor.py").write_text("FACTOR = 1\n")
    with pytest.raises(InputError, match=r"scaled\.py is absent or not the same on"):
        repeat()
