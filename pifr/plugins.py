"""Finding methods, extractors and detectors by name: built in, installed as an entry point, or in a user's file."""

import hashlib
import importlib.machinery
import importlib.util
import inspect
import platform
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple

from pifr.errors import InputError, likely_fix

# A class in a user's file is of the first kind whose functions it has any of.
_INTERFACES = {
    "extractor": ("describe", "describe_all"),
    "detector": ("detect",),
    "method": ("fit", "transform", "predict_poses", "compare", "compare_pairs"),
}


class _File(NamedTuple):
    paths: tuple[Path, ...]  # its own, then those beside it that it imports
    source_hash: str


_registered: dict[str, dict[str, Any]] = defaultdict(dict)  # by kind, then by name
_files: dict[str, _File] = {}  # by module
_folders: set[str] = set()
_sibling_modules: list[str] = []
_already_run: ContextVar[dict[Path, ModuleType] | None] = ContextVar("already_run", default=None)


@dataclass(frozen=True)
class Registry:
    """The things of one `kind`. `builtin` gives each of pifr's own as `module:attribute`, imported when asked for.

    Installed packages add theirs through the entry points `pifr.methods`, `pifr.extractors` and `pifr.detectors`.
    """

    kind: str
    builtin: Mapping[str, str]

    def names(self) -> list[str]:
        return sorted({*self.builtin, *_registered[self.kind], *entry_points(group=f"pifr.{self.kind}s").names})

    def __contains__(self, name: str) -> bool:
        return name in self.builtin or name in self.names()

    def find(self, name: str) -> Any:
        if name in self.builtin:
            return resolve_name(self.builtin[name])
        if name in _registered[self.kind]:
            return _registered[self.kind][name]
        for entry in entry_points(group=f"pifr.{self.kind}s", name=name):
            return entry.load()
        hint = likely_fix(name, self.names(), "`pifr methods` lists them" * (self.kind == "method"))
        raise InputError(f"there is no {self.kind} {name!r} (for one of your own, name its file with --plugin); {hint}")

    def register(self, thing: Any, name: str | None = None) -> str:
        """Make a user's class or object available, by default under its class's name, and return the name."""
        name = name or (thing if isinstance(thing, type) else type(thing)).__name__
        self._refuse_builtin(name)
        _register(self.kind, name, thing)
        return name

    def resolve(self, typed: str) -> str:
        """The name that a user means. `FILE.py:Class` runs that file, and `FILE.py` will do if it defines one."""
        if (reference := file_reference(typed)) is None:
            return typed
        return self.named_in(reference, load_plugin(reference[0]))

    def named_in(self, reference: tuple[Path, str], by_kind: Mapping[str, list[str]]) -> str:
        """The one that a `file_reference` means, among those that its file has defined."""
        (path, wanted), defined = reference, by_kind[self.kind]
        if not defined:
            raise InputError(f"the plugin {path} defines no class with {', '.join(_INTERFACES[self.kind])}")
        if wanted not in defined and (wanted or len(defined) > 1):
            raise InputError(f"{path} defines {', '.join(defined)}; name one, as in {path}:{defined[0]}")
        self._refuse_builtin(wanted or defined[0])
        return wanted or defined[0]

    def source_hash(self, name: str) -> str | None:
        """Identifies the files of one that is not built in, for a model's record; None where it has none."""
        module = self.find(name).__module__
        if module in _files:
            return _files[module].source_hash
        file = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None)
        if file is None or not Path(file).is_file():
            return None
        return _hash_files(sorted(Path(file).parent.rglob("*.py")) if Path(file).stem == "__init__" else [Path(file)])

    def _refuse_builtin(self, name: str) -> None:
        if name in self.builtin:
            raise InputError(f"{name} is the name of a built-in {self.kind}; rename yours")


def file_reference(typed: str) -> tuple[Path, str] | None:
    """The file and the name in `FILE.py:name` or `FILE.py`, or None for any other text."""
    file, colon, name = typed.rpartition(".py:")
    return (Path(f"{file}.py"), name) if colon else (Path(typed), "") if typed.endswith(".py") else None


def load_plugin(path: Path) -> dict[str, list[str]]:
    """Run a user's Python file, and register the classes that it defines. Returns their names by kind."""
    module = run_file(path)
    defined: dict[str, list[str]] = {kind: [] for kind in _INTERFACES}
    for name, cls in inspect.getmembers(module, inspect.isclass):
        kind = next((kind for kind in _INTERFACES if is_of_kind(cls, kind)), None)
        if kind and cls.__module__ == module.__name__ and name == cls.__name__:
            _register(kind, name, cls)
            defined[kind].append(name)
    return defined


def is_of_kind(thing: object, kind: str) -> bool:
    return any(hasattr(thing, function) for function in _INTERFACES[kind])


@contextmanager
def each_file_once() -> Iterator[None]:
    """Within the block, a file that is named again is not run again. It may take long to load a network."""
    token = _already_run.set({})
    try:
        yield
    finally:
        _already_run.reset(token)


def run_file(path: Path) -> ModuleType:
    """Run a user's Python file as it is now, and return it as a module."""
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plugin {path} is not a Python file")
    source, file = path.read_bytes(), path.resolve()
    if file in (already := _already_run.get() or {}):
        return already[file]
    name = f"pifr_plugin_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    module.__file__ = str(file)
    sys.modules[name] = module
    with _importing_from(file.parent) as siblings:
        # Compiled here, as Python's bytecode cache misses an edit that keeps a file's size and second.
        exec(compile(source, module.__file__, "exec"), vars(module))
    _files.pop(name, None)  # so that the latest comes last
    _files[name] = _File((file, *siblings), _hash_files([file, *siblings]))
    if (already_run := _already_run.get()) is not None:
        already_run[file] = module
    return module


def module_of(path: Path, or_named: str = "") -> ModuleType | None:
    """The latest run of a user's file, or else of one with this file name. Nothing is run."""
    modules = {file.paths[0]: sys.modules[name] for name, file in _files.items()}
    return modules.get(path.resolve()) or {one.name: module for one, module in modules.items()}.get(or_named)


def file_hash(module: ModuleType) -> str:
    """Identifies a user's file that was run, and those beside it that it imported."""
    return _files[module.__name__].source_hash


def running_again(module: ModuleType) -> Callable[[], object]:
    """A picklable call that runs the same user's file in another process."""
    return partial(_load_same, _files[module.__name__])


def plugin_files() -> list[Path]:
    """The users' files that this process has run."""
    return [path for file in _files.values() for path in file.paths]


def registrations() -> list[Callable[[], object]]:
    """Picklable calls that make the user's classes available in another process, to be made in this order."""
    things = [(kind, name, thing) for kind, named in _registered.items() for name, thing in named.items()]
    files = dict.fromkeys(_files[thing.__module__] for _, _, thing in things if thing.__module__ in _files)
    without_file = [partial(_register, *one) for one in things if one[2].__module__ not in _files]
    return [*(partial(_load_same, file) for file in files), *without_file]


def _register(kind: str, name: str, thing: Any) -> None:
    _registered[kind].pop(name, None)  # so that the latest comes last
    _registered[kind][name] = thing


def _load_same(file: _File) -> dict[str, list[str]]:
    if not all(map(Path.is_file, file.paths)) or _hash_files(file.paths) != file.source_hash:
        raise InputError(f"the plugin {file.paths[0]} is absent or not the same on {platform.node()}")
    return load_plugin(file.paths[0])


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Let a plugin import the files beside it, afresh, since a notebook or a worker outlives an edit to them.

    After the block, the list holds the files under `folder` that it imported.
    """
    while _sibling_modules:
        sys.modules.pop(_sibling_modules.pop(), None)
    # Behind the installed packages, but before the folders of earlier plugins, which may have files of the same names.
    earlier = [place for place, entry in enumerate(sys.path) if entry in _folders]
    if str(folder) not in sys.path[: min(earlier, default=len(sys.path)) + 1]:
        sys.path.insert(min(earlier, default=len(sys.path)), str(folder))
        _folders.add(str(folder))
    importlib.invalidate_caches()
    before, files = set(sys.modules), list[Path]()
    try:
        yield files
    finally:
        for name in sorted(set(sys.modules) - before):
            file, package = Path(getattr(sys.modules[name], "__file__", None) or ""), name.partition(".")[0]
            if file.is_relative_to(folder) and not file.is_relative_to(sys.prefix) and package != "pifr":
                files.append(file)
                if file.suffix == ".py" and file.relative_to(folder).parts[0].removesuffix(".py") == package:
                    _sibling_modules.append(name)


def _hash_files(paths: Sequence[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:32]
