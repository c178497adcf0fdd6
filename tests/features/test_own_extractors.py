import threading

import numpy as np
import pytest
from PIL import Image

from pifr.errors import InputError
from pifr.features.models import model_recipe
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features, is_cacheable
from pifr.images import load_image
from pifr.parallel import workers
from tests.describing import open_model

SOURCE = """
import threading

class Batched:
    size = (240, 220)
    parallel = {parallel!r}

    def __init__(self, gain: float = 1.0):
        self.gain = gain

    def prepare(self, models):
        self.lock = threading.Lock()  # which cannot be pickled

    def describe_all(self, frames):
        with self.lock:
            return self.gain * frames[:, 100, :4]
"""


@pytest.mark.parametrize("parallel", [None, "threads", "processes"])
def test_a_class_with_one_method_works_on_any_workers(dataset, tmp_path, parallel):
    (tmp_path / "mine.py").write_text(SOURCE.format(parallel=parallel))
    recipe = model_recipe(f"{tmp_path}/mine.py:Batched", gain=2)
    with workers(2):
        found = extract_features(dataset, recipe, tmp_path / "f.npz")
    np.testing.assert_array_equal(
        found.features, [2.0 * load_image(one, True)[100, :4].ravel() for one in dataset.paths()]
    )
    assert found.block_shape == (4, 3) and not is_cacheable(found.recipe)


def test_a_class_that_names_points_is_given_them(dataset, landmarks, tmp_path):
    class Nose:
        colour = False

        def describe(self, frame, points):
            return [frame[round(points[30, 1]), round(points[30, 0])]]

    found = extract_features(dataset, model_recipe(Nose), tmp_path / "f.npz", landmarks)
    assert found.recipe.frame == "aligned" and found.features.min() > 200


def test_batches_are_no_larger_than_asked_and_never_overlap():
    sizes, running = [], []

    class Careful:
        batch_size = 3

        def describe_all(self, frames):
            running.append(None)
            threading.Event().wait(0.002)
            sizes.append((len(frames), len(running)))
            running.pop()
            return frames[:, 0, 0]

    with workers(4), open_model(Careful()) as describer:
        describer.embed(np.zeros((20, 4, 4, 3), np.uint8))
    assert sorted(sizes) == [(2, 1)] + [(3, 1)] * 6


@pytest.mark.parametrize(
    ("describe_all", "message"),
    [
        (lambda self, frames: frames[:, 0, 0, 0], "one row for each image"),
        (lambda self, frames: [["a"]], "array of numbers"),
        (lambda self, frames: np.full((len(frames), 2), np.inf), "NaN or infinity"),
        (lambda self, frames: np.ones((len(frames), next(self.widths))), "and then of"),
    ],
)
def test_faulty_features_are_refused_and_nothing_is_written(dataset, tmp_path, describe_all, message):
    faulty = type("Faulty", (), {"describe_all": describe_all, "widths": iter(range(1, 99))})
    with pytest.raises(InputError, match=message):
        extract_features(dataset, model_recipe(faulty), tmp_path / "f.npz")
    assert not (tmp_path / "f.npz").exists()


def test_an_extractor_may_change_its_frames_and_must_state_a_sound_size():
    class Darkening:
        def describe_all(self, frames):
            frames //= 2
            return frames[:, 0, 0]

    crops = np.full((2, 4, 4, 3), 200, np.uint8)
    with open_model(Darkening, flip=True) as describer:
        assert (describer.embed(crops) == 100).all() and (crops == 200).all()
    with pytest.raises(InputError, match=r"must be \(width, height\), not 224"):
        open_model(type("Square", (Darkening,), {"size": 224}))


@pytest.mark.parametrize("extractor", ["pixels", "hog", "lbp", "sift", "sface"])
def test_fusion_is_the_mean_over_an_image_and_its_mirror_image(dataset, tmp_path, extractor):
    def features(name, **more):
        recipe = Recipe(extractor=extractor, frame="centre", crop="112x112", **more)
        return extract_features(dataset.subset(["=1.png"]), recipe, tmp_path / name).features

    plain, fused = features("1.npz"), features("2.npz", flip=True)
    Image.fromarray(load_image(dataset.paths()[1])[:, ::-1]).save(dataset.paths()[1])
    np.testing.assert_allclose(fused, (plain + features("3.npz")) / 2, atol=1e-6)
    assert np.abs(fused - plain).max() > 0.01


def test_fusion_at_landmarks_pairs_each_with_its_twin(dataset, landmarks, tmp_path):
    """So turning the face to the other side first, as `mirror` does, changes nothing."""
    recipes = [Recipe(extractor="patches", flip=True, mirror=mirror) for mirror in (False, True)]
    first, second = (extract_features(dataset, one, tmp_path / f"{one.mirror}.npz", landmarks) for one in recipes)
    np.testing.assert_allclose(first.features, second.features, atol=1e-6)
