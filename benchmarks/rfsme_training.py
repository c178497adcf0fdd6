"""RF-SME training against 400 float32 L-BFGS iterations of PyTorch, on the same objective, with all cores for both.

    python benchmarks/rfsme_training.py [--shape aligned|non-aligned|lfw] [--encoders N]

Exits 1 if PyTorch's value of pifr's weights is not the objective that pifr reports, if pifr does not reach the
reference's objective, or if it is less accurate on held-out people.
"""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import torch
from tabulate import tabulate

from pifr.arrays import Floats, Texts
from pifr.datasets.registry import open_dataset
from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.images import load_image
from pifr.methods.pca import Pca
from pifr.methods.pose_centring import PoseCentring
from pifr.methods.rfsme.method import Rfsme, random_faces
from pifr.parallel import parallel_map, worker_count

REFERENCE_ITERATIONS = 400
ITERATION_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 400)
PIXEL_SCALE = 0.2  # the spread of pixels that run from 0 to 1
HELD_OUT_PEOPLE = 160
ACCURACY_TOLERANCE = 0.5  # points; another seed moves either side by about as much


@dataclass(frozen=True)
class Shape:
    people: int
    yaws: tuple[int, ...]
    size: tuple[int, int]
    parameters: dict[str, Any]
    components: int | None = None


SHAPES = {
    "aligned": Shape(88, (0, -45, -30, -15, 15, 30, 45), (130, 160), {"hidden": 44}),
    "non-aligned": Shape(237, (0, -75, -45, -30, -15, 15, 30, 45, 75), (128, 128), {"hidden": 118, "model": 2}),
    "lfw": Shape(
        1500, (0, -30, -15, 15, 30), (120, 150), {"hidden": 10, "outputs": 700, "ridge": 0.17}, components=500
    ),
}


class Images(NamedTuple):
    features: Floats
    subjects: Texts
    poses: Texts


def synthetic_heads(shape: Shape, names: list[str]) -> Images:
    def photograph(name: str) -> list[Floats]:
        sitting = Sitting(Person(name), "first")
        views = (View(sitting, Camera(shape.size, yaw, span=22)) for yaw in shape.yaws)
        return [view.image(Light()).ravel() / np.float32(255) for view in views]

    features = np.concatenate(list(parallel_map(photograph, names)))
    return Images(features, np.repeat(names, len(shape.yaws)), np.tile(shape.yaws, len(names)).astype(str))


def lfw_pixels(shape: Shape, root: Path) -> tuple[Images, Images]:
    """Training and held-out people, with at most as many images each as the shape has poses."""
    dataset = open_dataset("lfw", root)
    samples = dataset.samples.groupby("subject").head(len(shape.yaws))
    counts = samples["subject"].value_counts().sort_index().sample(frac=1, random_state=0)
    people = counts.sort_values(ascending=False, kind="stable").index

    def crops(names: Any) -> Images:
        chosen = samples[samples["subject"].isin(names)]
        left, top = ((250 - side) // 2 for side in shape.size)
        images = (load_image(dataset.root / name)[top:-top, left:-left] for name in chosen["id"])
        features = np.stack([image.ravel() for image in images]) / np.float32(255)
        return Images(features, chosen["subject"].to_numpy(str), np.full(len(chosen), ""))

    return crops(people[HELD_OUT_PEOPLE:][: shape.people]), crops(people[:HELD_OUT_PEOPLE])


def load(shape: Shape) -> tuple[str, Images, Images]:
    """LFW has no poses, so Model-2 always gets the synthetic heads."""
    root = Path(os.environ.get("PIFR_DATA", "")) / "lfw"
    if "PIFR_DATA" in os.environ and root.is_dir() and shape.parameters.get("model") != 2:
        source, parts = "real LFW pixels", lfw_pixels(shape, root)
    else:
        names = [f"benchmark{number:04}" for number in range(HELD_OUT_PEOPLE + shape.people)]
        source = "synthetic heads"
        parts = synthetic_heads(shape, names[HELD_OUT_PEOPLE:]), synthetic_heads(shape, names[:HELD_OUT_PEOPLE])
    centring = PoseCentring().fit(parts[0].features, parts[0].poses)
    train, held_out = (part._replace(features=centring.transform(part.features, part.poses)) for part in parts)
    if shape.components:
        pca = Pca(shape.components).fit(train.features)
        train, held_out = (part._replace(features=pca.transform(part.features)) for part in (train, held_out))
    return source, train, held_out


class Reference:
    """The paper's equations in PyTorch, with the input scale, image weights and targets of a fitted `model`."""

    def __init__(self, model: Rfsme, train: Images) -> None:
        self.model = model
        self.groups = self._grouped(train)
        order = np.concatenate([rows for rows, _ in self.groups])
        self.subjects = torch.from_numpy(np.unique(train.subjects, return_inverse=True)[1][order])
        self.shares = torch.from_numpy(model.image_shares(train.subjects)[order])

    def targets(self, encoder: int) -> torch.Tensor:
        shape = int(self.subjects.max()) + 1, self.model.second_.shape[2]
        return torch.from_numpy(random_faces(0, encoder, shape))[self.subjects]

    def objective(self, weights: list[torch.Tensor], targets: torch.Tensor) -> torch.Tensor:
        *first, first_bias, second, second_bias = weights
        outputs = torch.sigmoid(torch.addmm(second_bias, _hidden(self.groups, first, first_bias), second))
        error = self.shares @ (outputs - targets).square().sum(dim=1) / 2
        first_norm = sum(matrix.abs().sum() for matrix in first)
        return error + self.model.lambda1 * first_norm + self.model.lambda2 * second.abs().sum()

    def train(self, encoder: int) -> list[torch.Tensor]:
        torch.manual_seed(encoder)
        _, hidden, outputs = self.model.second_.shape
        first = [torch.nn.init.xavier_uniform_(torch.empty(self.model.width_, hidden)) for _ in self.groups]
        second = torch.nn.init.xavier_uniform_(torch.empty(hidden, outputs))
        weights = [*first, torch.zeros(len(first), hidden), second, torch.zeros(outputs)]
        optimiser = torch.optim.LBFGS(
            [matrix.requires_grad_() for matrix in weights],
            max_iter=REFERENCE_ITERATIONS,
            max_eval=10 * REFERENCE_ITERATIONS,
            tolerance_grad=0,
            tolerance_change=0,
            history_size=10,
            line_search_fn="strong_wolfe",
        )
        targets = self.targets(encoder)

        def evaluate() -> torch.Tensor:
            optimiser.zero_grad()
            value = self.objective(weights, targets)
            value.backward()
            return value

        optimiser.step(evaluate)
        return [matrix.detach() for matrix in weights]

    def mean_objective(self, encoders: list[list[torch.Tensor]]) -> float:
        return float(np.mean([self.objective(weights, self.targets(n)) for n, weights in enumerate(encoders)]))

    def codes(self, encoders: list[list[torch.Tensor]], images: Images) -> Floats:
        groups = self._grouped(images)
        codes = np.hstack([_hidden(groups, weights[:-3], weights[-3]).numpy() for weights in encoders])
        return codes[np.argsort(np.concatenate([rows for rows, _ in groups]))]

    def _grouped(self, images: Images) -> list[tuple[Any, torch.Tensor]]:
        groups = [np.flatnonzero((images.poses == pose) | (self.model.model == 1)) for pose in self.model.poses_]
        return [(rows, torch.from_numpy(images.features[rows] * self.model.input_scale_)) for rows in groups]


def _hidden(groups: list[tuple[Any, torch.Tensor]], first: list[torch.Tensor], bias: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(torch.cat([torch.addmm(bias[n], inputs, first[n]) for n, (_, inputs) in enumerate(groups)]))


def weights_of(model: Rfsme) -> list[list[torch.Tensor]]:
    encoders = []
    for n in range(len(model.second_)):
        first = [model.first_weights(n, pose) for pose in range(len(model.poses_))]
        arrays = *first, model.first_bias_[n], model.second_[n], model.second_bias_[n]
        encoders.append([torch.from_numpy(array) for array in arrays])
    return encoders


def rank_one(model: Rfsme, codes: Floats, people: int = HELD_OUT_PEOPLE) -> float:
    """Percent, with each person's first image as the gallery, then their second, and so on."""
    shots = codes.reshape(people, -1, codes.shape[1]).swapaxes(0, 1)
    nearest = [model.compare(a, b).argmax(axis=1) for i, a in enumerate(shots) for j, b in enumerate(shots) if i != j]
    return 100 * float(np.mean(np.array(nearest) == np.arange(people)))


@click.command(help=__doc__)
@click.option("--shape", "name", type=click.Choice(list(SHAPES)), default="aligned")
@click.option("--encoders", type=click.IntRange(1), default=4, help="The paper has 20, and 100 on LFW.")
def main(name: str, encoders: int) -> None:
    shape = SHAPES[name]
    source, train, held_out = load(shape)
    torch.set_num_threads(worker_count())

    def fit(**parameters: Any) -> tuple[Rfsme, float]:
        started = time.perf_counter()
        model = Rfsme(encoders=encoders, scale=PIXEL_SCALE, **shape.parameters, **parameters).fit(*train)
        return model, time.perf_counter() - started

    reference = Reference(fit(iterations=1)[0], train)  # this fit also loads the compiled kernels
    started = time.perf_counter()
    theirs = [reference.train(encoder) for encoder in range(encoders)]
    their_seconds = time.perf_counter() - started
    goal = reference.mean_objective(theirs)
    their_accuracy = rank_one(reference.model, reference.codes(theirs, held_out))

    for iterations in ITERATION_LADDER:
        soonest = fit(iterations=iterations)
        if soonest[0].objective_.mean() <= goal:
            break
    rows, faults = [["PyTorch", REFERENCE_ITERATIONS, their_seconds, 1.0, goal, their_accuracy]], []
    for label, (model, seconds) in {"pifr, to that objective": soonest, "pifr, default iterations": fit()}.items():
        objective = reference.mean_objective(weights_of(model))
        accuracy = rank_one(model, model.transform(held_out.features, held_out.poses))
        rows.append([label, model.iterations, seconds, their_seconds / seconds, objective, accuracy])
        if not np.isclose(objective, model.objective_.mean(), rtol=1e-4):
            faults.append(f"{label}: reports the objective {model.objective_.mean():.4f}, but has {objective:.4f}")
        if accuracy < their_accuracy - ACCURACY_TOLERANCE:
            faults.append(f"{label}: less accurate than the reference")
    if soonest[0].objective_.mean() > goal:
        faults.append("pifr does not reach the reference's objective")

    click.echo(f"{name}: {source}, {train.features.shape}, {encoders} encoders, {worker_count()} cores")
    headers = "solver", "iterations", "seconds", "times as fast", "objective", "held-out rank-1 %"
    click.echo(tabulate(rows, headers, floatfmt=("", "", ".2f", ".1f", ".3f", ".1f")))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
