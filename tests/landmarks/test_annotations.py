from unicodedata import normalize

import numpy as np
import pytest
from scipy.io import savemat

from pifr.errors import InputError
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.stage import FaceSources, find_landmarks

FIVE = np.array([(38.5, 52), (74, 51), (56, 72), (41, 92), (71, 92)])
IDS = ["Zoë/1.png", "bo/1.png", "bo/2.v2.png"]
POINTS = FIVE + np.arange(3)[:, None, None]
BOXES = np.array([[10, 20, 100, 120.0]] * 3)


def write_csv(path, names=IDS, points=POINTS, first=0, separator=","):
    header = ["Path", *(f"{axis}{first + point}" for point in range(5) for axis in "XY")]
    rows = [header, *([name, *map(str, np.ravel(own))] for name, own in zip(names, points, strict=False))]
    text = "\r\n".join(separator.join(row) for row in rows)
    path.write_text("My points\n\n" + (text.replace(".5", ",5") if separator == ";" else text), "utf-8-sig")
    return path


def write_list(path, head="", separator=" ", tail=""):
    rows = (separator.join([name, *map(str, own.ravel())]) + tail for name, own in zip(IDS, POINTS, strict=True))
    path.write_text(head + "\n".join(rows), "utf-8")


NAMED = [f"{name}_{axis}" for name in ("lefteye", "righteye", "nose", "leftmouth", "rightmouth") for axis in "xy"]


def write_pts(path, points, mark="."):
    lines = "".join(f"{x} {y}\r\n" for x, y in points + 1).replace(".", mark)
    path.write_text(f"version: 1\r\nn_points:  {len(points)}\r\n{{\r\n{lines}}}")


def folder_of(path, ending, write):
    for sample_id, points in zip(IDS, POINTS, strict=True):
        file = path / (sample_id.removesuffix(".png") + ending)
        file.parent.mkdir(parents=True, exist_ok=True)
        write(file, points)
    (path / "bo/._1.pts").write_bytes(b"\xff")


WRITERS = {
    "a.csv": write_csv,
    "excel.CSV": lambda path: write_csv(path, first=1, separator=";"),
    "windows.csv": lambda path: write_csv(path, ["C:\\set\\" + name.upper().replace("/", "\\") for name in IDS]),
    "mac.csv": lambda path: write_csv(path, [normalize("NFD", name) for name in IDS]),
    "sphereface.txt": lambda path: write_list(path, separator="\t"),
    "celeba.txt": lambda path: write_list(path, f"3\n{' '.join(NAMED)}\n", "  "),
    "celeba.csv": lambda path: write_list(path, f"image_id,{','.join(NAMED)}\n", ","),
    "ijb.txt": lambda path: write_list(path, tail=" 0.998"),
    "a.npz": lambda path: np.savez(path, ids=IDS[::-1], points=POINTS[::-1]),
    "cell.mat": lambda path: savemat(path, {"ids": np.array(IDS, object), "points": POINTS + 1}),
    "char.mat": lambda path: savemat(path, {"ids": IDS, "points": POINTS + 1}),
    "pts": lambda path: folder_of(path, ".pts", write_pts),
    "comma-pts": lambda path: folder_of(path, ".pts", lambda file, points: write_pts(file, points, ",")),
    "png-pts": lambda path: folder_of(path, ".png.PTS", write_pts),
    "mats": lambda path: folder_of(path, "_lm.mat", lambda file, points: savemat(file, {"pts": points + 1})),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_points_counted_from_0(blanks, tmp_path, name):
    WRITERS[name](tmp_path / name)
    marks = read_annotations(tmp_path / name, blanks)
    np.testing.assert_array_equal([marks[sample_id].points for sample_id in IDS], POINTS)


def test_boxes_come_from_every_table(blanks, tmp_path):
    (tmp_path / "b.csv").write_text(
        "id,x,y,width,height\n" + "".join(f"{name},10,20,90,100\n" for name in IDS), "utf-8"
    )
    np.savez(tmp_path / "b.npz", ids=IDS, boxes=BOXES)
    savemat(tmp_path / "b.mat", {"ids": IDS, "boxes": BOXES + 1})
    rows = "".join(f"{name}   10  20  90 100\n" for name in IDS)
    (tmp_path / "celeba.txt").write_text(f"3\nimage_id x_1 y_1 width height\n{rows}", "utf-8")
    (tmp_path / "bare.txt").write_text(rows, "utf-8")
    with pytest.raises(InputError, match="could be a box or two eyes"):
        read_annotations(tmp_path / "bare.txt", blanks)
    for name in ("b.csv", "celeba.txt", "b.npz", "b.mat"):
        np.testing.assert_array_equal(
            find_landmarks(blanks, tmp_path / "l.npz", FaceSources(annotations=tmp_path / name)).box, BOXES
        )


def test_rows_may_have_fewer_points_or_none(blanks, tmp_path):
    source = write_csv(tmp_path / "a.csv", points=[FIVE, FIVE[:2], []])
    found = find_landmarks(blanks, tmp_path / "l.npz", FaceSources(annotations=source, use="annotations"))
    assert found.origin.tolist() == ["fitted", "fitted", "fallback"]


@pytest.mark.parametrize(
    ("names", "points", "message"),
    [
        (["1.png"], POINTS, "could be"),
        (["bo/1.png", "bo/1.png"], POINTS, "twice"),
        (["al/1.png"], POINTS, "names none"),
        (IDS, POINTS[..., ::-1], "upright faces"),
        (IDS, POINTS[:, [1, 0, 2, 4, 3]], "upright faces"),
        (IDS, POINTS[:, [0, 2, 4, 1, 3]], "upright faces"),
        (IDS, POINTS[:, :3], "pifr knows"),
        (IDS, [["a"] * 10], "line 4.*not a number"),
        (IDS, [["", *range(9)]], "line 4: Zoë/1.png has a coordinate that is missing"),
        (IDS, [FIVE, FIVE / 200], "line 5: bo/1.png has all its points in one spot"),
        (IDS, [[10, 20, 110, 100]] * 3, "as a box's corners do"),
    ],
)
def test_doubtful_tables_are_refused(blanks, tmp_path, names, points, message):
    with pytest.raises(InputError, match=message):
        read_annotations(write_csv(tmp_path / "a.csv", names, points), blanks)


def test_a_cut_pts_file_is_refused(blanks, tmp_path):
    path = tmp_path / "2.v2.pts"
    write_pts(path, FIVE)
    lines = path.read_text().splitlines()
    for kept, message in ((lines[:-2], "not a whole"), (lines[:4] + lines[5:], "declares 5 points and has 4")):
        path.write_text("\n".join(kept))
        with pytest.raises(InputError, match=message):
            read_annotations(path, blanks)
