"""Images as cameras and other programs save them, and what is made of them."""

from importlib.metadata import requires

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from PIL import ExifTags, Image

from pifr.features.registry import EXTRACTORS

RNG = np.random.default_rng(0)
COLOUR = Image.fromarray(RNG.integers(0, 256, (6, 4, 3), np.uint8)).resize((40, 60), Image.Resampling.BICUBIC)
GREY = COLOUR.convert("L")
PIXELS = ["--extractor", "pixels", "--size", "40x60"]
# How a camera stores an upright scene under each value of the orientation tag.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def test_a_sideways_photo_is_upright_in_every_stage(album, written, tmp_path):
    photos = {"upright.png": GREY}
    for tag, turn in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = tag
        photos[f"{tag}.jpg"] = GREY.transpose(turn), {"exif": exif, "quality": 100}
    (tmp_path / "marks.csv").write_text("path,left,top,right,bottom\nupright.png,0,10,40,50\n")
    boxes = written("landmarks", album(photos), "--from", tmp_path / "marks.csv", "--use=annotations", array="box")
    assert {tuple((box[:2] + box[2:]) / 2) for box in boxes.values()} == {(20, 30)}
    for row in written("features", album(photos), *PIXELS).values():
        np.testing.assert_allclose(row * 255, np.ravel(GREY), atol=3)


def test_deep_transparent_and_printers_images_give_the_plain_ones_features(album, written):
    rows = written(
        "features",
        album(
            {
                "16.png": np.asarray(GREY).astype(np.uint16) * 257,
                "16.tif": np.asarray(GREY).astype(np.uint16) * 257,
                "rgb.png": COLOUR,
                "rgba.png": COLOUR.convert("RGBA"),
                "la.png": GREY.convert("LA"),
                "cmyk.tif": COLOUR.convert("CMYK"),
                "cmyk.jpg": (COLOUR.convert("CMYK"), {"quality": 100, "subsampling": 0}),
            }
        ),
        *PIXELS,
    )
    assert len(rows) == 7
    for name, row in rows.items():
        np.testing.assert_allclose(row * 255, np.ravel(GREY), atol=3 if name.endswith("jpg") else 1e-3, err_msg=name)


def test_a_folder_gives_every_usual_format_under_every_usual_ending(written, tmp_path):
    endings = dict.fromkeys(["jpg", "jfif", "JPE", "jif", "pjpeg", "mpo"], "JPEG")
    endings |= dict.fromkeys(["avif", "webp", "j2k", "jpf", "dib", "tga", "pcx", "qoi", "sgi", "tiff", "apng"])
    for number, (ending, format) in enumerate(endings.items()):
        (folder := tmp_path / "photos" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        COLOUR.save(folder / f"photo.{ending}", format, quality=100)
    rows = written("features", tmp_path / "photos", *PIXELS)
    assert len(rows) == len(endings)
    for name, row in rows.items():
        np.testing.assert_allclose(row * 255, np.ravel(GREY), atol=6, err_msg=name)


def test_any_path_is_read(album, written):
    (row,) = written("features", album({"Zoë Ångström/été 顔 #1 [50%].png": GREY}), *PIXELS).values()
    np.testing.assert_allclose(row * 255, np.ravel(GREY), atol=1e-3)


@pytest.mark.parametrize("name", ["half.jpg", "half.png"])
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_a_truncated_image_is_an_error_that_names_it(pifr, album, tmp_path, name, kept):
    manifest = album({"whole.png": GREY, name: RNG.integers(0, 256, (200, 200, 3), np.uint8)})
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    assert name in pifr("features", manifest, *PIXELS, "-o", tmp_path / "features.npz", code=2).stderr
    assert not (tmp_path / "features.npz").exists()


def test_a_sift_descriptor_is_the_same_among_any_others_and_upright(album, written):
    """The middle of a grid of one is also the middle of a grid of nine."""
    manifest = album({"given.png": GREY, "turned.png": GREY.rotate(180)})
    alone, among = (
        written("features", manifest, "--extractor", "sift", "--size", "40x60", "--param", f"grid={grid}")
        for grid in ("1x1", "3x3")
    )
    np.testing.assert_allclose(among["given.png"].reshape(9, 128)[4], alone["given.png"], atol=1e-6)
    # With no angle of its own, a half turn reverses the cells and moves each direction by four of eight.
    turned = np.roll(alone["turned.png"].reshape(16, 8)[::-1], 4, axis=1).ravel()
    np.testing.assert_allclose(turned, alone["given.png"], atol=0.01)
    assert np.linalg.norm(alone["given.png"]) == pytest.approx(1)


def test_sift_partly_off_the_image_leads_to_no_nan(pifr, cells, heads, tmp_path):
    marks = pd.read_csv(heads / "landmarks.csv", index_col="path").sort_index()
    marks.iloc[::7] -= 30
    marks.to_csv(tmp_path / "marks.csv")
    landmarks, features = tmp_path / "landmarks.npz", tmp_path / "features.npz"
    pifr("landmarks", heads / "manifest.csv", "--from", tmp_path / "marks.csv", "-o", landmarks)
    pifr("features", landmarks, "--extractor", "sift", "--param", "root=true", "-o", features)
    rows = np.load(features)["features"]
    assert np.isfinite(rows).all() and rows.any(axis=1).all()
    assert (rows[::7] == 0).mean() > (rows[1::7] == 0).mean()
    assert 100 / 8 < cells("evaluate", features)["cosine", "average"]["value"] <= 100


def test_no_extractor_needs_what_a_headless_opencv_or_version_5_lacks(album, written, tmp_path, monkeypatch):
    import cv2

    for name in ("HOGDescriptor", "CascadeClassifier", "imshow", "namedWindow", "waitKey"):
        monkeypatch.delattr(cv2, name, raising=False)
    (tmp_path / "marks.csv").write_text("path,left,top,right,bottom\nface.png,0,10,40,50\n")
    written("landmarks", album({"face.png": GREY}), "--from", tmp_path / "marks.csv", "--use=annotations")
    for extractor in sorted(EXTRACTORS.builtin.keys() - {"dlib-resnet", "network", "onnx", "sface"}):
        assert np.ptp(written("features", tmp_path / "landmarks.npz", "--extractor", extractor)["face.png"]) > 0


def test_pifr_asks_for_the_headless_opencv_in_versions_4_and_5():
    (wanted,) = [Requirement(line) for line in requires("pifr") if line.startswith("opencv")]
    assert wanted.name == "opencv-python-headless"
    assert "4.12" in wanted.specifier and "5.0" in wanted.specifier
