from pathlib import Path

import pytest

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.datasets.synthetic.stand_in import new_stand_in, write_file
from pifr.errors import InputError


def write(folder, *names):
    with new_stand_in(folder) as draft:
        for name in names:
            write_file(draft / name, b"drawn")


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_earlier_stand_in_is_replaced_whole(tmp_path):
    write(tmp_path / "a" / "tree", "old/1.png", "both.png")
    write(tmp_path / "a" / "tree", "new/2.png", "both.png")
    assert {path.name for path in (tmp_path / "a" / "tree").iterdir()} == {"new", "both.png", STAND_IN_MARKER}


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("name", ["result.npz", "old/real.png", ".git/HEAD", "old/1.png", f"old/{STAND_IN_MARKER}"])
def test_a_file_that_the_user_added_or_changed_is_never_lost(tmp_path, earlier, name):
    if earlier:
        write(tmp_path, "old/1.png")
    write_file(tmp_path / name, b"the user's")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write(tmp_path, "new.png")
    assert contents(tmp_path) == before


def test_a_file_saved_during_the_writing_is_kept(tmp_path):
    with pytest.raises(InputError, match=r"late\.txt"), new_stand_in(tmp_path):
        (tmp_path / "late.txt").write_bytes(b"mine")
    assert contents(tmp_path) == {"late.txt": b"mine"}


def test_a_link_counts_as_the_users(tmp_path):
    write(tmp_path / "tree", "1.png")
    (tmp_path / "tree" / "linked").symlink_to(tmp_path)
    with pytest.raises(InputError, match="linked"):
        write(tmp_path / "tree")


def test_an_interrupted_write_leaves_the_earlier_stand_in(tmp_path):
    write(tmp_path, "old.png")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), new_stand_in(tmp_path) as draft:
        write_file(draft / "new.png", b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


def test_the_working_directory_can_be_filled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path(), "1.png")
    assert Path("1.png").is_file()


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"mine")
    with pytest.raises(InputError, match="cannot write"):
        write(tmp_path / "file")
    assert contents(tmp_path) == {"file": b"mine"}
