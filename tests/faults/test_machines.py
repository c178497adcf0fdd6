"""Machines that are set up unlike a developer's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pifr
from pifr.errors import InputError
from pifr.io.files import cache_folder


def run(*words, **options):
    done = subprocess.run([sys.executable, "-m", "pifr", *map(str, words)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_redirected_output_is_utf8_under_any_code_page(tmp_path, encoding):
    (tmp_path / "顔.toml").write_text('extends = "demo"\ntitle = "顔 ± Łukasz"\n', "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    assert "顔 ± Łukasz" in run("protocols", "show", tmp_path / "顔.toml", env=environment).stdout.decode()


@pytest.fixture
def homeless(tmp_path):
    """The environment of a user who can write only to the folder for temporary files."""
    (tmp_path / "temporary").mkdir()
    (tmp_path / "file").touch()  # nobody, not even root, can make a folder below a file
    names = ("PIFR_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in names}
    return environment | {"HOME": str(tmp_path / "file/home"), "TMPDIR": str(tmp_path / "temporary")}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs $HOME")
def test_a_read_only_install_with_no_home_runs_and_keeps_its_work(heads, tmp_path, homeless):
    install = shutil.copytree(Path(pifr.__file__).parent, tmp_path / "pifr", ignore=lambda *_: ["__pycache__"])
    for package in list(install.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    options = {"env": homeless, "cwd": tmp_path}
    command = "run", heads / "manifest.csv", "--extractor", "lbp", "--method", "lda", "--format", "json", "-o", "r.npz"
    assert json.loads(run(*command, **options).stdout)["cells"][-1]["value"] > 100 / 8
    assert b"atplotlib" not in run("report", "r.npz", "-o", "r.html", **options).stderr
    (cache,) = (tmp_path / "temporary").iterdir()
    assert {"numba", "matplotlib", "features"} <= {path.name for path in cache.iterdir()}


@pytest.mark.skipif(os.name != "posix", reason="needs $HOME")
def test_a_temporary_cache_that_others_can_write_is_refused(tmp_path, homeless, monkeypatch):
    monkeypatch.setattr(os, "environ", homeless)
    monkeypatch.setattr("tempfile.tempdir", homeless["TMPDIR"])
    assert cache_folder().parent == tmp_path / "temporary"
    cache_folder().chmod(0o777)
    with pytest.raises(InputError, match="PIFR_CACHE"):
        cache_folder()
