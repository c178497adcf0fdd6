import json
import pickle

import numpy as np
import pytest

from benchmarks.set_stand_ins import pack_content, write_ijb, write_tinyface

NETWORKS = '''
import numpy as np

calls = []


def pooled(batch):
    """Coarse colours with a length of their own, so that mirror images and scaling both matter."""
    calls.append(len(batch))
    squares = batch.reshape(len(batch), 3, 7, 16, 7, 16).mean(axis=(3, 5))
    return (squares * np.linspace(0.2, 1, 7)).reshape(len(batch), -1) + 0.02


def coarse(batch):
    return pooled(batch)[:, :12]


def broken_on_bright(batch):
    return np.where(batch.min() > 0.9, np.nan, pooled(batch))
'''


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    """A Python file of small networks."""
    path = tmp_path_factory.mktemp("networks") / "nets.py"
    path.write_text(NETWORKS)
    return path


@pytest.fixture
def network():
    """`pooled`, with the sizes of the batches that it got as `calls`."""
    exec(NETWORKS, defined := {})
    defined["pooled"].calls = defined["calls"]
    return defined["pooled"]


@pytest.fixture(scope="session")
def val(tmp_path_factory):
    """Two packs beside a training set. One has a remainder for its folds."""
    folder = tmp_path_factory.mktemp("val")
    (folder / "lfw.bin").write_bytes(pickle.dumps(pack_content(120, 140)))
    (folder / "cfp_fp.bin").write_bytes(pickle.dumps(pack_content(103, 100, seed=1)))
    (folder / "train.rec").write_bytes(b"\0")
    return folder


@pytest.fixture(scope="session")
def ijb(tmp_path_factory):
    """The folder, and a file of its embeddings."""
    folder = tmp_path_factory.mktemp("ijb") / "IJBC"
    ids, features = write_ijb(folder, with_images=True)
    np.savez(folder.parent / "given.npz", ids=ids, features=features)
    return folder, folder.parent / "given.npz"


@pytest.fixture(scope="session")
def tinyface(tmp_path_factory):
    """The folder, and each image's subject."""
    folder = tmp_path_factory.mktemp("tiny") / "tinyface"
    return folder, write_tinyface(folder)


@pytest.fixture(scope="session")
def measured(pifr):
    """Run `benchmark`, and return its measured cells by (method, column, metric)."""

    def run(*arguments):
        printed = json.loads(pifr("benchmark", *arguments, "--format", "json").stdout)
        cells = (cell for cell in printed["cells"] if cell["status"] == "measured")
        return {(cell["method"], cell["column"], cell["metric"]): cell for cell in cells}

    return run
