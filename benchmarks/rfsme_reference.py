"""The RF-SME paper's equations in PyTorch, minimised by its L-BFGS from random weights."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.rfsme_inputs import Images
from pifr.arrays import Floats
from pifr.methods.rfsme.encoder import random_faces
from pifr.methods.rfsme.method import Rfsme
from pifr.parallel import worker_count

ITERATIONS = 400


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

    def train_all(self) -> list[list[torch.Tensor]]:
        """Encoders share the cores out among them, which wastes less than working on one at a time."""
        encoders = len(self.model.second_)
        torch.set_num_threads(max(1, worker_count() // encoders))
        with ThreadPoolExecutor(worker_count()) as pool:
            return list(pool.map(self.train, range(encoders)))

    def train(self, encoder: int) -> list[torch.Tensor]:
        torch.set_flush_denormal(True)
        uniform = partial(torch.nn.init.xavier_uniform_, generator=torch.Generator().manual_seed(encoder))
        _, hidden, outputs = self.model.second_.shape
        first = [uniform(torch.empty(self.model.width_, hidden)) for _ in self.groups]
        second = uniform(torch.empty(hidden, outputs))
        weights = [*first, torch.zeros(len(first), hidden), second, torch.zeros(outputs)]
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
