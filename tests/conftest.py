import csv
import importlib.util
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("pifr", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("pifr")

REAL_DATA = os.environ.get("PIFR_DATA")


def skip_for_lack_of(model, source=None):
    pytest.skip(f"needs the {model} model in $PIFR_MODELS: pifr fetch {model} --to FOLDER")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep tests out of the user's cache and datasets, unless they ask for `real_data`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIFR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PIFR_DATA", raising=False)
        # No test downloads a model. In this process it skips, and a child process finds an empty mirror.
        patch.setattr("pifr.landmarks.models.fetch_model", skip_for_lack_of)
        patch.setenv("PIFR_MODEL_MIRROR", str(tmp_path_factory.mktemp("empty-mirror")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """A function from a dataset's name to its folder, which skips the test where there is none."""

    def folder(name):
        if not REAL_DATA or not (Path(REAL_DATA) / name).is_dir():
            pytest.skip(f"needs the real {name} images in $PIFR_DATA/{name}")
        return Path(REAL_DATA).resolve() / name

    return folder


@pytest.fixture(scope="session")
def dlib():
    if importlib.util.find_spec("dlib") is None:
        pytest.skip("needs dlib: pip install '.[dlib]'")
    return importlib.import_module("dlib")


@pytest.fixture(scope="session")
def predictor(dlib):
    from pifr.errors import UnavailableError
    from pifr.landmarks.models import find_model

    try:
        return find_model("dlib-68")
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def mesh_models(private_folders):
    """Skip the test unless the default detector's model files are present."""
    from pifr.landmarks.models import find_model

    return find_model("yunet"), find_model("mesh")


@pytest.fixture(scope="session")
def pifr():
    """Run the command line in this process. It must exit with `code`, or with one of several."""
    from click.testing import CliRunner

    from pifr.cli import pifr as command

    def run(*arguments, code=0):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code in np.atleast_1d(code), result.output
        assert "Traceback" not in result.stderr or code == 70
        return result

    return run


@pytest.fixture(scope="session")
def cells(pifr):
    """Run a command, and return its cells by (method, column)."""

    def run(*arguments):
        printed = json.loads(pifr(*arguments, "--format", "json").stdout)
        return {(cell["method"], cell["column"]): cell for cell in printed["cells"]}

    return run


@pytest.fixture(scope="session")
def heads(tmp_path_factory):
    """Sixteen synthetic heads with a manifest and landmarks. Tests must not change the folder."""
    from pifr.datasets.synthetic.trees import write_tree

    return write_tree("heads", tmp_path_factory.mktemp("heads") / "heads", subjects=16)


@pytest.fixture(scope="session")
def head_features(pifr, heads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    pifr("landmarks", heads / "manifest.csv", "--from", heads / "landmarks.csv", "-o", folder / "landmarks.npz")
    pifr("features", folder / "landmarks.npz", "--extractor", "sift", "-o", folder / "features.npz")
    return folder / "features.npz"


@pytest.fixture
def vectors(pifr, tmp_path):
    """Make a features file from (subject, pose, split, vector) rows, with no images behind it."""

    def make(rows, name="vectors"):
        ids = [f"{name}/{number:04}.png" for number in range(len(rows))]
        with (tmp_path / f"{name}.csv").open("w", newline="", encoding="utf-8") as stream:
            lines = [(path, *row[:3]) for path, row in zip(ids, rows, strict=True)]
            csv.writer(stream).writerows([("path", "subject", "pose", "split"), *lines])
        np.savez(tmp_path / f"{name}-raw.npz", ids=ids, features=np.array([row[3] for row in rows], float))
        pifr(
            "features", tmp_path / f"{name}.csv", "--from", tmp_path / f"{name}-raw.npz", "-o", tmp_path / f"{name}.npz"
        )
        return tmp_path / f"{name}.npz"

    return make


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where dlib, its models and the real images are all meant to be present, a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("PIFR_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"PIFR_NO_SKIPS is set, and it skipped: {report.longrepr[-1]}"
    return report
