import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from pifr.errors import InputError, UnavailableError
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, extract_features
from pifr.landmarks.stage import find_landmarks


def channel_means(path, shape=(1, 3, 112, 112), axes=(2, 3)):
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)
    means = helper.make_tensor_value_info("means", TensorProto.FLOAT, (1, 3))
    node = helper.make_node("ReduceMean", ["image"], ["means"], axes=axes, keepdims=0)
    graph = helper.make_graph([node], "means", [image], [means])
    path.write_bytes(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()
    )
    return Recipe(extractor="onnx", parameters={"file": str(path)})


@pytest.mark.parametrize("layout", [((1, 3, 112, 112), (2, 3)), (("n", 112, 112, 3), (1, 2))])
@pytest.mark.parametrize(
    ("scaling", "expected"),
    [({}, [1, -0.2, -1]), ({"channels": "bgr", "mean": [0, 2, 5], "std": 10}, [0, 10, 25])],
)
def test_input_is_scaled_as_stated(dataset, landmarks, tmp_path, layout, scaling, expected):
    one = dataset.subset(["=2.png"])
    Image.new("RGB", (240, 220), (255, 102, 0)).save(one.paths()[0])
    recipe = channel_means(tmp_path / "m.onnx", *layout)
    recipe.parameters.update(scaling)
    found = extract_features(one, recipe, tmp_path / "f.npz", find_landmarks(one, landmarks.path))
    np.testing.assert_allclose(found.features, [expected], atol=1e-3)
    assert (found.recipe.frame, found.recipe.size) == ("five-point", (112, 112))
    np.testing.assert_allclose(found.points[0, 36:42].mean(axis=0), (38.3, 51.7), atol=2.5)


def test_a_stored_recipe_follows_the_weights_and_not_their_path(dataset, landmarks, tmp_path):
    stored = complete(channel_means(tmp_path / "m.onnx"))
    (tmp_path / "models").mkdir()
    moved = (tmp_path / "m.onnx").rename(tmp_path / "models/m.onnx")
    assert complete(stored) == stored
    assert not stored.differences(complete(channel_means(moved)))
    with pytest.raises(UnavailableError, match="does not exist"):
        extract_features(dataset, stored, tmp_path / "f.npz", landmarks)
    assert extract_features(dataset, stored, tmp_path / "f.npz", landmarks, moved.parent).recipe == stored

    assert "sha256" in stored.differences(complete(channel_means(moved, ("n", 3, 112, 112))))[0]
    with pytest.raises(InputError, match="not the model that the recipe records"):
        extract_features(dataset, stored, tmp_path / "f.npz", landmarks, moved.parent)


def test_unfit_models_are_refused(dataset, landmarks, tmp_path):
    for shape, message in (((1, 3, 96, 96), "refuses input"), ((1, 3, 5, 5, 5), "colour images")):
        recipe = channel_means(tmp_path / "m.onnx", shape, tuple(range(2, len(shape))))
        with pytest.raises(InputError, match=message):
            extract_features(dataset, recipe, tmp_path / "f.npz", landmarks)
    (tmp_path / "m.onnx").write_text("no model")
    with pytest.raises(InputError, match="cannot load"):
        extract_features(dataset, recipe, tmp_path / "f.npz", landmarks)
