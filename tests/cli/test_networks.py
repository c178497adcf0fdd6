"""A user's network or extractor, through each command."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

from pifr import api
from pifr.landmarks.stage import Finder

SOURCE = """
import os
from pathlib import Path
from pifr import api

with Path(__file__).with_name("runs.txt").open("a") as log:
    log.write("ran\\n")

def model(batch):
    return batch[:, :, ::16, ::16].reshape(len(batch), -1) ** int(os.environ.get("POWER", 1))

stated = api.network(model, channels="bgr")

class Corners:
    def describe_all(self, frames):
        return frames[:, ::16, ::16, 0] ** int(os.environ.get("POWER", 1)) - 128.0
"""


def save_onnx(path, side=112):
    nodes = [
        helper.make_node("AveragePool", ["x"], ["p"], kernel_shape=[16, 16], strides=[16, 16]),
        helper.make_node("Flatten", ["p"], ["y"]),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, side, side])
    graph = helper.make_graph(nodes, "pool", [given], [helper.make_empty_tensor_value_info("y")])
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)


@pytest.fixture(autouse=True)
def crops(tmp_path, monkeypatch):
    """Eight people of one pattern each, in crops of 112 x 112."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for person in "abcdefgh":
        look = np.kron(random.uniform(40, 210, (7, 7, 3)), np.ones((16, 16, 1)))
        (tmp_path / "crops" / person).mkdir(parents=True)
        for shot in range(3):
            Image.fromarray((look + random.uniform(-39, 39, look.shape)).astype("u1")).save(
                f"crops/{person}/{shot}.png"
            )
    (tmp_path / "net.py").write_text(SOURCE)
    save_onnx(tmp_path / "pool.onnx")
    (tmp_path / "split.csv").write_text(
        "path,subject,split\n"
        + "".join(
            f"crops/{person}/{shot}.png,{person},{'train' if person < 'e' else 'probe' if shot else 'gallery'}\n"
            for person in "abcdefgh"
            for shot in range(3)
        )
    )


@pytest.fixture
def no_detector(monkeypatch):
    monkeypatch.setattr(Finder, "write", lambda *_: pytest.fail("faces were looked for"))


def figures(found):
    return {method: cell["value"] for (method, _), cell in found.items()}


def test_any_model_is_the_features_of_a_row(cells, no_detector, tmp_path):
    save_onnx(tmp_path / "later/pool.onnx")
    rows = [
        "pool.onnx",
        "later/pool.onnx",
        "net.py:model+cosine",
        "net.py:stated",
        "net.py:Corners",
        "pool.onnx(batch=2)",
    ]
    found = figures(cells("run", "split.csv", *(f"--method={row}" for row in rows)))
    assert found == dict.fromkeys(
        ["pool", "later/pool.onnx", "model+cosine", "stated", "Corners", "pool(batch=2)"], 100
    )
    assert (tmp_path / "runs.txt").read_text() == "ran\n"


@pytest.mark.parametrize("model", ["net.py:model", "net.py:Corners"])
def test_what_a_users_code_made_is_never_reused(cells, monkeypatch, model):
    assert figures(cells("run", "split.csv", "--extractor", model, "--method", "cosine")) == {"cosine": 100}
    monkeypatch.setenv("POWER", "0")
    assert figures(cells("run", "split.csv", "--extractor", model, "--method", "cosine")) == {"cosine": 25}


@pytest.mark.parametrize("model", ["pool.onnx", "net.py:stated", "net.py:Corners", "sface"])
def test_crops_are_enrolled_and_matched_as_they_are(pifr, no_detector, model):
    pifr("enroll", "crops", "--model", model, "-o", "gallery.npz")
    printed = pifr("match", "crops/c/1.png", "--gallery=gallery.npz", "--plugin=net.py", "--format=json").stdout
    assert json.loads(printed)["matches"][0]["candidates"][0] == {"subject": "c", "score": pytest.approx(1, abs=1e-5)}


def test_a_crop_has_the_same_features_among_photographs(mesh_models):
    alone = api.features("crops", "1.npz", extractor="pool.onnx")
    pixels = np.asarray(Image.open("crops/a/0.png")) / 127.5 - 1
    np.testing.assert_allclose(
        alone.features[0], pixels.reshape(7, 16, 7, 16, 3).mean((1, 3)).transpose(2, 0, 1).ravel(), atol=1e-5
    )
    Image.new("RGB", (200, 150), "grey").save("crops/h/photograph.png")
    mixed = api.features("crops", "2.npz", extractor="pool.onnx")
    np.testing.assert_array_equal(mixed.features[:-1], alone.features)
    assert mixed.missed.tolist() == [False] * 24 + [True]


def test_the_size_comes_from_the_model(pifr, tmp_path):
    save_onnx(tmp_path / "large.onnx", 160)
    made = pifr("features", "crops", "--extractor=onnx", "--param=file=large.onnx", "--frame=whole", "-o", "f.npz")
    assert "1 x 300 values" in made.stdout and "its size is 160x160" in made.stderr


def test_a_stored_file_never_runs_a_users_code(pifr, cells, tmp_path):
    shutil.copy("net.py", name := f"{tmp_path.name}.py")
    pifr("enroll", "crops", "--model", f"{name}:model", "-o", "gallery.npz")
    pifr("run", "split.csv", "--method", f"{name}:model", "--save-protocol", "saved.toml")
    (tmp_path / "runs.txt").unlink()
    for command in (["match", "crops/a/0.png", "--gallery", "gallery.npz"], ["reproduce", "saved.toml"]):
        done = subprocess.run([sys.executable, "-m", "pifr", *command], capture_output=True, text=True)
        assert done.returncode and "--plugin" in done.stderr and not (tmp_path / "runs.txt").exists()
    assert figures(cells("reproduce", "saved.toml", "--plugin", name)) == {"model": 100}
    (tmp_path / name).write_text(SOURCE.replace("::16", "1::16"))
    refused = pifr("match", "crops/a/0.png", "--gallery", "gallery.npz", "--plugin", name, code=(1, 2))
    assert "not the network that the recipe records" in refused.stderr


@pytest.mark.parametrize("model", ["pool.onnx", "net.py:model", "sface", "hog"])
@pytest.mark.parametrize(
    "command", ["run split.csv --method", "features crops -o f.npz --extractor", "enroll crops -o g.npz --model"]
)
def test_a_gpu_that_cannot_be_used_is_refused(pifr, command, model):
    assert "cuda:99" in pifr(*command.split(), model, "--device", "cuda:99", code=(1, 2, 3)).stderr


@pytest.mark.parametrize("output", ["--save-protocol=net.py", "--save-protocol=pool.onnx", "-onet.py", "-opool.onnx"])
def test_no_output_replaces_a_model(pifr, tmp_path, output):
    before = [(tmp_path / name).read_bytes() for name in ("net.py", "pool.onnx")]
    pifr("run", "split.csv", "--method=net.py:model", "--method=pool.onnx", output, code=(1, 2))
    assert [(tmp_path / name).read_bytes() for name in ("net.py", "pool.onnx")] == before


def test_an_installed_package_adds_an_extractor(cells, tmp_path, monkeypatch):
    (tmp_path / "net-1.dist-info").mkdir()
    (tmp_path / "net-1.dist-info/METADATA").write_text("Name: net\nVersion: 1\n")
    (tmp_path / "net-1.dist-info/entry_points.txt").write_text("[pifr.extractors]\ncorners = installed_net:Corners\n")
    shutil.copy("net.py", "installed_net.py")
    monkeypatch.syspath_prepend(tmp_path)
    assert figures(cells("run", "split.csv", "--method", "corners")) == {"corners": 100}


def test_options_that_reach_no_row_are_refused(pifr):
    assert "changes nothing" in pifr("run", "split.csv", "--method", "pool.onnx", "--flip", code=(1, 2)).stderr


def test_the_api_takes_live_models():
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    module = torch.nn.Sequential(torch.nn.AvgPool2d(16), torch.nn.Dropout(1.0), torch.nn.Flatten())
    result = api.run("split.csv", [module, api.network(module, "pooled", flip=True), "Sequential+lda"])
    assert [(row.id, row.outside_data) for row in result.summary.rows] == [
        (name, "identities") for name in ("Sequential", "pooled", "Sequential+lda")
    ]
    assert result.summary.cells[0].value == 100
    assert api.match("crops/d/0.png", api.enroll("crops", module))[0].candidates[0][0] == "d"
    assert module.training


def test_a_network_sees_the_whole_of_an_object(cells, no_detector, real_data):
    found = cells("reproduce", "dpfd-table4", "--data", f"coil20={real_data('coil20')}", "--method", "pool.onnx")
    assert figures(found)["pool"] > 40


@pytest.mark.parametrize("command", ["features crops -o f.npz --extractor", "run split.csv --extractor"])
@pytest.mark.parametrize(
    ("model", "cause"),
    [("pool.onx", "does not exist"), ("runs/pool", "does not exist"), ("split.csv", "is not a model that pifr reads")],
)
def test_a_path_that_is_no_model_is_not_taken_for_an_extractors_name(pifr, command, model, cause):
    assert f"{model} {cause}" in pifr(*command.split(), model, code=2).stderr
