import pickle

import numpy as np
import pytest

from benchmarks.peers import insightface as plain
from pifr import api

SAME = np.arange(60) % 2 == 0


def embeddings(seed, noise=0.8):
    random = np.random.default_rng(seed)
    values = random.normal(size=(120, 8))
    values[1::2][SAME] = values[0::2][SAME] + random.normal(0, noise, (30, 8))
    return values


def expected(values):
    return pytest.approx(100 * np.mean(plain.fold_accuracies(plain.pair_distances(values), SAME)))


@pytest.fixture
def packs(tmp_path):
    """Their images are no images, as none is needed."""
    for name in ("a", "b"):
        (tmp_path / f"{name}.bin").write_bytes(pickle.dumps(([b"none"] * 120, SAME.tolist())))
    return tmp_path


@pytest.mark.parametrize("spelled", [int, str, "a/{}".format, "val\\a\\{}.jpg".format])
def test_rows_are_joined_by_id_in_any_order(measured, packs, spelled):
    order, values = np.random.default_rng(0).permutation(120), embeddings(0)
    np.savez(packs / "epoch=3.npz", ids=[spelled(place) for place in order], features=values[order])
    cells = measured(packs / "a.bin", "--model", packs / "epoch=3.npz")
    assert cells["epoch=3", "a", "accuracy"]["value"] == expected(values)


def test_two_sets_never_share_rows(pifr, measured, packs):
    values = {"a": embeddings(0), "b": embeddings(1, noise=2)}
    for name, own in values.items():
        np.savez(packs / f"{name}.npz", ids=range(120), features=own)
    ids = [f"{name}/{place}" for name in values for place in range(120)]
    np.savez(packs / "both.npz", ids=ids, features=np.concatenate(list(values.values())))
    assert "fit both a and b" in pifr("benchmark", packs, "--model", packs / "a.npz", code=2).stderr
    models = [packs / "both.npz", f"each:a={packs / 'a.npz'}", f"each:b={packs / 'b.npz'}"]
    cells = measured(packs, *(word for model in models for word in ("--model", model)))
    for name, own in values.items():
        assert cells["both", name, "accuracy"]["value"] == cells["each", name, "accuracy"]["value"] == expected(own)


def test_another_sets_rows_are_not_taken(packs):
    with pytest.raises(api.IncompleteError, match=r"no row for 0, 1, 2 and 117 more of b"):
        api.benchmark(packs, ([f"a/{place}" for place in range(120)], embeddings(0)))


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_pair_with_a_missed_face_is_wrong_whether_matched_or_not(packs, blank):
    values = embeddings(0, noise=0)
    values[3::4] = -values[2::4]
    values[[0, 2]] = blank
    cell = api.benchmark(packs / "a.bin", (range(120), values)).summary.cells[0]
    assert (cell.correct, cell.total, cell.missed) == (58, 60, 2)


def test_nan_among_numbers_is_refused(packs):
    values = embeddings(0)
    values[7, 3] = np.nan
    with pytest.raises(api.InputError, match="features of 7 hold NaN"):
        api.benchmark(packs / "a.bin", (range(120), values))
