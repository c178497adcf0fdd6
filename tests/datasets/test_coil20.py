import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError


def test_views_become_signed_angles(tree):
    names = [f"coil-20-proc/obj20__{view}.png" for view in (0, 35, 36, 71)]
    samples = open_dataset("coil20", tree(*names, "coil-20-proc/OBJ1__1.PNG", "coil-20-unproc/obj1__1.png")).samples
    assert samples[["subject", "view", "pose"]].to_numpy().tolist() == [
        ["1", "1", "5"],
        ["20", "0", "0"],
        ["20", "35", "175"],
        ["20", "36", "-180"],
        ["20", "71", "-5"],
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["obj1__0.png", "copy/obj01__0.jpg"], "two files for one image, copy/obj01__0.jpg and obj1__0.png"),
        (["obj1__355.png"], "COIL-100"),
        (["coil-20-unproc/obj1__0.png"], "no processed COIL-20"),
    ],
)
def test_refusals(tree, names, message):
    with pytest.raises(InputError, match=message):
        open_dataset("coil20", tree(*names))


def test_real_counts(real_data):
    samples = open_dataset("coil20", real_data("coil20")).samples
    assert samples.groupby("subject")["pose"].nunique().tolist() == [72] * 20
