import json
import mmap
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pifr.errors import InputError
from pifr.io import artifacts, npz


def write(path, kind="features", **arrays):
    with artifacts.writing(path, kind) as writer:
        for name, array in arrays.items():
            writer.add(name, array)
    return path


@pytest.mark.filterwarnings("error")
def test_numpy_opens_an_artifact_without_pickle_and_tables_keep_their_text(tmp_path):
    table = pd.DataFrame({"subject": ["007", "7", "NA", "Zoë"], "名前": ["", "a", "b", "c"], "same": [True, False] * 2})
    with artifacts.writing(tmp_path / "a.npz", "features") as writer:
        writer.add_table("samples", table)
    with np.load(tmp_path / "a.npz") as plain:
        assert json.loads(str(plain["metadata"]))["format_version"] == artifacts.FORMAT_VERSION
        assert plain["samples"]["subject"].tolist() == table["subject"].tolist()
    assert artifacts.read(tmp_path / "a.npz").table("samples").to_dict("list") == table.to_dict("list")


def test_a_large_array_is_written_in_blocks_and_mapped_aligned(tmp_path):
    blocks = (np.full((1000, 1000), number) for number in range(9))
    with artifacts.writing(tmp_path / "a.npz", "features") as writer:
        writer.add("odd", np.arange(3, dtype=np.uint8))
        writer.add_rows("features", (9000, 1000), np.float32, blocks)
    mapped = artifacts.read(tmp_path / "a.npz")["features"]
    assert isinstance(mapped.base, mmap.mmap)
    assert mapped.ctypes.data % 64 == 0
    assert mapped[::1000, -1].tolist() == list(range(9))


def test_a_failed_write_leaves_the_earlier_file_and_no_other(tmp_path):
    before = write(tmp_path / "a.npz", x=np.ones(3)).read_bytes()
    with pytest.raises(KeyboardInterrupt), artifacts.writing(tmp_path / "a.npz", "features") as writer:
        writer.add("x", np.zeros(3))
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_wrong_artifacts_are_refused_with_the_cause(tmp_path, monkeypatch):
    np.savez(tmp_path / "pickled.npz", x=np.array([{}]))
    np.savez(tmp_path / "plain.npz", x=np.ones(2))
    np.savez_compressed(tmp_path / "bomb.npz", x=np.zeros(10_000))
    write(tmp_path / "model.npz", "model")
    with monkeypatch.context() as patch:
        patch.setattr(artifacts, "FORMAT_VERSION", 99)
        write(tmp_path / "newer.npz")
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 1000)
    causes = {
        "pickled": "pickled",
        "plain": "not a pifr",
        "bomb": "unpacks",
        "model": "a model file",
        "newer": "upgrade",
        "absent": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.npz.*{cause}"):
            artifacts.read(tmp_path / f"{name}.npz", "features")


def test_a_header_that_promises_more_than_the_file_holds_allocates_nothing(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    with pytest.raises(InputError, match="damaged"):
        npz.Arrays(tmp_path / "a.npz")


@given(st.floats(0, 0.999), st.integers(1, 255), st.booleans())
def test_damage_anywhere_is_refused_or_harmless(tmp_path_factory, place, flip, truncate):
    path = write(tmp_path_factory.getbasetemp() / "damaged.npz", x=np.arange(20))
    content = bytearray(path.read_bytes())
    content[int(place * len(content))] ^= flip
    path.write_bytes(content[: int(place * len(content))] if truncate else content)
    try:
        values = artifacts.read(path, "features")["x"]
    except InputError:
        return
    assert values.tolist() == list(range(20))


def rewritten(path, name, change):
    """The file with one member changed and its checksum made right again, so that the change reaches the parsers."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == f"{name}.npy" else content)
    return path


PIECES = st.sampled_from([b"(", b"[", b"'", b"-", b"9" * 12, b"0", b"O", b"V", b"U", b">", b",", b"\xff", b"\0", b""])


@settings(max_examples=150)
@given(st.sampled_from(["numbers", "table", "metadata"]), st.integers(0, 260), PIECES | st.binary(max_size=4))
def test_a_changed_member_with_a_right_checksum_is_read_or_refused(tmp_path_factory, name, place, piece):
    table = np.array([("a", 1.5)], [("id", "U1"), ("score", "f4")])
    path = write(tmp_path_factory.getbasetemp() / "changed.npz", numbers=np.arange(20), table=table)
    rewritten(path, name, lambda content: content[:place] + piece + content[place + max(len(piece), 1) :])
    with suppress(InputError):
        artifact = artifacts.read(path)
        assert len(artifact.array("numbers", "integers", (20,)).tolist()) == 20
        assert artifact.table("table").groupby("id").max().shape == (1, 1)


def test_a_table_of_hundreds_of_columns_is_read(tmp_path):
    table = pd.DataFrame({f"attribute {number}": ["x"] for number in range(800)})
    with artifacts.writing(tmp_path / "a.npz", "features") as writer:
        writer.add_table("samples", table)
    assert artifacts.read(tmp_path / "a.npz").table("samples").shape == table.shape
