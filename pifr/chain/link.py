"""Calling one step: handing it what it asks for and nothing else, and checking what it returns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pifr.arrays import Array, Floats, Texts
from pifr.chain.batch import Batch
from pifr.chain.registry import Spec, build_step, plain_parameters
from pifr.errors import InputError, UnsuitedError
from pifr.memory import TooLargeError
from pifr.parameters import arguments_of
from pifr.poses import is_frontal

_ALWAYS = ("poses", "yaw", "points", "blocks", "frame_size")
_OFFERED = {
    "fit": (*_ALWAYS, "subjects", "y", "pairs", "same", "folds", "unlabelled", "seed"),
    "transform": (*_ALWAYS, "role"),
}
_ANYWHERE = {name for names in _OFFERED.values() for name in names}
_SCIKIT_LEARN_NAMES = {"y": "subjects"}
_WHERE_FROM = {
    "poses": "a pose for every image",
    "yaw": "yaw from landmarks; make the features from a landmarks file, or with --yaw",
    "points": "landmarks; make the features from a landmarks file",
    "frame_size": "features that were made from images",
    "unlabelled": "the unlabelled probe images",
}


@dataclass(frozen=True)
class Link:
    name: str
    step: Any

    @classmethod
    def build(cls, spec: Spec) -> Self:
        return cls(spec["step"], build_step(spec))

    @property
    def spec(self) -> Spec:
        """With every parameter spelled out."""
        return {"step": self.name, **plain_parameters(self.step)}

    @property
    def threshold(self) -> float | None:
        """The score above which the step itself takes a pair as matched."""
        return getattr(self.step, "threshold_", None)

    def has(self, name: str) -> bool:
        return hasattr(self.step, name)

    def inputs(self, *methods: str) -> set[str]:
        """What these methods of the step ask for, besides features."""
        return {_SCIKIT_LEARN_NAMES.get(name, name) for method in methods for name in self._arguments(method)}

    def columns(self, *methods: str) -> set[str]:
        """The columns of the samples that these methods ask for by name."""
        return self.inputs(*methods) - _ANYWHERE

    def fit(self, train: Batch) -> None:
        if self.has("fit"):
            self.call(
                "fit", train.with_drawn_pairs() if "pairs" in self.inputs("fit") and train.pairs is None else train
            )

    def apply(self, batch: Batch) -> Batch:
        """The batch as the next step gets it."""
        # A step that learned from true poses estimates them for test images only.
        keeps_true_poses = batch.subjects is not None and "poses" in self.inputs("fit")
        if self.has("predict_poses") and not keeps_true_poses:
            batch = replace(batch, poses=np.asarray(self.call("predict_poses", batch)).astype(str))
        if batch.unlabelled is not None:
            batch = replace(batch, unlabelled=self.apply(batch.unlabelled))
        if not self.has("transform"):
            return batch
        rows = self._transform(batch)
        if rows.ndim not in (2, 3) or len(rows) != len(batch.features):
            raise InputError(f"{self.name}.transform returned the shape {rows.shape} for {len(batch.features)} images")
        blocks = rows.shape[1] if rows.ndim == 3 else batch.blocks if rows.shape == batch.features.shape else 1
        features = self.finite(rows, "transform").reshape(len(rows), -1).astype(np.float32, copy=False)
        return replace(batch, features=features, blocks=blocks)

    def finite(self, values: Array, method: str) -> Array:
        if not np.isfinite(values).all():
            raise InputError(f"{self.name}.{method} returned NaN or infinite values")
        return values

    def state(self) -> dict[str, Array]:
        """What `fit` learned."""
        learned = {
            name: value for name, value in vars(self.step).items() if name not in self.spec and value is not None
        }
        for name, value in learned.items():
            if not isinstance(value, np.ndarray | np.generic | int | float | str) or np.asarray(value).dtype.hasobject:
                raise InputError(
                    f"{self.name}.{name} is a {type(value).__name__}, and a model file holds only arrays and numbers"
                )
        return {name: np.asarray(value) for name, value in learned.items()}

    def restore(self, state: dict[str, Array]) -> None:
        vars(self.step).update({name: value.item() if value.ndim == 0 else value for name, value in state.items()})

    def _transform(self, batch: Batch) -> Floats:
        if batch.role is not None or "role" not in self.inputs("transform"):
            return np.asarray(self.call("transform", batch))
        frontal = np.ones(len(batch.features), bool) if batch.poses is None else is_frontal(batch.poses)
        sides = {"gallery": np.flatnonzero(frontal), "probe": np.flatnonzero(~frontal)}
        parts = [self._transform(replace(batch.take(rows), role=role)) for role, rows in sides.items() if len(rows)]
        return np.concatenate(parts)[np.argsort(np.concatenate(list(sides.values())))]

    def _arguments(self, method: str) -> dict[str, bool]:
        """The arguments after the features that pifr fills, and whether each is required."""
        if not self.has(method):
            return {}
        unused = self.step.unused_inputs() if method != "fit" and self.has("unused_inputs") else ()
        offered = _OFFERED.get(method, _ALWAYS)
        arguments = {}
        for parameter in list(arguments_of(getattr(self.step, method)).values())[1:]:
            required = parameter.default is parameter.empty
            is_column = required and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if is_column and parameter.name not in offered and parameter.name in _ANYWHERE:
                raise InputError(f"{self.name}.{method} asks for {parameter.name!r}; it can have {', '.join(offered)}")
            if (parameter.name in offered or is_column) and parameter.name not in unused:
                arguments[parameter.name] = required
        return arguments

    def call(self, method: str, batch: Batch) -> Any:
        arguments = {}
        for name, required in self._arguments(method).items():
            value = (
                getattr(batch, _SCIKIT_LEARN_NAMES.get(name, name)) if name in _ANYWHERE else self._column(batch, name)
            )
            if value is None and required:
                raise UnsuitedError(f"{self.name} needs {_WHERE_FROM.get(name, name)}")
            if value is not None:
                arguments[name] = _read_only(value.features if isinstance(value, Batch) else value)
        try:
            return getattr(self.step, method)(_read_only(batch.features), **arguments)
        except TooLargeError:
            raise
        except InputError as error:  # the step's own word that it cannot work on these data
            raise UnsuitedError(str(error)) from None

    def _column(self, batch: Batch, name: str) -> Texts:
        if batch.columns is None or name not in batch.columns:
            known = [*_ALWAYS, *(() if batch.columns is None else batch.columns.columns)]
            raise InputError(f"{self.name} asks for {name!r}; it can have {', '.join(known)}")
        return batch.columns[name].to_numpy().astype(str)


def _read_only(value: Any) -> Any:
    """Rows share their arrays, so a step that wrote to one would change the others' results."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
