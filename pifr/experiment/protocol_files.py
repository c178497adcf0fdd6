"""The registry of protocols, and loading one with its parents and settings."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pifr.errors import InputError, explain
from pifr.experiment.protocol import Protocol

MAX_PARENTS = 16
MAX_FILE_BYTES = 1 << 20
_PATH_KEYS = ("source", "pairs", "split_file")
_TABLES_OF_PATHS = ("annotations", "embeddings")


def protocol_names() -> list[str]:
    files = resources.files("pifr.protocols").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def paper_tables() -> list[str]:
    return [name for name in protocol_names() if "-table" in name]


def load_protocol(name: str | Path, settings: Mapping[str, Any] | None = None) -> Protocol:
    """A built-in protocol or a TOML file. `settings` override its own; keys such as `pca.components` are for rows."""
    path = _find(str(name), Path())
    document = _read_with_parents(path, [])
    values = dict(document.get("settings", {}))
    for key, value in (settings or {}).items():
        if "." not in key:
            values[key] = _like_default(key, value, values, path.stem)
    overrides = {key: values.get(key, value) for key, value in (settings or {}).items()}
    document = _substituted(document | {"settings": {}}, values, path, "")
    try:
        return Protocol(
            **{"title": path.stem} | document | {"name": path.stem, "settings": values, "overrides": overrides}
        )
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def paths_in(document: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """The table and key of each path that a protocol's document spells out."""
    sources = [source for source in document.get("data", {}).values() if isinstance(source, dict)]
    places = [(source, key) for source in sources for key in _PATH_KEYS]
    places += [(document[name], key) for name in _TABLES_OF_PATHS for key in document.get(name, {})]
    return [(table, key) for table, key in places if isinstance(table.get(key), str) and not table[key].startswith("$")]


def _find(name: str, folder: Path) -> Path:
    if name in protocol_names():
        return Path(str(resources.files("pifr.protocols") / f"{name}.toml"))
    if not (folder / name).is_file():
        raise InputError(f"there is no protocol or file {name!r}; the built-in ones are {', '.join(protocol_names())}")
    return folder / name


def _read_with_parents(path: Path, children: list[Path]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path}: extends: it extends itself")
    if len(children) > MAX_PARENTS:
        raise InputError(f"{path}: extends: a protocol may have at most {MAX_PARENTS} parents")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, which is too large for a protocol")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    for key in ("settings", "data", *_TABLES_OF_PATHS):
        if not isinstance(document.get(key, {}), dict):
            raise InputError(f"{path}: {key}: it must be a table")
    _anchor_paths(document, path.parent)
    if "extends" not in document:
        return document
    try:
        parent = _find(str(document.pop("extends")), path.parent)
    except InputError as error:
        raise InputError(f"{path}: extends: {error}") from None
    return _merged(_read_with_parents(parent, [*children, path.resolve()]), document)


def _anchor_paths(document: dict[str, Any], folder: Path) -> None:
    """Paths count from the file that spells them, not from one that extends it."""
    for table, key in paths_in(document):
        table[key] = str(folder / table[key].replace("\\", "/"))


def _merged(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key and other values replace; `false` in place of a table removes it."""
    merged = dict(parent)
    for key, value in child.items():
        if isinstance(parent.get(key), dict) and value is False:
            del merged[key]
        elif isinstance(parent.get(key), dict) and isinstance(value, dict):
            merged[key] = _merged(parent[key], value)
        else:
            merged[key] = value
    return merged


def _like_default(key: str, value: Any, defaults: Mapping[str, Any], protocol: str) -> Any:
    """Read a typed value as its default's type, so that light `07` stays text and `100` becomes a number."""
    if key not in defaults:
        raise InputError(f"{protocol} has no setting {key!r}; it has {', '.join(defaults) or 'none'}")
    default = defaults[key]
    if isinstance(default, list):
        return [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    try:
        return str(value) if isinstance(default, str) else TypeAdapter(type(default)).validate_python(value)
    except ValidationError as error:
        raise InputError(f"setting {key}: {explain(error)}") from None


def _substituted(value: Any, settings: Mapping[str, Any], path: Path, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _substituted(item, settings, path, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_substituted(item, settings, path, key) for item in value]
    if isinstance(value, str) and value.startswith("$") and value[1:].isidentifier():
        if value[1:] not in settings:
            raise InputError(f"{path}: {key[1:]}: there is no setting {value[1:]!r}")
        return settings[value[1:]]
    return value
