import pickle

import pytest
from scipy.io import savemat

from pifr.datasets.readers.multipie import CAMERA_POSES
from pifr.datasets.registry import open_dataset
from pifr.errors import InputError

OWNERS = "data/session03/multiview/193/01/08_0/193_03_01_080_09.png"
CMU_LABEL = "MPie_Labels/labels/080/193_03_01_080_06_lm.mat"


@pytest.mark.parametrize(
    "name",
    [OWNERS, "crop/193/193_03_01_080_09_crop_128.png", "193_03_01_080_09.JPG", "left60/session3/193_03_01_080_09.png"],
)
def test_owners_tree_and_repackaged_forms(tree, name):
    dataset = open_dataset("multipie", tree(name, "data/session03/highres/193/193_01.jpg", "meta/subject_list.txt"))
    assert dataset.paths()[0].is_file()
    assert dataset.samples.drop(columns="id").to_dict("records") == [
        {"subject": "193", "pose": "-45", "session": "03", "recording": "01", "camera": "08_0", "light": "09"}
    ]


def test_camera_angles():
    cameras = ["11_0", "13_0", "05_1", "04_1", "24_0", "08_1", "19_1"]
    assert [CAMERA_POSES[camera] for camera in cameras] == ["-90", "-30", "0", "30", "90", "08_1", "19_1"]


@pytest.mark.parametrize(
    ("other", "message"), [("193_03_01_080_09_crop.png", "two files for one"), ("193_03_01_999_09.png", "a camera")]
)
def test_refusals(tree, other, message):
    with pytest.raises(InputError, match=message):
        open_dataset("multipie", tree(OWNERS, other))


def annotation_of(root):
    dataset = open_dataset("multipie", root)
    return pickle.loads(pickle.dumps(dataset.annotation))(dataset.samples["id"][0])


@pytest.mark.parametrize("given", ["", "data"])
def test_a_cmu_label_holds_for_every_shot_and_counts_from_zero(tree, given):
    root = tree({OWNERS: (640, 480)}, CMU_LABEL)
    savemat(root / CMU_LABEL, {"pts": [[301, 201], [341, 203]]})
    assert annotation_of(root / given).points.tolist() == [[300, 200], [340, 202]]


@pytest.mark.parametrize(
    ("name", "size", "applies"),
    [
        (OWNERS, (640, 480), True),
        (OWNERS, (128, 128), False),
        (OWNERS.replace(".png", "_crop.png"), (640, 480), False),
        ("images/193_03_01_080_09.png", (640, 480), False),
    ],
)
def test_labels_apply_only_to_the_owners_images(tree, name, size, applies):
    found = annotation_of(tree({name: size, "idiap/" + OWNERS.replace(".png", ".pos"): "2\n300 200\n340 202\n"}))
    assert found.points.tolist() == [[300, 200], [340, 202]] if applies else found is None


@pytest.mark.parametrize("label", [CMU_LABEL, OWNERS.replace(".png", ".pos")])
def test_a_damaged_label_is_read_late_and_named(tree, label):
    dataset = open_dataset("multipie", tree(OWNERS, {label: "3\n1 2\n"}))
    with pytest.raises(InputError, match=label):
        dataset.annotation(dataset.samples["id"][0])
