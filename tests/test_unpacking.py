import io
import stat
import tarfile
import zipfile

import pytest

from pifr import unpacking
from pifr.errors import InputError
from pifr.unpacking import unpack


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path, files, kind=tarfile.REGTYPE):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(content), kind, ".."
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("write", [write_zip, write_tar])
class TestEitherFormat:
    def test_files_come_out(self, tmp_path, write):
        unpack(write(tmp_path / "archive", {"./a/b.txt": b"text"}), tmp_path / "out")
        assert (tmp_path / "out/a/b.txt").read_bytes() == b"text"

    @pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "C:x", "{tmp}/x"])
    def test_nothing_leaves_the_folder(self, tmp_path, write, name):
        with pytest.raises(InputError, match="leads out"):
            unpack(write(tmp_path / "archive", {name.format(tmp=tmp_path): b"text"}), tmp_path / "out")
        assert [path.name for path in tmp_path.iterdir()] == ["archive"]

    @pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 10), ("MAX_MEMBERS", 2)])
    def test_limits_count_all_files(self, tmp_path, write, monkeypatch, limit, value):
        monkeypatch.setattr(unpacking, limit, value)
        with pytest.raises(InputError, match="over the limit"):
            unpack(write(tmp_path / "archive", dict.fromkeys("abc", b"text")), tmp_path / "out")


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_only_plain_files(tmp_path, kind):
    with pytest.raises(InputError, match="is a link"):
        unpack(write_tar(tmp_path / "archive", {"a": b""}, kind), tmp_path / "out")


def test_a_link_in_a_zip_is_refused(tmp_path):
    link = zipfile.ZipInfo("a")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with pytest.raises(InputError, match="is a link"):
        unpack(write_zip(tmp_path / "archive", {link: b"..", "a/x": b"text"}), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["archive"]
