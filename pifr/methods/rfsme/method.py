"""RF-SME: Zhang, Shao, Wong and Fu's random faces guided sparse many-to-one encoder (ICCV 2013)."""

import logging
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pifr import memory
from pifr.arrays import Array, Floats, Ints, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_repeated_subjects, require_several_poses, trained_pose_index
from pifr.methods.rfsme.choice import TRIED_ENCODERS, Choice
from pifr.methods.rfsme.encoder import Encoder, Trainer, random_faces
from pifr.methods.rfsme.footprint import Sizes, training_bytes
from pifr.methods.rfsme.literal import LiteralSolver
from pifr.methods.rfsme.network import Examples, centred_sigmoid
from pifr.methods.rfsme.solver import Penalty, Solver
from pifr.methods.rfsme.start import PrincipalCoordinates, Starter
from pifr.methods.scorers import Cosine
from pifr.numerics.linalg import product
from pifr.parallel import parallel_map
from pifr.poses import is_frontal

_PAPER_ENCODERS = 20
_PAPER_OUTPUTS = 2500
_PAPER_ITERATIONS = 400
_DEFAULT_HIDDEN = 44, 256  # from the paper's fewest; fewer units could not carry what few subjects leave untrained
_DEFAULT_ITERATIONS = 2  # more fit the training subjects at the cost of others
_TARGET_MARGIN = 0.05  # a sigmoid reaches neither 0 nor 1
_UNIFORM_VARIANCE = 1 / 12
_SETTLED = "scale", "ridge", "focus", "untrained", "shared", "iterations"
_LEAST_SCALE = 0.03
_SCALE_PER_LOAD = 0.0125


@dataclass
class Rfsme(Cosine):
    """The random-faces sparse many-to-one encoder (RF-SME) of Zhang, Shao, Wong and Fu.

    Sigmoid networks that map all images of a subject to one target; their hidden layers are the features.
    docs/rfsme.md explains the parameters. Those left at None follow from the training data: `ridge`, `focus`,
    `untrained` and `shared` are cross-validated over its subjects. `literal` trains as the paper did, which is slow.
    """

    encoders: PositiveInt | None = None
    hidden: PositiveInt | None = None
    outputs: PositiveInt | None = None
    iterations: NonNegativeInt | None = None
    model: Literal[1, 2] = 1
    target: Literal["random", "frontal"] = "random"
    penalty: Literal["l1", "l2"] = "l1"
    lambda1: NonNegativeFloat = 1e-4
    lambda2: NonNegativeFloat = 1e-4
    balance: Annotated[float, Field(ge=0, le=1)] = 0.7
    subject_cap: PositiveInt | None = 30
    scale: PositiveFloat | None = None
    ridge: PositiveFloat | None = None
    gain: PositiveFloat = 2.0
    focus: Annotated[float, Field(ge=0, le=4)] | None = None
    untrained: Annotated[float, Field(ge=0, le=1)] | None = None
    shared: Annotated[float, Field(ge=0, le=1)] | None = None
    literal: bool = False

    def unused_inputs(self) -> set[str]:
        """What `transform` names but does not need with these parameters."""
        return {"poses"} if self.model == 1 else set()

    def fit(self, features: Floats, subjects: Texts, poses: Texts | None = None, seed: int = 0) -> Self:
        require_repeated_subjects(subjects, "rfsme")
        _, subject_index, counts = np.unique(subjects, return_inverse=True, return_counts=True)
        # One image shows nothing of what varies within a person, so the paper leaves such people out.
        rows = np.flatnonzero(counts[subject_index] >= min(2, np.sort(counts)[-2]))
        self.poses_ = np.array([""])
        if self.model == 2:
            self.poses_ = require_several_poses(_needed(poses, "model=2")[rows], "rfsme with model=2")
        group = self._groups(len(rows), None if poses is None else poses[rows])
        rows, group = rows[np.argsort(group, kind="stable")], np.sort(group)
        names, owners = np.unique(subjects[rows], return_inverse=True)
        hidden = self.hidden or int(np.clip(len(names) // 2, *_DEFAULT_HIDDEN))
        usual = _PAPER_ITERATIONS if self.literal else _DEFAULT_ITERATIONS
        self.iterations_ = usual if self.iterations is None else self.iterations
        shape = len(names), self.outputs or _PAPER_OUTPUTS
        encoders = self.encoders or (_PAPER_ENCODERS if self.target == "random" else 1)
        penalty = Penalty(self.lambda1, self.lambda2, self.penalty == "l1")
        self.width_ = features.shape[1]
        outputs = self.width_ if self.target == "frontal" else shape[1]
        sizes = Sizes(np.bincount(group).tolist(), self.width_, len(names), hidden, outputs)
        memory.require(
            training_bytes(sizes, encoders, self.iterations_, penalty, self.literal),
            f"rfsme with {encoders:,} encoders of {sizes.weights(self.width_):,} weights",
        )

        frontal, target_variance = None, shape[1] * _UNIFORM_VARIANCE
        if self.target == "frontal":
            frontal = self._frontal_targets(features, rows, owners, _needed(poses, "target=frontal"))
            target_variance = float(frontal.var(axis=0).sum())
        # A unit pays for a W1 in each pose, and earns about one subject's part of the targets' variance.
        self.scale_ = self.scale or max(_LEAST_SCALE, _SCALE_PER_LOAD * len(names) * len(self.poses_) / target_variance)
        examples, means = self._examples(features, rows, group, owners)
        solver: Solver | LiteralSolver = LiteralSolver(examples, penalty)
        if not self.literal:
            first = range(min(encoders, TRIED_ENCODERS))
            targets = [random_faces(seed, encoder, shape) for encoder in first] if frontal is None else [frontal]
            solver = Solver(examples, penalty, self._starter(examples, targets, hidden, encoders, seed))
        trainer = Trainer(solver, means * self.input_scale_, frontal, shape, hidden, self.iterations_, seed)
        self._keep(list(parallel_map(trainer.train, range(encoders), "RF-SME encoders", remote=True)))
        return self

    def transform(self, features: Floats, poses: Texts | None = None) -> Floats:
        """The hidden values of all encoders side by side, each between 0 and 1."""
        group = self._groups(len(features), poses)
        encoders, _, hidden = self.first_bias_.shape
        codes = np.empty((len(features), encoders, hidden), np.float32)
        for pose in np.unique(group):
            rows = np.flatnonzero(group == pose)
            inputs = features if len(rows) == len(features) else features[rows]
            first = np.hstack([self.first_weights(encoder, pose) for encoder in range(encoders)])
            sums = product(inputs, first).reshape(len(rows), encoders, hidden)
            codes[rows] = centred_sigmoid(sums * self.input_scale_ + self.first_bias_[:, pose]) + 0.5
        return codes.reshape(len(features), encoders * hidden)

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        """The cosine about the sigmoid's midpoint. About 0, the offset that all codes share would swamp it."""
        return super().compare(probes - 0.5, gallery - 0.5)

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return super().compare_pairs(first - 0.5, second - 0.5)

    def virtual_frontal(self, features: Floats, poses: Texts | None = None) -> Floats:
        """The frontal face that the encoders' outputs predict for each row, in the units of `features`."""
        if self.target != "frontal":
            raise InputError("virtual frontal faces need an rfsme model that was trained with target=frontal")
        codes = self.transform(features, poses).reshape(len(features), len(self.second_), -1)
        layers = zip(codes.swapaxes(0, 1), self.second_, self.second_bias_, strict=True)
        outputs = np.mean([centred_sigmoid(hidden @ matrix + bias) for hidden, matrix, bias in layers], axis=0)
        return self.target_centre_ + outputs * self.target_span_

    def first_weights(self, encoder: int, pose: int = 0) -> Floats:
        """W1 as (width, hidden), for features multiplied by `input_scale_`. `pose` is a position in `poses_`."""
        hidden = self.first_bias_.shape[2]
        mask = np.unpackbits(self.first_mask_[encoder, pose], count=self.width_ * hidden).view(bool)
        positions = np.flatnonzero(mask)
        start = self.first_starts_[encoder, pose]
        weights = np.zeros(len(mask), np.float32)
        weights[positions] = self.first_values_[start : start + len(positions)]
        return weights.reshape(-1, hidden)

    def image_shares(self, subjects: Array) -> Floats:
        """Each training image's share of the error: the paper's 1 / N where all subjects have equally many."""
        if self.literal:
            return np.full(len(subjects), 1 / len(subjects), np.float32)
        _, index, counts = np.unique(subjects, return_inverse=True, return_counts=True)
        shares = (np.minimum(counts, self.subject_cap or np.inf) ** (1 - self.balance) / counts)[index]
        return (shares / shares.sum()).astype(np.float32)

    def summary(self) -> dict[str, Any]:
        encoders, hidden, outputs = self.second_.shape
        weights = encoders * len(self.poses_) * self.width_ * hidden + self.second_.size
        return {
            "encoders": encoders,
            "hidden": hidden,
            "outputs": outputs,
            **{name: value for name in _SETTLED if (value := getattr(self, f"{name}_", None)) is not None},
            "objective": float(self.objective_.mean()),
            "zero_weights": float(1 - (len(self.first_values_) + np.count_nonzero(self.second_)) / weights),
            "dead_units": int(self.dead_.sum()),
        }

    def _starter(self, examples: Examples, targets: list[Floats], hidden: int, encoders: int, seed: int) -> Starter:
        given = vars(self) | ({"shared": 0.0} if self.model == 1 else {})
        principal = PrincipalCoordinates(examples)
        pooled = None if given["shared"] == 0 else PrincipalCoordinates(examples.pooled())
        start = Choice(examples, principal, pooled, targets, hidden, encoders * hidden, seed).best(given)
        self.ridge_, self.focus_, self.untrained_, self.shared_ = start
        return Starter(principal, pooled, start, self.gain)

    def _groups(self, count: int, poses: Texts | None) -> Ints:
        """Which W1 each image passes through."""
        if self.model == 1:
            return np.zeros(count, np.intp)
        return trained_pose_index(_needed(poses, "model=2"), self.poses_, "rfsme")

    def _examples(self, features: Floats, rows: Ints, group: Ints, subjects: Ints) -> tuple[Examples, Floats]:
        """The rows, weighted, centred in each group and scaled; and the groups' means."""
        shares = self.image_shares(subjects)
        inputs, means, variance = [], [], 0.0
        for pose, name in enumerate(self.poses_):
            members, share = features[rows[group == pose]].astype(np.float32, copy=False), shares[group == pose]
            if (members == members[0]).all():
                where = f" in the pose {str(name)!r}" if self.model == 2 else ""
                raise InputError(f"rfsme has no two different training images{where}, so it can learn nothing there")
            means.append(share @ members / share.sum())
            members -= means[-1]
            variance += float(np.einsum("i,ij,ij->", share, members, members, dtype=np.float64))
            inputs.append(members)
        self.input_scale_ = self.scale_ / (variance / self.width_) ** 0.5
        for members in inputs:
            members *= self.input_scale_
        return Examples(inputs, subjects, shares), np.stack(means)

    def _frontal_targets(self, features: Floats, rows: Ints, subjects: Ints, poses: Texts) -> Floats:
        """Each subject's mean in their most frontal pose, brought into the sigmoid's range by one affine map."""
        if self.outputs not in (None, self.width_):
            raise InputError(f"rfsme with target=frontal has {self.width_} outputs, as its input; not {self.outputs}")
        members = (rows[subjects == subject] for subject in range(subjects.max() + 1))
        faces = np.stack([features[own[is_frontal(poses[own])]].mean(axis=0) for own in members])
        if (faces == faces[0]).all():
            raise InputError("rfsme with target=frontal needs frontal images that differ between subjects")
        low, high = float(faces.min()), float(faces.max())
        self.target_centre_, self.target_span_ = (low + high) / 2, (high - low) / (1 - 2 * _TARGET_MARGIN)
        return ((faces - self.target_centre_) / self.target_span_ + 0.5).astype(np.float32)

    def _keep(self, trained: list[Encoder]) -> None:
        """Store the encoders, or refuse them if none responds to its input. W1 is kept as a mask and non-zeros."""
        masks, values, first_bias, second, second_bias, objective, dead = zip(*trained, strict=True)
        self.first_mask_, self.first_values_ = np.stack(masks), np.concatenate(values)
        counts = np.bitwise_count(self.first_mask_).sum(axis=2, dtype=np.int64)
        self.first_starts_ = counts.cumsum().reshape(counts.shape) - counts
        self.first_bias_, self.second_, self.second_bias_ = map(np.stack, (first_bias, second, second_bias))
        self.objective_ = np.array(objective)
        self.dead_ = np.stack(dead)
        advice = f"lower lambda1 ({self.lambda1:g}) and lambda2 ({self.lambda2:g}), or raise outputs or scale"
        if self.dead_.all():
            raise InputError(f"rfsme learned nothing, as the penalty switched off every hidden unit; {advice}")
        if lost := int(self.dead_.all(axis=1).sum()):
            logging.getLogger(__name__).warning(
                "%d of %d rfsme encoders are dead (all their units are constant); %s", lost, len(trained), advice
            )


def _needed(poses: Texts | None, setting: str) -> Texts:
    if poses is None:
        raise InputError(f"rfsme with {setting} needs the images' poses, and these have none")
    return poses
