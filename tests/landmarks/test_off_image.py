import numpy as np
import pytest
from PIL import Image

FIVE = np.array([40, 40, 70, 40, 55, 55, 43, 70, 67, 70])
HEADERS = {4: "left,top,right,bottom", 10: "x1,y1,x2,y2,x3,y3,x4,y4,x5,y5"}


@pytest.fixture
def annotate(pifr, tmp_path):
    """Give one image, 300 x 100 as a viewer shows it, these numbers."""

    def run(numbers, code, orientation=1, in_manifest=False):
        tags = Image.Exif()
        tags[0x0112] = orientation
        Image.new("L", (100, 300) if orientation == 6 else (300, 100)).save(tmp_path / "a.jpg", exif=tags)
        header, row = HEADERS[len(numbers)], ",".join(map(str, numbers))
        (tmp_path / "marks.csv").write_text(f"path,subject,{header}\na.jpg,ann,{row}\n")
        (tmp_path / "plain.csv").write_text("path,subject\na.jpg,ann\n")
        source = [tmp_path / "marks.csv"] if in_manifest else [tmp_path / "plain.csv", "--from", tmp_path / "marks.csv"]
        return pifr("landmarks", *source, "--use", "annotations", "-o", tmp_path / "l.npz", code=code).stderr

    return run


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ([500, 300, 700, 560], "cropped or scaled"),
        ([-90, 10, -10, 90], "cropped or scaled"),
        ([0, 0, 900, 400], "cropped or scaled"),
        (FIVE + 400, "cropped or scaled"),
        ([20, 200, 80, 280], "swapped"),
        (FIVE + np.tile([0, 200], 5), "swapped"),
    ],
)
def test_marks_off_their_image_are_refused_with_the_likely_cause(annotate, tmp_path, numbers, cause, orientation):
    message = annotate(numbers, 2, orientation)
    assert "a.jpg" in message and "outside the image of 300x100" in message and cause in message
    assert not (tmp_path / "l.npz").exists()


def test_a_manifests_own_boxes_are_checked_too(annotate):
    assert "outside the image" in annotate([500, 300, 700, 560], 2, in_manifest=True)


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("numbers", [[260, 10, 340, 90], [-10, -10, 310, 110], FIVE + np.tile([220, 0], 5)])
def test_a_face_at_the_edge_is_kept(annotate, tmp_path, numbers, orientation):
    annotate(numbers, 0, orientation)
    assert np.load(tmp_path / "l.npz")["origin"].tolist() in (["box"], ["fitted"])
