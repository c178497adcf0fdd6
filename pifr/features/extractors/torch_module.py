"""Running a user's PyTorch module, and leaving it as it was. Imported only once the user has imported PyTorch."""

import hashlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import torch

from pifr.arrays import Array, Floats
from pifr.errors import UnavailableError


def module_of(network: object) -> torch.nn.Module | None:
    """The module itself, or the one whose method this is."""
    owner = getattr(network, "__self__", network)
    return owner if isinstance(owner, torch.nn.Module) else None


def weights_hash(module: torch.nn.Module) -> str:
    hashed = hashlib.sha256()
    for tensor in _tensors(module):
        hashed.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()


def as_array(tensor: torch.Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()


def chosen_device(module: torch.nn.Module, wanted: str | None) -> torch.device:
    """By default, where the module is."""
    if wanted is None:
        return next((tensor.device for tensor in _tensors(module)), torch.device("cpu"))
    device = torch.device(wanted)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UnavailableError(f"PyTorch cannot use the device {wanted}: it sees {torch.cuda.device_count()} GPUs")
    return device


@contextmanager
def keeping_threads() -> Iterator[None]:
    """Give PyTorch back its number of threads after a block with `inference` in it."""
    with ThreadPoolExecutor(1) as pool:  # asked in a new thread, since pifr has limited this one's OpenMP
        threads = pool.submit(torch.get_num_threads).result()
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, and one thread, since sums round differently for each number of threads."""
    if torch.get_num_threads() > 1:
        torch.set_num_threads(1)
    with torch.no_grad():
        yield


@contextmanager
def evaluating(module: torch.nn.Module, device: str | None = None) -> Iterator[None]:
    """Eval mode, on `device` if there is one. Each submodule gets its own mode back, and each tensor its own data."""
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]  # a frozen one has none
    moved = [(tensor, tensor.data) for tensor in _tensors(module)] if device else []
    try:
        _set_mode(module, False)
        for tensor, data in moved:
            tensor.data = data.to(device)
        yield
    finally:
        for tensor, data in moved:
            tensor.data = data
        _set_mode(module, bool(modes) and modes[0][1])
        for part, training in modes:
            part.training = training


@contextmanager
def evaluating_all() -> Iterator[None]:
    """Eval mode for whichever modules this thread calls, as from inside a function that pifr cannot look into."""
    thread, switched = threading.get_ident(), set()

    def switch(module: torch.nn.Module, _inputs: object) -> None:
        if threading.get_ident() == thread and module not in switched:
            switched.update(module.modules())
            undo.enter_context(evaluating(module))

    with ExitStack() as undo, torch.nn.modules.module.register_module_forward_pre_hook(switch):
        yield


def as_input(batch: Floats, module: torch.nn.Module, device: torch.device) -> torch.Tensor:
    dtype = next((tensor.dtype for tensor in module.parameters() if tensor.is_floating_point()), torch.float32)
    return torch.from_numpy(batch).to(device, dtype)


def keeps_state(module: torch.nn.Module) -> bool:
    """Whether a module that has run may be passing results through attributes, which two threads would mix up."""
    for part in module.modules():
        attributes = [value for name, value in vars(part).items() if name not in ("_parameters", "_buffers")]
        if part._forward_hooks or part._forward_pre_hooks or _holds_tensor(attributes):
            return True
    return False


def _holds_tensor(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_tensor, value.values() if isinstance(value, dict) else value))
    return torch.is_tensor(value)


def _set_mode(module: torch.nn.Module, training: bool) -> None:
    with suppress(NotImplementedError):  # an exported program has one mode only
        module.train(training)


def _tensors(module: torch.nn.Module) -> list[torch.Tensor]:
    return [*module.parameters(), *module.buffers()]
