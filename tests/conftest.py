import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("pifr", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("pifr")

REAL_DATA = os.environ.get("PIFR_DATA")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep tests out of the user's cache and datasets, unless they ask for `real_data`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIFR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PIFR_DATA", raising=False)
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
