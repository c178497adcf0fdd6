"""The registry of protocols, and loading one with its parents and settings."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from pifr.errors import InputError, explain, likely_fix
from pifr.protocol.schema import KeyFault, Protocol, range_of, settings_in
from pifr.protocol.toml_files import Keys, key_error, read_toml

MAX_PARENTS = 16
MAX_SPELLED_BYTES = 2 << 20  # with each setting and range written out
_PATHS = [
    *(("data", "*", key) for key in ("source", "pairs", "split_file")),
    ("annotations", "*"),
    ("embeddings", "*"),
    ("embeddings", "*", "*"),
    ("experiments", "*", "only_subjects"),
    ("development", "*", "only_subjects"),
    ("features", "*", "parameters", "file"),
]
_CONTROL = re.compile(r"[\x00-\x1f]")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class _File(NamedTuple):
    path: Path
    document: dict[str, Any]


def protocol_names() -> list[str]:
    files = resources.files("pifr.protocols").iterdir()
    return sorted(
        file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml") and file.name[0] != "."
    )


def paper_tables() -> list[str]:
    return [name for name in protocol_names() if "-table" in name]


def load_protocol(name: str | Path, settings: Mapping[str, Any] | None = None) -> Protocol:
    """A built-in protocol or a TOML file. `settings` override its own; keys such as `pca.components` are for rows."""
    files = _with_parents(_find(str(name), Path()))
    paths, stem = [file.path for file in files], files[0].path.stem
    document = reduce(_merged, (file.document for file in reversed(files)))
    values = dict(document.get("settings", {}))
    given = {key: _like_default(key, value, values, stem) for key, value in settings_in(settings or {}).items()}
    values |= given
    facts = {"name": stem, "settings": values, "overrides": dict(settings or {}) | given}
    try:
        for table, keys in _paths(document):
            if (setting := _setting_named(table[keys[-1]])) and setting in values and setting not in given:
                home = next(file.path for file in files if setting in file.document.get("settings", {}))
                table[keys[-1]] = _anchored(values[setting], home, ("settings", setting))
        protocol = Protocol.model_validate({"title": stem} | _Spelling(values).out(document | {"settings": {}}) | facts)
        _refuse_other_outputs(protocol)
    except KeyFault as fault:
        raise key_error(paths, fault.keys, fault.cause) from None
    except ValidationError as error:
        raise _located(error, paths) from None
    return protocol


def paths_in(document: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """The table and key of each path that a protocol's document spells out."""
    places = [(table, keys[-1]) for table, keys in _paths(document)]
    return [(table, key) for table, key in places if table[key] and not _setting_named(table[key])]


def _paths(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    def under(
        table: Any, keys: tuple[str, ...], rest: tuple[str, ...]
    ) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
        for key in (list(table) if rest[0] == "*" else rest[:1]) if isinstance(table, dict) else ():
            if rest[1:]:
                yield from under(table.get(key), (*keys, key), rest[1:])
            elif isinstance(table.get(key), str):
                yield table, (*keys, key)

    return (place for pattern in _PATHS for place in under(document, (), pattern))


def _find(name: str, folder: Path) -> Path:
    if name in protocol_names():
        return Path(str(resources.files("pifr.protocols") / f"{name}.toml"))
    if not os.path.isfile(folder / name):  # noqa: PTH113  (which never raises)
        hint = likely_fix(name, protocol_names(), "`pifr protocols list` names the built-in ones")
        raise InputError(f"there is no protocol or file {name[:200]!r}; {hint}")
    return folder / name


def _with_parents(path: Path) -> list[_File]:
    """The file and its ancestors, nearest first, with their paths anchored."""
    files: list[_File] = []
    while True:
        document = read_toml(path)
        if not isinstance(document.get("settings", {}), dict):
            raise key_error([path], ["settings"], "it must be a table")
        for table, keys in _paths(document):
            if not _setting_named(table[keys[-1]]):
                table[keys[-1]] = _anchored(table[keys[-1]], path, keys)
        files.append(_File(path, document))
        if "extends" not in document:
            return files
        try:
            parent = _find(str(document.pop("extends")).replace("\\", "/"), path.parent)
            if any(parent.samefile(file.path) for file in files):
                raise InputError(f"{parent} extends itself")
            if len(files) > MAX_PARENTS:
                raise InputError(f"{files[0].path} is over the limit of {MAX_PARENTS} ancestors")
        except InputError as error:
            raise key_error([path], ["extends"], str(error)) from None
        path = parent


def _anchored(typed: Any, file: Path, keys: Keys) -> Any:
    """Paths count from the file that spells them, not from one that extends it."""
    if not typed or not isinstance(typed, str):
        return typed
    if _CONTROL.search(typed):
        cause = f"{typed[:200]!r} has a control character; write a Windows path with / or between single quotes"
        raise key_error([file], keys, cause)
    return str(file.parent / os.path.expanduser(typed.replace("\\", "/")))  # noqa: PTH111  (which never raises)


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


def _setting_named(value: Any) -> str | None:
    return value[1:] if isinstance(value, str) and value.startswith("$") and value[1:].isidentifier() else None


class _Spelling:
    """Puts settings in place, and keeps count of the size that they and the ranges will come to."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, self.size = settings, 0

    def out(self, value: Any, keys: Keys = (), in_setting: bool = False) -> Any:
        if not in_setting and (name := _setting_named(value)):
            if name not in self.settings:
                raise KeyFault(keys, f"there is no setting {name!r}")
            return self.out(self.settings[name], keys, in_setting=True)
        numbers = range_of(value)
        self.size += 2 + (len(value) if isinstance(value, str) else 0) + len(numbers) * (2 + len(str(numbers.stop)))
        if self.size > MAX_SPELLED_BYTES:
            limit = f"over the limit of {MAX_SPELLED_BYTES >> 20} MB"
            raise KeyFault(keys, f"with its settings and ranges written out, the protocol is {limit}")
        if isinstance(value, dict):
            self.size += sum(map(len, value))
            return {key: self.out(item, (*keys, key), in_setting) for key, item in value.items()}
        return [self.out(item, keys, in_setting) for item in value] if isinstance(value, list) else value


def _refuse_other_outputs(protocol: Protocol) -> None:
    """The split is the one file that a protocol can have written, and it must not be one that some program runs."""
    for name, source in protocol.data.items():
        if (file := source.split_file) and not file.lower().endswith(_TABLE_SUFFIXES) and not os.path.isfile(file):  # noqa: PTH113
            raise KeyFault(("data", name, "split_file"), f"a new file's name must end in {', '.join(_TABLE_SUFFIXES)}")


def _located(error: ValidationError, paths: list[Path]) -> InputError:
    """The first problem, at its line. A misspelt key comes before the one that is missing for it."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    if isinstance(fault := problem.get("ctx", {}).get("error"), KeyFault):
        return key_error(paths, fault.keys, fault.cause)
    details: Any = {key: value for key, value in problem.items() if key in ("type", "input", "ctx")}
    cause = explain(ValidationError.from_exception_data(error.title, [details]))
    others = f" ({error.error_count() - 1} more in this protocol)" * (error.error_count() > 1)
    return key_error(paths, problem["loc"], cause[:300] + others)
