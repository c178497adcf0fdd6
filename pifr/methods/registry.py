"""Every step that a protocol or `pifr train` can name: built in, installed as an entry point, or in a user's file."""

import hashlib
import importlib.machinery
import importlib.util
import inspect
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pifr.errors import InputError
from pifr.parameters import construct
from pifr.registry import look_up

Spec: TypeAlias = Mapping[str, Any]  # a step's name under "step", beside its parameters

ENTRY_POINT_GROUP = "pifr.methods"

METHODS = {
    "block-pca": "pifr.methods.block_pca:BlockPca",
    "cfdl": "pifr.methods.cfdl:Cfdl",
    "clsda": "pifr.methods.clsda:Clsda",
    "cosine": "pifr.methods.scorers:Cosine",
    "csml": "pifr.methods.csml:Csml",
    "dictionary-path": "pifr.methods.dictionary_path:DictionaryPath",
    "dpfd": "pifr.methods.dpfd:Dpfd",
    "elastic-model": "pifr.methods.elastic_model:ElasticModel",
    "euclidean": "pifr.methods.scorers:Euclidean",
    "gfk": "pifr.methods.gfk:Gfk",
    "gma": "pifr.methods.gma:Gma",
    "ksvd": "pifr.methods.ksvd:Ksvd",
    "lda": "pifr.methods.lda:Lda",
    "light-field": "pifr.methods.light_field:LightField",
    "lsml": "pifr.methods.lsml:Lsml",
    "mds": "pifr.methods.mds:Mds",
    "multi-one-shot": "pifr.methods.multi_one_shot:MultiOneShot",
    "mvda": "pifr.methods.mvda:Mvda",
    "pair-svm": "pifr.methods.pair_svm:PairSvm",
    "pca": "pifr.methods.pca:Pca",
    "pfd": "pifr.methods.dpfd:Pfd",
    "plda": "pifr.methods.plda:Plda",
    "pose-adapter": "pifr.methods.pose_adapter:PoseAdapter",
    "pose-centring": "pifr.methods.pose_centring:PoseCentring",
    "pose-classifier": "pifr.methods.pose_estimation:PoseClassifier",
    "recommended": "pifr.methods.recommended:Recommended",
    "rfsme": "pifr.methods.rfsme.method:Rfsme",
    "scdl": "pifr.methods.scdl:Scdl",
    "sgf": "pifr.methods.sgf:Sgf",
    "yaw-bins": "pifr.methods.pose_estimation:YawBins",
}

# What a paper's method runs with when it is named alone. "when" drops a step where the data lack what it names.
USUAL_CHAINS: dict[str, list[Spec]] = {
    "recommended": [{"step": "block-pca"}, {"step": "recommended"}],
    "rfsme": [
        {"step": "pose-classifier", "when": "poses"},
        {"step": "pose-centring", "when": "poses"},
        {"step": "rfsme"},
        {"step": "pair-svm", "when": "pairs"},
    ],
}


class _Plugin(NamedTuple):
    files: tuple[Path, ...]  # its own, then those beside it that it imports
    source_hash: str


_registered: dict[str, type] = {}
_plugins: dict[str, _Plugin] = {}  # by module
_plugin_folders: set[str] = set()
_sibling_modules: list[str] = []
_STEP_METHODS = ("fit", "transform", "predict_poses", "compare", "compare_pairs")


def method_names() -> list[str]:
    return sorted({*METHODS, *_registered, *entry_points(group=ENTRY_POINT_GROUP).names})


def method_class(name: str) -> type:
    if name in _registered:
        return _registered[name]
    if name in METHODS:
        return look_up(METHODS, name, "method")
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return entry.load()
    raise InputError(
        f"there is no method {name!r}; name its file with --plugin, or choose from {', '.join(method_names())}"
    )


def build_step(spec: Spec) -> Any:
    parameters = {key: value for key, value in spec.items() if key not in ("step", "when")}
    return construct(method_class(spec["step"]), parameters, spec["step"])


def register(cls: type) -> str:
    """Make a user's class available under its own name, and return that name."""
    if cls.__name__ in METHODS:
        raise InputError(f"{cls.__name__} is the name of a built-in method; rename the class")
    _registered.pop(cls.__name__, None)  # so that the latest comes last
    _registered[cls.__name__] = cls
    return cls.__name__


def registrations() -> list[Callable[[], object]]:
    """Picklable calls that make the user's classes available in another process, to be made in this order."""
    origins = dict.fromkeys(_plugins.get(cls.__module__, cls) for cls in _registered.values())
    return [
        partial(register, origin) if isinstance(origin, type) else partial(_load_same, origin) for origin in origins
    ]


def load_plugin(path: Path) -> list[str]:
    """Run a user's Python file, and register the steps that it defines."""
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plugin {path} is not a Python file")
    source, file = path.read_bytes(), path.resolve()
    name = f"pifr_plugin_{hashlib.sha256(source).hexdigest()[:16]}"
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    module.__file__ = str(file)
    sys.modules[name] = module
    with _importing_from(file.parent) as siblings:
        # Compiled here, as Python's bytecode cache misses an edit that keeps a file's size and second.
        exec(compile(source, module.__file__, "exec"), vars(module))
    _plugins[name] = _Plugin((file, *siblings), _hash_files([file, *siblings]))
    classes = [
        cls
        for _, cls in inspect.getmembers(module, inspect.isclass)
        if cls.__module__ == name and any(hasattr(cls, method) for method in _STEP_METHODS)
    ]
    if not classes:
        raise InputError(f"the plugin {path} defines no class with {', '.join(_STEP_METHODS)}")
    return [register(cls) for cls in classes]


def source_hash(name: str) -> str | None:
    """Identifies the code of a method that is not built in; None where it has no file, as in a notebook."""
    cls = method_class(name)
    if cls.__module__ in _plugins:
        return _plugins[cls.__module__].source_hash
    file = getattr(sys.modules.get(cls.__module__.partition(".")[0]), "__file__", None)
    if file is None or not Path(file).is_file():
        return None
    return _hash_files(sorted(Path(file).parent.rglob("*.py")) if Path(file).stem == "__init__" else [Path(file)])


def _load_same(plugin: _Plugin) -> list[str]:
    if not all(map(Path.is_file, plugin.files)) or _hash_files(plugin.files) != plugin.source_hash:
        raise InputError(f"the plugin {plugin.files[0]} is absent or not the same on {platform.node()}")
    return load_plugin(plugin.files[0])


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Let a plugin import the files beside it, afresh, since a notebook or a worker outlives an edit to them.

    After the block, the list holds the files under `folder` that it imported.
    """
    while _sibling_modules:
        sys.modules.pop(_sibling_modules.pop(), None)
    # Behind the installed packages, but before the folders of earlier plugins, which may have files of the same names.
    earlier = [place for place, entry in enumerate(sys.path) if entry in _plugin_folders]
    if str(folder) not in sys.path[: min(earlier, default=len(sys.path)) + 1]:
        sys.path.insert(min(earlier, default=len(sys.path)), str(folder))
        _plugin_folders.add(str(folder))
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
