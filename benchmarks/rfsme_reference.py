"""The RF-SME paper's equations in PyTorch, minimised by its L-BFGS from random weights or from pifr's start."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.rfsme_inputs import Images
from pifr.arrays import Floats
from pifr.methods.rfsme.encoder import random_faces
from pifr.methods.rfsme.method import Rfsme
from pifr.methods.rfsme.network import Examples
from pifr.methods.rfsme.start import PrincipalCoordinates, Start, Starter
from pifr.numerics.linalg import product
from pifr.parallel import worker_count, workers

ITERATIONS = 400

Encoder = list[torch.Tensor]


class _Reached(Exception):
    """The one way to stop PyTorch's L-BFGS at an objective."""


class Reference:
    """With the input scale, image weights and targets of a fitted `model`."""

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

    def train_all(self, goals: list[float] | None = None) -> list[Encoder]:
        """From random weights; or from pifr's closed-form start, until each encoder's objective is at its goal.

        Encoders share the cores out among them, which wastes less than working on one at a time.
        """
        encoders = range(len(self.model.second_))
        starts = self.linear_starts() if goals else map(self.random_start, encoders)
        torch.set_num_threads(max(1, worker_count() // len(encoders)))
        with ThreadPoolExecutor(worker_count()) as pool:
            return list(pool.map(self.train, encoders, starts, goals or [0.0] * len(encoders)))

    def random_start(self, encoder: int) -> Encoder:
        uniform = partial(torch.nn.init.xavier_uniform_, generator=torch.Generator().manual_seed(encoder))
        _, hidden, outputs = self.model.second_.shape
        first = [uniform(torch.empty(self.model.width_, hidden)) for _ in self.groups]
        return [*first, torch.zeros(len(first), hidden), uniform(torch.empty(hidden, outputs)), torch.zeros(outputs)]

    @workers()
    def linear_starts(self) -> list[Encoder]:
        """Computed by pifr's own code, whose inputs and hidden values are centred."""
        model, subjects, shares = self.model, self.subjects.numpy(), self.shares.numpy()
        inputs = [values.numpy() for _, values in self.groups]
        means = [
            share @ values / share.sum()
            for share, values in zip(Examples(inputs, subjects, shares).split(shares), inputs, strict=True)
        ]
        principal = PrincipalCoordinates(Examples(list(map(np.subtract, inputs, means, strict=True)), subjects, shares))
        starter = Starter(principal, None, Start(model.ridge_, model.focus_, 0, 0), model.gain)
        encoders, hidden, outputs = model.second_.shape
        starts = []
        for encoder in range(encoders):
            targets = random_faces(0, encoder, (subjects.max() + 1, outputs))
            start, _ = starter.start(targets, hidden, np.random.default_rng([0, encoder, 1]))
            first = list(map(product, principal.axes, start.first, strict=True))
            first_bias = start.first_bias - np.stack(list(map(np.matmul, means, first, strict=True)))
            arrays = *first, first_bias, start.second, start.second_bias - start.second.sum(axis=0) / 2
            starts.append([torch.tensor(array) for array in arrays])
        return starts

    def train(self, encoder: int, weights: Encoder, goal: float) -> Encoder:
        torch.set_flush_denormal(True)
        optimiser = torch.optim.LBFGS(
            [matrix.requires_grad_() for matrix in weights],
            max_iter=ITERATIONS,
            max_eval=10 * ITERATIONS,
            tolerance_grad=0,
            tolerance_change=0,
            history_size=10,
            line_search_fn="strong_wolfe",
        )
        targets = self.targets(encoder)

        def evaluate() -> torch.Tensor:
            optimiser.zero_grad()
            value = self.objective(weights, targets)
            if value <= goal:
                raise _Reached
            value.backward()
            return value

        with suppress(_Reached):
            optimiser.step(evaluate)
        return [matrix.detach() for matrix in weights]

    def objectives(self, encoders: list[Encoder]) -> list[float]:
        return [float(self.objective(weights, self.targets(n))) for n, weights in enumerate(encoders)]

    def codes(self, encoders: list[Encoder], images: Images) -> Floats:
        groups = self._grouped(images)
        codes = np.hstack([_hidden(groups, weights[:-3], weights[-3]).numpy() for weights in encoders])
        return codes[np.argsort(np.concatenate([rows for rows, _ in groups]))]

    def _grouped(self, images: Images) -> list[tuple[Any, torch.Tensor]]:
        groups = [np.flatnonzero((images.poses == pose) | (self.model.model == 1)) for pose in self.model.poses_]
        return [(rows, torch.from_numpy(images.features[rows] * self.model.input_scale_)) for rows in groups]


def _hidden(groups: list[tuple[Any, torch.Tensor]], first: list[torch.Tensor], bias: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(torch.cat([torch.addmm(bias[n], inputs, first[n]) for n, (_, inputs) in enumerate(groups)]))


def weights_of(model: Rfsme) -> list[Encoder]:
    encoders = []
    for n in range(len(model.second_)):
        first = [model.first_weights(n, pose) for pose in range(len(model.poses_))]
        arrays = *first, model.first_bias_[n], model.second_[n], model.second_bias_[n]
        encoders.append([torch.from_numpy(array) for array in arrays])
    return encoders
