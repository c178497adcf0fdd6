import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("pie_jpg/oct_2000-nov_2000/04000/illum/27_11.jpg", ["04000", "0", "c27", "illum", "11", ""]),
        ("nov_2000-dec_2000/04069/ILLUM/11_02.PPM", ["04069", "-32", "c11", "illum", "02", ""]),
        ("04001/lights/05_08.jpg", ["04001", "16", "c05", "lights", "08", ""]),
        ("04001/expression/n_w_09.jpg", ["04001", "c09", "c09", "expression", "", "N_W"]),
        ("04002_37_11.bmp", ["04002", "31", "c37", "illum", "11", ""]),
        ("lights/04002_29_11.bmp", ["04002", "-17", "c29", "lights", "11", ""]),
    ],
)
def test_layouts(tree, name, row):
    root = tree(name, "04000/talking/27_00.jpg")
    for given in (root, (root / name).parent):
        samples = open_dataset("pie", given).samples
        assert list(samples) == ["id", "subject", "pose", "camera", "condition", "light", "expression"]
        assert samples.drop(columns="id").to_numpy().tolist() == [row]


def test_expressions_of_one_camera_are_different_images(tree):
    assert len(open_dataset("pie", tree("04000/expression/N_W_27.jpg", "04000/expression/N_G_27.jpg")).samples) == 2


@pytest.mark.parametrize(("other", "message"), [("04000_27_11.bmp", "two files"), ("04000_99_11.bmp", "a camera")])
def test_refusals(tree, other, message):
    with pytest.raises(InputError, match=message):
        open_dataset("pie", tree("04000/illum/27_11.jpg", other))
