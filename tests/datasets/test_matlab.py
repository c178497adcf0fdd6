import struct

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from pifr.datasets.own.matlab import read_mat
from pifr.errors import InputError
from pifr.io.mat_files import load_variables

FEATURES = np.arange(30, dtype=np.uint8).reshape(10, 3)
LABELS = np.repeat([[1.0], [12.0]], 5, axis=0)


@pytest.fixture
def read(tmp_path):
    def read(**variables):
        savemat(tmp_path / "set.mat", variables)
        return read_mat(tmp_path / "set.mat")

    return read


@pytest.mark.parametrize(
    "variables",
    [
        {"fea": FEATURES, "gnd": LABELS},
        {"fea": FEATURES.T, "gnd": LABELS.T},
        {"fea": FEATURES, "gnd": LABELS.T.astype(np.uint8)},
        {"X": csc_matrix(FEATURES.astype(float)), "Y": LABELS},
    ],
)
def test_any_orientation_and_naming(read, variables):
    dataset, features = read(**variables)
    np.testing.assert_array_equal(features, FEATURES)
    assert dataset.samples["subject"].tolist() == ["1"] * 5 + ["12"] * 5
    assert dataset.samples["id"].is_monotonic_increasing and dataset.samples["id"].is_unique


def test_a_square_matrix_lies_as_its_labels_do(read):
    np.testing.assert_array_equal(read(fea=FEATURES[:3], gnd=LABELS[:3])[1], FEATURES[:3])
    np.testing.assert_array_equal(read(fea=FEATURES[:3].T, gnd=LABELS[:3].T)[1], FEATURES[:3])


def test_is_test_marks_the_probes(read):
    dataset, _ = read(fea=FEATURES, gnd=LABELS, isTest=[1, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    assert (
        dataset.samples["split"].tolist() == ["probe", "gallery", "train", "train", "probe", "gallery"] + ["probe"] * 4
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"fea": FEATURES}, "must have the variables"),
        ({"fea": FEATURES, "gnd": LABELS[:4]}, r"shape \(10, 3\), but there are 4 labels"),
        ({"fea": FEATURES, "gnd": FEATURES}, "one row or column"),
        ({"fea": np.where(FEATURES == 4, np.nan, 1), "gnd": LABELS}, "sample 2 of 'fea'"),
        ({"fea": FEATURES * 1j, "gnd": LABELS}, "real numbers"),
        ({"fea": FEATURES, "gnd": np.array(["a"] * 10, dtype=object)}, "is a cell array"),
        ({"fea": FEATURES, "gnd": LABELS, "isTest": [2] * 10}, "must be 0 or 1"),
    ],
)
def test_refusals(read, variables, message):
    with pytest.raises(InputError, match=message):
        read(**variables)


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
@pytest.mark.parametrize("dense", [np.asarray, csc_matrix])
def test_checking_a_file_changes_no_value(tmp_path, options, dense):
    values = np.random.default_rng(0).normal(size=(90, 70))
    savemat(tmp_path / "a.mat", {"note": "text", "wanted": dense(values), "z": 1j}, **options)
    found = load_variables(tmp_path / "a.mat", ["wanted", "absent"], values.size)
    assert list(found) == ["wanted"] and np.array_equal(found["wanted"], values)
    with pytest.raises(InputError, match="over the limit of 6,299 values"):
        load_variables(tmp_path / "a.mat", ["wanted"], values.size - 1)


def test_a_file_cut_anywhere_is_refused(read, tmp_path):
    read(fea=FEATURES, gnd=LABELS)
    whole = (tmp_path / "set.mat").read_bytes()
    for length in range(0, len(whole), 13):
        (tmp_path / "cut.mat").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.mat"):
            read_mat(tmp_path / "cut.mat")


def test_a_matlab_string_beside_the_features_does_no_harm(read, tmp_path):
    def element(kind, *parts):
        data = b"".join(parts)
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    read(fea=FEATURES, gnd=LABELS)
    names = (element(1, name) for name in (b"note", b"MCOS", b"string"))
    with (tmp_path / "set.mat").open("ab") as file:
        file.write(element(14, element(6, struct.pack("<II", 17, 0)), *names, element(14)))
    np.testing.assert_array_equal(read_mat(tmp_path / "set.mat")[1], FEATURES)
