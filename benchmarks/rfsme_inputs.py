"""Training and held-out images at the three shapes of the RF-SME paper."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pifr.arrays import Floats, Texts

HELD_OUT_PEOPLE = 160


class Images(NamedTuple):
    features: Floats
    subjects: Texts
    poses: Texts


@dataclass(frozen=True)
class Shape:
    """Held-out people have one image for each of the `yaws`, and so do those in training unless `people` is None."""

    people: int | None
    yaws: tuple[int, ...]
    recipe: dict[str, Any]
    parameters: dict[str, Any]
    components: int | None = None


# The race is to an objective, so the start is the one with the lowest: the plain regression.
_PLAIN = {"ridge": 3.0, "focus": 0.0, "untrained": 0.0, "shared": 0.0}
# Pixels keep the spread that they have between 0 and 1.
SHAPES = {
    "aligned": Shape(
        88,
        (0, -45, -30, -15, 15, 30, 45),
        {"extractor": "pixels", "crop": (130, 160)},
        _PLAIN | {"encoders": 2, "hidden": 44, "scale": 0.2},
    ),
    "non-aligned": Shape(
        237,
        (0, -75, -45, -30, -15, 15, 30, 45, 75),
        {"extractor": "pixels", "crop": (128, 128)},
        _PLAIN | {"encoders": 1, "hidden": 118, "scale": 0.2, "model": 2},
    ),
    "LFW": Shape(
        None,
        (0, -30, -15, 15, 30),
        {"extractor": "lbp", "crop": (92, 138), "parameters": {"cell": 23, "radii": [1, 2, 3]}},
        _PLAIN | {"encoders": 8, "hidden": 10, "scale": 0.32, "outputs": 700, "ridge": 0.17, "gain": 3.0},
        components=500,
    ),
}


def load(shape: Shape) -> tuple[str, Images, Images]:
    """What the images are, those that train, and those held out. Model-2 needs poses, which LFW lacks."""
    from pifr.methods.pca import Pca
    from pifr.methods.pose_centring import PoseCentring

    if shape.parameters.get("model") == 2:
        names = [f"benchmark{number:04}" for number in range(HELD_OUT_PEOPLE + (shape.people or 0))]
        source = "synthetic heads' pixels"
        parts = _synthetic_heads(shape, names[HELD_OUT_PEOPLE:]), _synthetic_heads(shape, names[:HELD_OUT_PEOPLE])
    else:
        source, parts = f"real LFW {'LBP' if shape.components else 'pixels'}", _lfw(shape)
    centring = PoseCentring().fit(parts[0].features, parts[0].poses)
    train, held_out = (part._replace(features=centring.transform(part.features, part.poses)) for part in parts)
    if shape.components:
        pca = Pca(shape.components).fit(train.features)
        train, held_out = (part._replace(features=pca.transform(part.features)) for part in (train, held_out))
    return source, train, held_out


def _synthetic_heads(shape: Shape, names: list[str]) -> Images:
    from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
    from pifr.parallel import parallel_map

    def photograph(name: str) -> list[Floats]:
        sitting = Sitting(Person(name), "first")
        views = (View(sitting, Camera(shape.recipe["crop"], yaw, span=22)) for yaw in shape.yaws)
        return [view.image(Light()).ravel() / np.float32(255) for view in views]

    features = np.concatenate(list(parallel_map(photograph, names)))
    return Images(features, np.repeat(names, len(shape.yaws)), np.tile(shape.yaws, len(names)).astype(str))


def _lfw(shape: Shape) -> tuple[Images, Images]:
    from pifr.datasets.registry import locate, open_dataset
    from pifr.features.recipe import Recipe
    from pifr.features.stage import complete, extract_features

    dataset = open_dataset("lfw", locate("lfw", {}))
    samples, shots = dataset.samples, len(shape.yaws)
    counts = samples["subject"].value_counts().sort_index().sample(frac=1, random_state=0)
    people = counts[counts > 1].clip(upper=shots).sort_values(ascending=False, kind="stable").index

    def described(names: Any, most: int) -> Images:
        chosen = samples[samples["subject"].isin(names)].groupby("subject").head(most)
        recipe = complete(Recipe(frame="centre", size=shape.recipe["crop"], **shape.recipe), False)
        with tempfile.TemporaryDirectory() as folder:
            found = extract_features(
                dataset.subset(set(chosen["id"])), recipe, Path(folder, "features.npz"), None, None
            )
            subjects = found.dataset.samples["subject"].to_numpy(str)
            return Images(np.array(found.features), subjects, np.full(len(subjects), ""))

    trained = people[HELD_OUT_PEOPLE:][: shape.people]
    return described(trained, shots if shape.people else len(samples)), described(people[:HELD_OUT_PEOPLE], shots)
