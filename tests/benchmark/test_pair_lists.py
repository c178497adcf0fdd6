import json
import pickle

import numpy as np
import pytest
from PIL import Image

from benchmarks.peers import insightface as plain
from benchmarks.set_stand_ins import FIVE_POINTS, drawn_pairs, picture
from pifr import api
from pifr.images import decode
from pifr.io.pack_files import read_pack
from tests.imitations import write_imitation

SIDES, SAME = drawn_pairs(40, 48)
PAIRS = list(zip(SIDES[::2], SIDES[1::2], SAME.tolist(), strict=True))


def lfw_path(side, suffix=".jpg"):
    return f"P{side[0]}/P{side[0]}_{side[1] + 1:04}{suffix}"


def write_images(folder, suffix=".jpg"):
    for side in set(SIDES):
        (folder / lfw_path(side)).parent.mkdir(parents=True, exist_ok=True)
        (folder / lfw_path(side, suffix)).write_bytes(picture(*side, suffix=".png"))


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def lfw_lines():
    return [
        f"P{a[0]}\t{a[1] + 1}\t{b[1] + 1}" if same else f"P{a[0]}\t{a[1] + 1}\tP{b[0]}\t{b[1] + 1}"
        for a, b, same in PAIRS
    ]


def exported_pack(folder):
    (folder / "agedb_112x112").mkdir()
    for place, side in enumerate(SIDES):
        (folder / f"agedb_112x112/{place}.png").write_bytes(picture(*side, suffix=".png"))
    lines = (f"{int(same)} agedb_112x112/{2 * n}.png agedb_112x112/{2 * n + 1}.png" for n, same in enumerate(SAME))
    return write_lines(folder / "agedb_ann.txt", lines).stem


def paths_and_label(folder):
    write_images(folder / "aligned" / "crops")
    lines = (f"{lfw_path(a)} {lfw_path(b)} {1 if same else -1}" for a, b, same in PAIRS)
    return write_lines(folder / "cfp_fp_pair.txt", lines).stem


def rfw(folder):
    write_images(folder / "test/data/African")
    return write_lines(folder / "test/txts/African/African_pairs.txt", lfw_lines()).stem


def xqlfw(folder):
    write_images(folder / "xqlfw_aligned_112", ".png")
    for side in set(SIDES):  # LFW has the same names
        write_lines(folder / "lfw" / lfw_path(side), ["another image"])
    return write_lines(folder / "xqlfw_pairs.txt", lfw_lines()).stem


def sllfw(folder):
    write_images(folder / "lfw")
    return write_lines(folder / "pair_SLLFW.txt", map(lfw_path, SIDES)).stem


@pytest.fixture
def right(network, tmp_path_factory):
    """Whether the plain rule judges each of these pairs rightly, in a pack."""
    path = tmp_path_factory.mktemp("pack") / "pairs.bin"
    path.write_bytes(pickle.dumps(([picture(*side, suffix=".png") for side in SIDES], SAME)))
    summed = sum(network(images / 127.5 - 1) for images in plain.load_pack(path)[0])
    network.calls.clear()
    return np.concatenate(plain.fold_decisions(plain.pair_distances(summed), SAME))


@pytest.mark.parametrize("write", [exported_pack, paths_and_label, rfw, xqlfw, sllfw])
def test_each_layout_is_found_and_gives_the_figure_of_the_same_pack(tmp_path, write, network, right):
    name = write(tmp_path)
    cell = api.benchmark(tmp_path, network).summary.cells[0]
    assert (cell.column, cell.value) == (name, pytest.approx(100 * right.mean()))
    assert sum(network.calls) == 2 * 48


def test_images_that_could_be_in_two_folders_have_to_be_named(tmp_path, network, right):
    name = sllfw(tmp_path)
    write_images(tmp_path / "lfw-funneled")
    with pytest.raises(api.InputError, match=f"could be in .*lfw-funneled; say with --data {name}=FOLDER"):
        api.benchmark(tmp_path, network)
    assert api.benchmark(tmp_path, network, data={name: tmp_path / "lfw"}).summary.cells[0].correct == right.sum()


def test_a_missing_image_is_named_with_its_line_and_embeddings_need_none(tmp_path, network):
    exported_pack(tmp_path)
    (tmp_path / "agedb_112x112/7.png").unlink()
    given = [f"agedb_112x112/{place}.png" for place in range(80)], np.eye(12)[[subject for subject, _ in SIDES]]
    with pytest.raises(api.IncompleteError, match=r"agedb_ann\.txt, line 4: agedb_112x112/7\.png is not in") as raised:
        api.benchmark(tmp_path, {"network": network, "given": given})
    assert [cell.value for cell in raised.value.result.summary.cells] == [None, None, 100, 100]


def test_a_lists_own_columns_count_the_same_decisions(pifr, tmp_path, networks, right):
    write_images(tmp_path)
    ages = np.arange(40) % 7 * 5
    lines = (f"{lfw_path(a)},{lfw_path(b)},{same},{age}" for (a, b, same), age in zip(PAIRS, ages, strict=True))
    path, saved = write_lines(tmp_path / "mine.csv", ["first,second,same,Age gap", *lines]), tmp_path / "result.npz"
    grouping = ["--by", "age-gap", "--bins", "0,10,40", "--format", "json"]
    printed = json.loads(pifr("benchmark", path, "--model", f"{networks}:pooled", *grouping).stdout)
    assert [(cell["group"], cell["correct"], cell["total"]) for cell in printed["groups"]] == [
        ("0 to 10", right[ages < 10].sum(), (ages < 10).sum()),
        ("10 to 40", right[ages >= 10].sum(), (ages >= 10).sum()),
    ]
    refused = pifr("benchmark", path, "--model", "hog", "--by", "age-gap", "--bins", "0,10", code=2).stderr
    assert "outside the bins" in refused and "describing" not in refused
    pifr("benchmark", path, "--model", f"{networks}:pooled", "-o", saved)
    assert json.loads(pifr("inspect", saved, *grouping).stdout)["groups"] == printed["groups"]


def test_a_named_dataset_keeps_its_folds_and_its_pack_gives_the_same(pifr, measured, networks, tmp_path):
    dataset, data = write_imitation("cplfw", tmp_path / "cplfw"), f"cplfw={tmp_path / 'cplfw'}"
    model = "--model", f"{networks}:pooled"
    cell = measured("cplfw", "--data", data, *model)["pooled", "cplfw", "accuracy"]
    assert cell["total"] == len(dataset.pairs)
    assert measured(tmp_path / "cplfw", *model)["pooled", "cplfw", "accuracy"] == cell
    pifr("export", "pack", "cplfw", "--data", data, "-o", tmp_path / "cplfw.xz")
    packed = measured(tmp_path / "cplfw.xz", *model)["pooled", "cplfw", "accuracy"]
    assert (packed["value"], packed["spread"]) == (cell["value"], cell["spread"])
    assert "exists" in pifr("export", "pack", "cplfw", "--data", data, "-o", tmp_path / "cplfw.xz", code=2).stderr


def test_photographs_are_aligned_by_their_faces_and_give_their_yaw(network, tmp_path):
    class Marked(api.Detector):
        def detect(self, images, boxes):
            return [None if image[0, 0, 0] == 255 else np.add(FIVE_POINTS, (20, 30)) for image in images]

    write_images(tmp_path / "crops")
    for number, path in enumerate(sorted((tmp_path / "crops").rglob("*.jpg"))):
        photograph = Image.new("RGB", (160, 170), "black" if number else "white")
        photograph.paste(Image.open(path), (20, 30))
        photograph.save(path, "PNG")
    path = write_lines(tmp_path / "pairs.txt", lfw_lines())
    result = api.benchmark(path, {"net": network}, detector=Marked, by="yaw-gap")
    missed = sum((0, 0) in pair[:2] for pair in PAIRS)
    assert result.summary.cells[0].missed == missed > 0
    assert [(cell.group, cell.total) for cell in result.summary.groups] == [
        ("0 to 15", 40 - missed),
        ("unknown", missed),
    ]
    api.export_pack(path, tmp_path / "pairs.bin", detector=Marked)
    images = read_pack(tmp_path / "pairs.bin")[0]
    for side, image in zip(SIDES, images, strict=True):
        gap = np.subtract(*(decode(own, "", colour=True) for own in (image, picture(*side, suffix=".png"))), dtype=int)
        assert side == (0, 0) or np.abs(gap).mean() < 1
    with pytest.raises(api.InputError, match="give --frame whole"):
        api.benchmark(path, api.network(network, frame="whole"), detector=Marked)


def test_a_dataset_without_pairs_is_sent_to_its_protocols(pifr, tmp_path):
    write_imitation("pointing04", tmp_path / "tree")
    ran = pifr("benchmark", "pointing04", "--data", f"pointing04={tmp_path / 'tree'}", "--model", "hog", code=2)
    assert "pifr reproduce" in ran.stderr
