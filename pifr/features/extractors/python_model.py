"""A PyTorch module or any other callable, from a user's file or handed to the API.

A recipe only names it. So reading a protocol, a model or a gallery never runs anybody's code.
"""

import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pifr import plugins
from pifr.arrays import Array, Floats, Pixels
from pifr.errors import InputError, one_line
from pifr.features.extractors.network import Network, choose_output, take_output
from pifr.parameters import arguments_of

# Weak, so that a loop over checkpoints does not keep them all in memory.
_live: WeakValueDictionary[str, Any] = WeakValueDictionary()
_received: dict[str, Any] = {}  # in a worker, where nothing else holds them


@dataclass(kw_only=True)
class PythonModel(Network):
    """What is called `name` in `file`, or without a file the live object that was remembered under that name.

    It is given float32 (n, channels, height, width): as a tensor if it is a module or a module's method, and else as a
    NumPy array.
    """

    parallel = "threads"  # but by turns, until `describe_all` has seen that it is safe

    name: str
    file: str | None = None

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.settle_scaling()

    def identity(self) -> str | None:
        """The hash of a module's weights, or else of the file that defines the function."""
        if (module := _torch_module(self._network())) is not None:
            return str(_torch().weights_hash(module))
        return plugins.file_hash(self._source()) if self.file else None

    def imports(self) -> list[Callable[[], object]]:
        if self.file:
            return [plugins.running_again(self._source())]
        return [partial(_receive, self.name, self._network())]

    def prepare(self, models: Path | None) -> None:
        self._call = self._network()
        self._module = module = _torch_module(self._call)
        if self.sha256 and self.identity() != self.sha256:
            raise InputError(f"{self.name} is not the network that the recipe records: its weights or its code differ")
        self._undo, self._lock, self._may_overlap = ExitStack(), threading.Lock(), False
        self._chosen = ""  # the output, once the first batch has shown it
        if "torch" in sys.modules:
            self._undo.enter_context(_torch().keeping_threads())
        if module is not None:
            self._device = _torch().chosen_device(module, self.device)
            self.batch_size = self.batch or (self.batch_size if self._device.type == "cpu" else 128)
            self._undo.enter_context(_torch().evaluating(module, self.device))
        elif self.device not in (None, "cpu"):
            raise InputError(f"pifr cannot move the function {self.name} to {self.device}; give the module itself")
        else:
            self.batch_size = self.batch or 64
        self.announce(self.name)

    def release(self) -> None:
        self._undo.close()

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        batch = self.scaled(frames)
        with nullcontext() if self._may_overlap else self._lock:
            outputs = self._outputs(batch)
            if not self._chosen:
                self._chosen = self.output or choose_output(outputs, self.name)
                on_cpu = self._module is not None and self._device.type == "cpu"
                self._may_overlap = on_cpu and not _torch().keeps_state(self._module)
            values = np.array(take_output(outputs, self._chosen, self.name))
        # A network that ends in squeeze() drops the batch's axis for one image.
        return values.reshape(len(frames), -1) if len(frames) == 1 or values.shape[:1] == (len(frames),) else values

    def _outputs(self, batch: Floats) -> dict[str, Array]:
        torch = sys.modules.get("torch")
        try:
            given = self._called(batch) if torch else self._call(batch)
        except Exception as error:
            kind = "a NumPy array (only a module gets a tensor)" if self._module is None else "a tensor"
            raise InputError(
                f"{self.name} failed on {kind} of {batch.shape}: {type(error).__name__}: {one_line(str(error))}"
            ) from error
        outputs = {
            str(key): _torch().as_array(value) if torch and torch.is_tensor(value) else np.asarray(value)
            for key, value in _parts(given, len(batch)).items()
            if hasattr(value, "shape")
        }
        if not outputs:
            raise InputError(f"{self.name} must return an array with a row for each image, not {type(given).__name__}")
        return outputs

    def _called(self, batch: Floats) -> Any:
        """In a program that uses PyTorch."""
        with _torch().inference():
            if self._module is not None:
                return self._call(_torch().as_input(batch, self._module, self._device))
            with _torch().evaluating_all():
                return self._call(batch)

    def _source(self) -> ModuleType:
        name = PureWindowsPath(str(self.file)).name  # understands both kinds of slash
        if source := plugins.module_of(Path(str(self.file)), name):
            return source
        raise InputError(f"the network {self.name} is in {name}, which pifr runs only if you name it with --plugin")

    def _network(self) -> Any:
        if self.file:
            return unwrapped(defined_in(self._source(), self.name))
        if self.name not in _live:
            raise InputError(f"the network {self.name} came from a Python program; hand it to pifr.api.network first")
        return _live[self.name]


@dataclass(frozen=True, eq=False)
class Configured:
    """A model together with its options."""

    model: Any
    name: str
    options: Mapping[str, Any]


def unwrapped(model: Any) -> Any:
    return model.model if isinstance(model, Configured) else model


def remember(network: Any, name: str) -> str:
    """A name under which a recipe finds this live object, for as long as the caller keeps it."""
    names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(_live) + 2))
    return next(one for one in names if _live.setdefault(one, network) is network)


@lru_cache(maxsize=8)
def defined_in(source: ModuleType, name: str) -> Any:
    """What a user's file calls `name`. A class or a function that takes no arguments is called, to build it."""
    if not hasattr(source, name):
        raise InputError(f"{source.__file__} defines no {name!r}; name its module or function, as in FILE.py:NAME")
    found = getattr(source, name)
    is_builder = inspect.isclass(found) or (inspect.isfunction(found) and not arguments_of(found))
    try:
        return found() if is_builder else found
    except TypeError as error:
        raise InputError(f"cannot build {name} ({error}); build it in {source.__file__}, and name that") from error


def _parts(given: Any, count: int) -> Mapping[Any, Any]:
    """A network's outputs by name or by position. A list with a vector for each image is one output."""
    if isinstance(given, list) and len(given) == count and all(np.ndim(row) == 1 for row in given):
        return {0: np.array(given)}
    if isinstance(given, tuple | list):
        return dict(zip(getattr(given, "_fields", range(len(given))), given, strict=True))
    return given if isinstance(given, Mapping) else {0: given}


def _receive(name: str, network: Any) -> None:
    _live[name] = _received[name] = network


def _torch_module(network: object) -> Any:
    return _torch().module_of(network) if "torch" in sys.modules else None


def _torch() -> ModuleType:
    return import_module("pifr.features.extractors.torch_module")
