import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from skimage.transform import estimate_transform

from benchmarks.peers import insightface as plain
from benchmarks.set_stand_ins import FIVE_POINTS, write_ijb
from pifr import api

FARS = (0.001, 0.01, 0.1)
TARS = [f"tar@{far}" for far in FARS]


def values(result):
    return [cell.value for cell in result.summary.cells if cell.column != "average"]


@pytest.mark.parametrize("name", ["IJBB", "IJBC"])
def test_both_tests_give_the_communitys_figures_from_embeddings_alone(tmp_path, name):
    ids, features = write_ijb(tmp_path / name)
    order = np.random.default_rng(0).permutation(len(ids))
    given = [f"/data/{name}/loose_crop/{ids[row]}" for row in order], features[order]
    result = api.benchmark(tmp_path, given, metrics=[*TARS, "rank-1", "rank-5", "open-set@0.02", "open-set@0.1"])
    ranks, tpirs = plain.ijb_search(tmp_path / name, features, (1, 5), (0.02, 0.1))
    assert values(result) == pytest.approx([*plain.ijb_tars(tmp_path / name, features, FARS), *ranks, *tpirs])
    assert len(set(values(result))) > 4 and result.summary.is_stand_in


def test_loose_crops_are_aligned_as_insightface_aligns_them(ijb, network):
    folder, _ = ijb
    points = pd.read_csv(folder / "meta/ijbc_name_5pts_score.txt", sep=" ", header=None, index_col=0)
    crops = []
    for name, own in zip(points.index, points.to_numpy()[:, :10].reshape(-1, 5, 2), strict=True):
        matrix = estimate_transform("similarity", own, FIVE_POINTS).params[:2]
        crops.append(cv2.warpAffine(cv2.imread(str(folder / "loose_crop" / name)), matrix, (112, 112))[..., ::-1])
    batch = np.float32(crops).transpose(0, 3, 1, 2) / 127.5 - 1
    vectors, rows = plain.ijb_templates(folder, network(batch) + network(batch[..., ::-1]))
    first, second, _ = np.loadtxt(folder / "meta/ijbc_template_pair_label.txt", int).T
    scores = api.benchmark(folder, {"net": network}, metrics=["eer"]).attempts("net")["score"]
    np.testing.assert_allclose(scores, (vectors[rows[first]] * vectors[rows[second]]).sum(axis=1), atol=1e-3)


def test_a_rate_that_the_pairs_cannot_show_is_not_measured(pifr, ijb):
    printed = pifr("benchmark", ijb[0], "--model", ijb[1]).stdout
    assert "cannot show a false accept rate of 0.0001" in printed and "n/a" in printed


@pytest.mark.parametrize(
    ("ending", "change", "cause"),
    [
        ("template_pair_label.txt", lambda text: text[:-4], "is truncated"),
        ("template_pair_label.txt", lambda text: text + "9999999 1 0\n", "templates that have no image: 9999999"),
        ("template_pair_label.txt", lambda text: text + "0 1 0\n", "templates that have no image: 0"),
        ("template_pair_label.txt", lambda text: text.replace(" 1\n", " 2\n"), "labels 1 and 0"),
        ("template_pair_label.txt", lambda text: "", "labels 1 and 0"),
        ("template_pair_label.txt", lambda text: "1 2 3 4\n" + text, "line 1: .* damaged"),
        ("template_pair_label.txt", lambda text: "\n1 2.5 0\n" + text, "line 2: .* damaged"),
        ("template_pair_label.txt", lambda text: f"{10**30} 2 0\n", "line 1: .* damaged"),
        ("name_5pts_score.txt", lambda text: text.partition("\n")[2], "same images in the same order"),
        ("face_tid_mid.txt", lambda text: text[:-8], "is truncated"),
    ],
)
def test_a_damaged_list_is_named(ijb, tmp_path, ending, change, cause):
    path = shutil.copytree(ijb[0] / "meta", tmp_path / "IJBC/meta") / f"ijbc_{ending}"
    path.write_text(change(path.read_text()))
    with pytest.raises(api.InputError, match=f"{ending}.*{cause}"):
        api.benchmark(tmp_path / "IJBC", ijb[1])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: text.replace(" ", "\t") + "\n\n",
    ],
)
def test_lists_that_an_editor_has_saved_give_the_same(ijb, tmp_path, saved):
    for path in shutil.copytree(ijb[0] / "meta", tmp_path / "IJBC/meta").iterdir():
        path.write_bytes(saved(path.read_text()).encode())
    figures = [values(api.benchmark(own, ijb[1], metrics=[*TARS, "rank-1"])) for own in (ijb[0], tmp_path / "IJBC")]
    assert figures[0] == figures[1]
