import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pifr.errors import InputError
from pifr.features import stage
from pifr.features.recipe import Recipe
from pifr.features.stage import build_extractor, complete, extract_features, needs_landmarks
from pifr.images import load_image
from pifr.io import artifacts
from pifr.parallel import workers


@pytest.mark.parametrize(
    ("settings", "block_shape"),
    [
        ({"extractor": "pixels"}, (1, 3000)),
        ({"extractor": "pixels", "frame": "box", "parameters": {"colour": True}}, (1, 128 * 128 * 3)),
        ({"extractor": "sift", "low_resolution": "17x20"}, (15, 128)),
        ({"extractor": "sift", "frame": "whole"}, (15, 128)),
        ({"extractor": "patches"}, (52, 400)),
        ({"extractor": "lbp", "crop": "120x150", "parameters": {"radii": "1,2"}}, (180, 118)),
        ({"extractor": "lbp", "parameters": {"at": "landmarks", "radii": 1}}, (52, 236)),
        ({"extractor": "hog", "parameters": {"at": "landmarks"}}, (52, 36)),
        ({"extractor": "hog", "frame": "box"}, (121, 36)),
    ],
)
def test_recipes_come_back_complete_with_their_shapes(dataset, landmarks, tmp_path, settings, block_shape):
    found = extract_features(dataset, Recipe(**settings), tmp_path / "f.npz", landmarks)
    assert found.block_shape == block_shape and found.features.shape == (5, np.prod(block_shape))
    assert found.features.dtype == np.float32 and found.features.std(axis=0).max() > 0
    assert found.recipe == complete(Recipe(**settings), True) == complete(found.recipe)
    assert artifacts.read(found.path).metadata["inputs"].keys() == {"images", "landmarks"}


def test_defaults_depend_on_whether_there_are_landmarks():
    sift, patches = Recipe(extractor="sift"), Recipe(extractor="patches")
    assert (complete(sift).frame, complete(sift).parameters["at"]) == ("whole", "grid")
    assert (complete(sift, True).frame, complete(sift, True).parameters["at"]) == ("aligned", "landmarks")
    assert complete(patches).frame == "aligned"
    assert needs_landmarks(patches) and needs_landmarks(Recipe(extractor="sift", yaw=True))
    assert not needs_landmarks(sift)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extractor": "surf"}, "no extractor 'surf'"),
        ({"extractor": "lbp", "parameters": {"radius": 1}}, "no parameter 'radius'"),
        ({"extractor": "lbp", "parameters": {"radii": [0]}}, "lbp.radii"),
        ({"extractor": "hog", "size": "19x40"}, "too small"),
        ({"extractor": "lbp", "frame": "centre"}, "needs a crop"),
        ({"extractor": "lbp", "frame": "box", "crop": "20x20"}, "centre frame"),
        ({"extractor": "pixels", "low_resolution": "40x10"}, "exceeds"),
        ({"extractor": "pixels", "crop": "300x10"}, r"=0\.png is 240x220"),
        ({"extractor": "patches"}, "needs landmarks"),
        ({"extractor": "imported"}, "outside pifr"),
    ],
)
def test_a_bad_recipe_names_its_fault(dataset, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        extract_features(dataset, Recipe(**settings), tmp_path / "f.npz")


def test_workers_and_blocks_change_no_byte(dataset, landmarks, tmp_path, monkeypatch):
    with workers(1):
        first = extract_features(dataset, Recipe(extractor="sift"), tmp_path / "1.npz", landmarks)
    monkeypatch.setattr(stage, "_LEAST_BLOCKS", 1)
    monkeypatch.setattr(stage, "_PART_BYTES", 3 * first.features[0].nbytes)
    with workers(3):
        second = extract_features(dataset, Recipe(extractor="sift"), tmp_path / "2.npz", landmarks)
    assert first.path.read_bytes() == second.path.read_bytes()


def test_landmarks_join_by_id(dataset, landmarks, tmp_path):
    recipe = Recipe(extractor="patches")
    whole = extract_features(dataset, recipe, tmp_path / "1.npz", landmarks)
    some = extract_features(
        replace(dataset, samples=dataset.samples.iloc[[3, 1]]), recipe, tmp_path / "2.npz", landmarks
    )
    np.testing.assert_array_equal(some.features, whole.features[[3, 1]])
    np.testing.assert_array_equal(some.yaw, [30, -40])
    with pytest.raises(InputError, match="no landmarks for =1"):
        extract_features(
            dataset, recipe, tmp_path / "3.npz", replace(landmarks, dataset=landmarks.dataset.subset(["=0.png"]))
        )


def test_landmarks_of_a_changed_image_are_refused(dataset, landmarks, tmp_path):
    Image.fromarray(load_image(dataset.paths()[2])[::-1]).save(dataset.paths()[2])
    with pytest.raises(InputError, match=r"=2\.png changed"):
        extract_features(dataset, Recipe(extractor="pixels"), tmp_path / "f.npz", landmarks)


def test_a_bad_image_leaves_the_earlier_output(dataset, tmp_path):
    before = extract_features(dataset, Recipe(extractor="pixels"), tmp_path / "f.npz").path.read_bytes()
    dataset.paths()[4].write_bytes(dataset.paths()[4].read_bytes()[:999])
    with pytest.raises(InputError, match=r"=4\.png"):
        extract_features(dataset, Recipe(extractor="pixels"), tmp_path / "f.npz")
    assert (tmp_path / "f.npz").read_bytes() == before


def test_pixels_import_nothing_heavy(dataset, tmp_path):
    (tmp_path / "one.csv").write_text(f"path,subject\n{dataset.paths()[1]},a", encoding="utf-8")
    code = (
        "import sys; from pifr import api; api.features('one.csv', 'f.npz', extractor='pixels');"
        "print(sys.modules.keys() & {'numba', 'scipy', 'sklearn', 'dlib', 'matplotlib'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).strip() == "set()"


@pytest.mark.parametrize("at", ["grid", "landmarks"])
@pytest.mark.parametrize("extractor", ["sift", "lbp", "hog"])
def test_a_frame_is_described_alike_alone_and_among_others(extractor, at):
    random = np.random.default_rng(0)
    frames, points = random.integers(256, size=(5, 61, 47), dtype=np.uint8), random.uniform(-5, 60, (5, 68, 2))
    built = build_extractor(Recipe(extractor=extractor, parameters={"at": at}))
    alone = [built.describe(*pair) for pair in zip(frames, points, strict=True)]
    np.testing.assert_array_equal(built.describe_all(frames, points), alone)
