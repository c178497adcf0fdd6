import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError

MUGSHOT = "mugshot_frontal_cropped_all/001_frontal.JPG"
GATHERED = ["surveillance_cameras_all/001_cam1_3.jpg", "surveillance_cameras_all/001_cam8.jpg"]
BY_CAMERA = ["surveillance_cameras_distance_3/cam_1/001_cam1_3.jpg", "surveillance_cameras_IR_cam8/001_cam8.jpg"]
OTHERS = [
    "mugshot_frontal_original_all/001_frontal.jpg",
    "mugshot_rotation_all/001_L1.jpg",
    "mugshot_rotation_all/001_frontal.jpg",
]
COORDINATES = "001_frontal\t10\t20\t30\t20\t20\t30\t20\t40\r\n001_cam1_3\t1\t2\t3\t4\t5\t6\t7\t8\r\n"


@pytest.mark.parametrize("surveillance", [GATHERED, BY_CAMERA, GATHERED + BY_CAMERA])
def test_each_image_is_listed_once(tree, surveillance):
    samples = open_dataset("scface", tree(MUGSHOT, *OTHERS, *surveillance, root="data/SCface_database").parent).samples
    assert samples["id"][0] == MUGSHOT
    assert sorted(samples[["camera", "distance", "pose", "view"]].to_numpy().tolist()) == [
        ["cam1", "3", "cam1", ""],
        ["cam8", "", "cam8", ""],
        ["mugshot", "", "frontal", ""],
        ["rotation", "", "rotation", "F"],
        ["rotation", "", "rotation", "L1"],
    ]


@pytest.mark.parametrize("header", ["", "# name eyes nose mouth\r\n"])
def test_coordinates_belong_to_the_cropped_mugshot(tree, header):
    dataset = open_dataset("scface", tree({MUGSHOT: (60, 80), "all.txt": header + COORDINATES}, *OTHERS, *GATHERED))
    assert dataset.annotation(MUGSHOT).points.tolist() == [[10, 20], [30, 20], [20, 30], [20, 40]]
    assert dataset.annotation(GATHERED[0]).points[3].tolist() == [7, 8]
    assert dataset.annotation(OTHERS[2]) is None
    assert dataset.annotation(GATHERED[1]) is None


def test_a_repackaged_copy_gets_no_coordinates(tree):
    dataset = open_dataset("scface", tree("faces/001_frontal.png", "faces/001_CAM1_3.png", {"all.txt": COORDINATES}))
    assert dataset.samples["camera"].tolist() == ["cam1", "mugshot"]
    assert dataset.annotation is None


def test_a_copy_that_is_not_the_owners_is_refused(tree):
    with pytest.raises(InputError, match="two files for one image"):
        open_dataset("scface", tree(*GATHERED, "crops/001_cam1_3.png"))
