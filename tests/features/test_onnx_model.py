import hashlib
import logging

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from pifr.errors import InputError, UnavailableError
from pifr.features.describer import Describer
from pifr.features.models import model_recipe
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, extract_features, is_cacheable
from pifr.landmarks.models import find_model
from tests.describing import open_model

CROPS = np.random.default_rng(0).integers(256, size=(11, 112, 112, 3), dtype=np.uint8)
CROPS[..., 1] //= 2
CROPS[..., 2] //= 4
MEANS = CROPS.mean(axis=(1, 2))
ARCFACE = MEANS / 127.5 - 1
IMAGENET = (MEANS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


def node(operation, inputs, output, **attributes):
    return helper.make_node(operation, inputs.split(), [output], **attributes)


def save(path, shape=("n", 3, 112, 112), before=(), after=(), outputs="means", dtype=TensorProto.FLOAT, **weights):
    """A graph that takes `image`, runs the nodes `before`, takes each channel's mean, and runs those `after`."""
    axes = (1, 2) if shape[-1] in (1, 3) else (2, 3)
    mean = node("ReduceMean", before[-1].output[0] if before else "image", "means", axes=axes, keepdims=0)
    graph = helper.make_graph(
        [*before, mean, *after],
        "test",
        [helper.make_tensor_value_info("image", dtype, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(value, getattr(value, "dtype", "f4")), k) for k, value in weights.items()],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


def embed(model, crops=CROPS, **options):
    with open_model(model, **options) as describer:
        return describer.embed(crops)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 3, 112, 112), (4, 3, 112, 112), ("n", 112, 112, 3), ("n", "c", "h", "w")])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ARCFACE),
        ({"channels": "bgr", "mean": "0,2,5", "std": 10}, (MEANS[:, ::-1] - (0, 2, 5)) / 10),
        ({"scaling": "unit", "channels": "bgr"}, MEANS[:, ::-1] / 255),
        ({"scaling": "imagenet", "channels": "bgr"}, IMAGENET[:, ::-1]),
    ],
)
def test_input_is_scaled_as_stated_in_any_layout_and_batch(tmp_path, shape, options, expected):
    assert_close(embed(save(tmp_path / "m.onnx", shape), **options), expected)


HALF = numpy_helper.from_array(np.float32(127.5))
SCALING_GRAPHS = {
    "mxnet": ([node("Sub", "image a", "x"), node("Mul", "x b", "y")], {"a": 127.5, "b": 1 / 127.5}),
    "keras": ([node("Mul", "b image", "x"), node("Add", "x a", "y")], {"a": -1, "b": 1 / 127.5}),
    "from 0 to 1": ([node("Sub", "image a", "x"), node("Div", "x a", "y")], {"a": np.full((3, 1, 1), 0.5, "f4")}),
    "constants": (
        [
            node("Constant", "", "a", value=HALF),
            node("Identity", "image", "w"),
            node("Sub", "w a", "x"),
            node("Div", "x a", "y"),
        ],
        {},
    ),
    "batch norm": (
        [node("BatchNormalization", "image a b c d", "y")],
        {"a": [1] * 3, "b": [0] * 3, "c": [127.5] * 3, "d": [127.5**2] * 3},
    ),
    "none, only a gain": ([node("Mul", "image a", "y")], {"a": 1}),
}


@pytest.mark.parametrize("kind", SCALING_GRAPHS)
def test_a_graph_that_scales_its_pixels_is_not_scaled_twice(tmp_path, caplog, kind):
    nodes, weights = SCALING_GRAPHS[kind]
    with caplog.at_level(logging.INFO, "pifr"):
        assert_close(embed(save(tmp_path / "m.onnx", before=nodes, **weights)), ARCFACE)
    assert ("scales them itself" in caplog.text) != kind.startswith("none")


def test_bytes_and_grey_and_sizes_come_from_the_graph(tmp_path):
    cast = [node("Cast", "image", "x", to=TensorProto.FLOAT)]
    assert_close(embed(save(tmp_path / "m.onnx", ("n", 112, 112, 3), cast, dtype=TensorProto.UINT8)), MEANS)
    grey = embed(save(tmp_path / "m.onnx", ("n", 1, 112, 112)), scaling="none")
    np.testing.assert_allclose(grey[:, 0], MEANS @ (0.299, 0.587, 0.114), atol=0.05)
    tall = save(tmp_path / "m.onnx", (1, 3, 112, 96))
    assert complete(model_recipe(tall)).size == (96, 112)
    with pytest.raises(InputError, match="takes the size 96x112, not 112x112"):
        embed(tall, size="112x112")


def test_a_batch_of_one_that_is_built_in_but_not_declared(tmp_path):
    flatten = [node("Reshape", "means one_row", "row")]
    assert_close(embed(save(tmp_path / "m.onnx", after=flatten, outputs="row", one_row=np.array([1, -1]))), ARCFACE)


def test_the_embedding_is_found_among_several_outputs(tmp_path):
    after = [
        node("ReduceL2", "means", "norm", axes=[1]),
        node("Div", "means norm", "unit"),
        node("Neg", "means", "logits"),
        node("Identity", "means", "embedding"),
        node("Identity", "image", "map"),
    ]
    for outputs in ("unit norm", "norm unit", "map means", "logits embedding"):
        assert_close(embed(save(tmp_path / "m.onnx", after=after, outputs=outputs)), ARCFACE)
    unclear = save(tmp_path / "m.onnx", after=after, outputs="logits means")
    with pytest.raises(InputError, match=r"which output .* logits \(3,\), means \(3,\)"):
        embed(unclear)
    for output in ("means", 1):
        assert_close(embed(unclear, output=output), ARCFACE)


def with_side_file(folder, gain):
    path = save(folder / "m.onnx", after=[node("Mul", "means gain", "y")], outputs="y", gain=[gain] * 3)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    return path


def test_side_files_come_from_the_models_folder_and_identify_it(tmp_path, monkeypatch):
    first, second = with_side_file(tmp_path / "a", 2), with_side_file(tmp_path / "b", 3)
    assert first.read_bytes() == second.read_bytes()
    monkeypatch.chdir(first.parent)
    assert_close(embed(second), 3 * ARCFACE)
    recipe = complete(model_recipe(second))
    assert "sha256" in recipe.differences(complete(model_recipe(first)))[0]
    assert is_cacheable(recipe)
    first.with_name("m.onnx.data").replace(second.with_name("m.onnx.data"))
    with pytest.raises(InputError, match="not the model that the recipe records"), Describer(recipe):
        pass
    with pytest.raises(InputError, match=r"keeps weights in m\.onnx\.data"):
        embed(first)


def test_a_stored_recipe_replays_as_it_was_whatever_the_graph_tells(tmp_path):
    nodes, weights = SCALING_GRAPHS["mxnet"]
    path = save(
        tmp_path / "m.onnx", before=nodes, after=[node("Neg", "means", "first")], outputs="first means", **weights
    )
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    parameters = {"file": str(path), "sha256": sha256, "mean": 127.5, "std": 127.5, "channels": "rgb"}
    stored = Recipe(extractor="onnx", parameters=parameters, frame="five-point", size=(112, 112))
    assert complete(stored) == stored
    with Describer(stored) as describer:
        assert_close(describer.embed(CROPS), 1 - ARCFACE / 127.5)


def test_a_stored_recipe_follows_the_weights_and_not_their_path_or_device(dataset, landmarks, tmp_path):
    recipe = model_recipe(save(tmp_path / "m.onnx"), device="cpu")
    stored = extract_features(dataset, recipe, tmp_path / "f.npz", landmarks).recipe
    assert "device" not in stored.parameters and not stored.differences(complete(recipe))
    (tmp_path / "models").mkdir()
    moved = (tmp_path / "m.onnx").rename(tmp_path / "models/m.onnx")
    assert not stored.differences(complete(model_recipe(moved)))
    with pytest.raises(UnavailableError, match="does not exist"):
        extract_features(dataset, stored, tmp_path / "f.npz", landmarks)
    assert extract_features(dataset, stored, tmp_path / "f.npz", landmarks, moved.parent).recipe == stored


def test_sface_as_an_onnx_file_equals_the_built_in_one():
    """It scales its pixels, fixes its batch, and lists inputs that no node reads."""
    np.testing.assert_allclose(embed(find_model("sface"), CROPS[:2]), embed("sface", CROPS[:2]), atol=1e-3)


def test_a_gpu_that_is_not_there_is_refused(tmp_path, monkeypatch):
    import onnxruntime

    path = save(tmp_path / "m.onnx")
    with pytest.raises(UnavailableError, match="cannot use the device cuda:99"):
        embed(path, device="cuda:99")
    # As with onnxruntime-gpu on a machine without CUDA, where it warns and takes the CPU.
    on_cpu = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: on_cpu)
    with pytest.raises(UnavailableError, match="cannot use the device cuda"):
        embed(path, device="cuda")
    with pytest.raises(InputError, match="CPU only"):
        embed("sface", device="cuda")


def test_unfit_models_are_refused(tmp_path):
    path = tmp_path / "m.onnx"
    for shape, message in (((1, 3, 5, 5, 5), "one batch of images"), ((1, 4, 9, 9), "grey or colour")):
        with pytest.raises(InputError, match=message):
            embed(save(path, shape))
    with pytest.raises(InputError, match="gives NaN"):
        embed(save(path, after=[node("Sqrt", "means", "root")], outputs="root"))
    path.write_text("no model")
    with pytest.raises(InputError, match="cannot load"):
        embed(path)
    with pytest.raises(InputError, match="weights but no network"):
        embed("epoch10.pth")
