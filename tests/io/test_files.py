import errno
import os
import stat
import subprocess
import sys

import pytest

from pifr.io import artifacts, files
from pifr.runner import cache

DIES_WRITING = """
import os, sys, pathlib
from pifr.io.files import atomic_write
from pifr.io.files import scratch_folder
folder = pathlib.Path(sys.argv[1])
with atomic_write(folder / "lost"), scratch_folder(folder) as scratch:
    (scratch / "inside").touch()
    os._exit(0)
"""


def test_the_next_writer_removes_what_dead_processes_left_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-c", DIES_WRITING, tmp_path], check=True)
    assert list(map(files.is_partial, tmp_path.iterdir())) == [True, True]
    recent, old = (tmp_path / f".pifr-00000000-999999999-{digit * 32}.partial" for digit in "12")  # of another machine
    users = tmp_path / ".pifr-mine.partial"
    for path in (recent, old, users):
        path.touch()
        os.utime(path, None if path == recent else (0, 0))
    with files.atomic_write(tmp_path / "new") as stream:
        files.remove_abandoned(tmp_path)
        stream.write(b"kept")
    assert set(tmp_path.iterdir()) == {recent, users, tmp_path / "new"}


def test_clearing_the_cache_keeps_an_entry_that_is_being_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path))
    with artifacts.writing(cache.entry_path("fits", 1), "outcome"):
        cache.clear("fits")
    assert cache.entries("fits") == [cache.entry_path("fits", 1)]


def test_a_replaced_file_keeps_its_links_and_stays_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    with files.atomic_write(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600


def test_a_disk_that_is_found_full_at_the_end_keeps_the_earlier_file_and_names_it(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "out").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*/out'"), files.atomic_write(tmp_path / "out") as stream:
        stream.write(b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
