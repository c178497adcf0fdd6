"""Finding the right face, and knowing where its points came from."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from pifr.images import load_image, resize
from tests.people import face_points


@pytest.fixture(scope="module")
def portrait(real_data):
    return load_image(next(real_data("lfw").glob("*/Aaron_Eckhart/*.jpg")))


def distance(points, others):
    return np.linalg.norm(points - others, axis=1)[17:].mean()


def test_of_several_faces_the_one_over_the_middle_is_taken_and_else_the_largest(portrait, album, written):
    head = portrait[45:205, 45:205]
    scene = np.full((250, 560), 128, np.uint8)
    scene[:, :250], scene[30:210, 380:] = resize(head, (250, 250)), resize(head, (180, 180))
    scenes = {"left.png": scene.copy(), "right.png": scene[:, ::-1].copy(), "middle.png": scene}
    scene[75:175, 230:330] = resize(head, (100, 100))
    places = {name: points[:, 0].mean() for name, points in written("landmarks", album(scenes)).items()}
    assert places == pytest.approx({"left.png": 125, "right.png": 435, "middle.png": 280}, abs=20)


def test_the_same_face_is_found_in_any_kind_of_image(portrait, album, written, tmp_path):
    image, mirrored = Image.fromarray(portrait), Image.Exif()
    mirrored[0x0112] = 2
    points = written(
        "landmarks",
        album(
            {
                "plain.png": image,
                "16.png": portrait.astype(np.uint16) * 257,
                "rgba.png": image.convert("RGBA"),
                "cmyk.tif": image.convert("CMYK"),
                "mirrored.png": (ImageOps.mirror(image), {"exif": mirrored}),
            }
        ),
    )
    assert set(np.load(tmp_path / "landmarks.npz")["origin"]) == {"detected"}
    assert {name: distance(own, points["plain.png"]) for name, own in points.items()} == dict.fromkeys(points, 0)


def test_each_image_records_where_its_points_came_from_and_a_sheet_shows_it(portrait, album, written, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (120, 100), np.uint8)
    manifest = album({"face.png": portrait, "noise.png": noise, "boxed-noise.png": noise, "marked.png": noise})
    boxes, points = np.full((2, 4), np.nan), np.full((2, 68, 2), np.nan)
    boxes[0], points[1] = (10, 20, 90, 100), face_points([0], (100, 120))[0]
    np.savez(tmp_path / "marks.npz", ids=["boxed-noise.png", "marked.png"], boxes=boxes, points=points)
    flags = ["--from", tmp_path / "marks.npz", "--sheets", tmp_path / "sheets"]
    origins = written("landmarks", manifest, *flags, array="origin")
    assert origins == {
        "face.png": "detected",
        "noise.png": "fallback",
        "boxed-noise.png": "box",
        "marked.png": "annotated",
    }
    tiles = np.split(np.array(Image.open(tmp_path / "sheets" / "sheet-001.png"))[:198], 4, axis=1)
    drawn = [np.unique(tile[np.ptp(tile, axis=-1) > 0], axis=0).tolist() for tile in tiles]
    assert [len(colours) for colours in drawn] == [1] * 4 and len(np.unique(drawn, axis=0)) == 4


def test_a_small_face_is_found_and_resolution_is_lowered_only_afterwards(portrait, album, written):
    manifest = album({"full.png": portrait, "small.png": resize(portrait, (48, 48))})
    points = written("landmarks", manifest)
    assert distance((points["small.png"] + 0.5) * 250 / 48 - 0.5, points["full.png"]) < 5
    aligned = ["features", manifest, "--extractor", "pixels", "--frame", "aligned"]
    sharp, lowered = (written(*aligned, *flags, array="points") for flags in ([], ["--low-resolution", "5x6"]))
    np.testing.assert_array_equal(lowered["full.png"], sharp["full.png"])
    assert not any(written(*aligned, "--low-resolution", "5x6", array="missed").values())


@pytest.mark.parametrize("kind", ["pts", "mat"])
def test_points_that_count_from_one_land_on_their_pixels(album, written, tmp_path, kind):
    import scipy.io

    (points,) = face_points([10], (100, 120)).round()
    (tmp_path / "marks").mkdir()
    if kind == "pts":
        lines = "\n".join(f"{x + 1} {y + 1}" for x, y in points)
        (tmp_path / "marks" / "face.pts").write_text(f"version: 1\nn_points: 68\n{{\n{lines}\n}}\n")
    else:
        scipy.io.savemat(tmp_path / "marks" / "face.mat", {"pts": points + 1})
    found = written("landmarks", album({"face.png": np.zeros((120, 100), np.uint8)}), "--from", tmp_path / "marks")
    np.testing.assert_array_equal(found["face.png"], points)
