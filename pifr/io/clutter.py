"""Files and folders that are no part of anyone's data."""

from pathlib import Path

_LITTER = frozenset(
    {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "system volume information"}
)


def is_litter(name: str) -> bool:
    """Whether an operating system made this file or folder unasked, so that nothing is lost with it."""
    return name.startswith("._") or name.lower() in _LITTER


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or litter."""
    return name[0] == "." or name.lower() in _LITTER


def leads_to_clutter(path: str) -> bool:
    """For a path in a user's list, which may well lead through a hidden folder such as `.cache`."""
    *folders, name = path.replace("\\", "/").lower().split("/")
    return (bool(name.strip(".")) and is_clutter(name)) or not _LITTER.isdisjoint(folders)


def holds_data(folder: Path) -> bool:
    return folder.is_dir() and not all(is_clutter(entry.name) for entry in folder.iterdir())
