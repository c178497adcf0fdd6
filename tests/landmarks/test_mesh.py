import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError
from pifr.images import load_image, resize
from pifr.landmarks.alignment import five_point_alignment, warp
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.crop_yaw import yaw_of_crops
from pifr.landmarks.detectors.dlib_search import overlap
from pifr.landmarks.detectors.face_mesh import FaceMesh
from pifr.landmarks.detectors.yunet import YuNet
from pifr.landmarks.faces import Faces
from pifr.landmarks.registry import build_detector
from pifr.numerics.face_template import INNER, MIRRORED


@pytest.fixture(scope="module")
def detector(mesh_models):
    return build_detector("mesh")


@pytest.fixture(scope="module")
def find(detector):
    return lambda image, box=None: detector.detect([image], [box])[0]


@pytest.fixture(scope="module")
def portrait(real_data):
    return load_image(next(real_data("lfw").glob("*/Aaron_Eckhart/*.jpg")), colour=True)


@pytest.fixture(scope="module")
def pans(real_data):
    """One person's images by their pose, with the owners' boxes."""
    pointing = open_dataset("pointing04", real_data("pointing04"))
    samples = pointing.samples.query("subject == '02' and series == '1' and tilt == '0'")
    return {
        int(pose): (load_image(pointing.root / name, colour=True), pointing.annotation(name).box)
        for name, pose in sorted(zip(samples["id"], samples["pose"], strict=True), key=lambda row: int(row[1]))
    }


def distance(points, others):
    return np.linalg.norm(points - others, axis=1)[INNER].mean()


def test_the_points_are_in_dlibs_order(find, heads):
    dataset = open_dataset("heads", heads)
    truth = read_annotations(heads / "landmarks.csv", dataset)
    for name in dataset.samples.query("pose == '0'")["id"][:4]:
        points, true = find(load_image(heads / name, colour=True)).points, truth[name].points
        assert np.linalg.norm(points - true, axis=1).max() < 0.25 * np.linalg.norm(true[36] - true[45])
        assert distance(points, true) < 0.08 * np.linalg.norm(true[36] - true[45])


def test_every_pan_is_found_with_its_yaw(find, pans):
    faces = {pose: find(image) for pose, (image, _) in pans.items()}
    assert all(overlap(faces[pose].box, box) >= 0.4 for pose, (_, box) in pans.items())
    assert np.mean([abs(face.yaw - pose) for pose, face in faces.items()]) < 10
    assert faces[-90].yaw < -65 and faces[90].yaw > 65
    assert {face.origin for pose, face in faces.items() if abs(pose) <= 75} == {"detected"}


def test_a_profile_hides_its_far_side(find, pans):
    near = [2, 4, 19, 36, 30, 48, 8]
    far = [14, 12, 45, 54]
    right, left = find(pans[90][0]).visible, find(pans[-90][0]).visible[MIRRORED]
    assert right[near].all() and left[near].all() and not right[far].any() and not left[far].any()
    assert find(pans[0][0]).visible[INNER].all()


@pytest.mark.parametrize("pose", [0, 75])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_on_its_side_or_upside_down_is_the_same_face(find, pans, pose, turns):
    image = pans[pose][0]
    upright, turned = find(image), find(np.rot90(image, turns))
    points, width = upright.points, image.shape[1]
    for step in range(turns):
        points, width = np.column_stack([points[:, 1], width - 1 - points[:, 0]]), image.shape[step % 2]
    assert turned.origin == "detected" and distance(turned.points, points) < 1
    assert (turned.roll + 90 * turns - upright.roll + 180) % 360 == pytest.approx(180, abs=5)
    assert (turned.yaw, turned.pitch) == pytest.approx((upright.yaw, upright.pitch), abs=5)


def test_roll_is_clockwise(find, portrait):
    clockwise = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((125, 125), -25, 1), (250, 250))
    assert find(clockwise).roll - find(portrait).roll == pytest.approx(25, abs=3)


def test_a_mirror_image_gives_mirrored_points(find, pans):
    image = pans[45][0]
    face, mirrored = find(image), find(image[:, ::-1])
    assert distance(mirrored.points[MIRRORED] * (-1, 1) + (image.shape[1] - 1, 0), face.points) < 1.5
    assert mirrored.yaw == pytest.approx(-face.yaw, abs=4)


@pytest.mark.parametrize("side", [48, 2000])
def test_small_and_large_images_give_the_same_face(find, portrait, side):
    points = (find(resize(portrait, (side, side))).points + 0.5) * 250 / side - 0.5
    assert distance(points, find(portrait).points) < 3


@pytest.mark.parametrize("turns", [0, 1])
def test_a_small_face_in_a_large_photograph_is_found(find, portrait, turns):
    small, scene = np.rot90(resize(portrait, (100, 100)), turns), np.full((2000, 3000, 3), 110, np.uint8)
    scene[300:400, 2500:2600] = small
    assert distance(find(scene).points - (2500, 300), find(small).points) < 2


def test_a_clear_face_costs_one_look_by_each_network(detector, portrait, monkeypatch):
    calls = []
    for owner, name in ((YuNet, "_from_middle"), (FaceMesh, "fit")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, name=name: calls.append(name) or real(*given))
    detector.detect([portrait], [None])
    assert calls == ["_from_middle", "fit"]


def test_a_small_face_over_the_middle_wins_over_a_large_bystander_and_both_are_counted(find, portrait):
    scene = np.full((600, 1500, 3), 110, np.uint8)
    scene[:, :600] = resize(portrait, (600, 600))
    alone = find(scene)
    scene[240:360, 690:810] = resize(portrait, (120, 120))
    assert (alone.faces_seen, find(scene).faces_seen) == (1, 2)
    assert (alone.points[:, 0].mean(), find(scene).points[:, 0].mean()) == pytest.approx((300, 750), abs=25)


@pytest.mark.parametrize("shape", [(120, 100, 3), (1, 1, 3), (2, 900, 3)])
def test_noise_is_a_miss(find, shape):
    assert find(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) is None


def test_a_given_box_gets_real_points_only_if_it_holds_a_face(find, portrait):
    scene, whole = np.hstack([np.full_like(portrait, 90), portrait]), find(portrait)
    assert distance(find(scene, whole.box + np.array([250, 0, 250, 0])).points - (250, 0), whole.points) < 2
    assert find(scene, whole.box) is None
    assert find(scene, whole.box + np.array([170, 0, 150, 0])) is None


def test_threads_and_copies_give_the_same_bits(detector, find, pans):
    images = [image for image, _ in pans.values()]
    with ThreadPoolExecutor(3) as pool:
        in_threads = [face.points for face in pool.map(find, images)]
    copied = pickle.loads(pickle.dumps(detector)).detect(images[::-1], [None] * len(images))
    np.testing.assert_array_equal(in_threads, [face.points for face in copied[::-1]])


def test_aligned_crops_keep_their_yaw(find, pans):
    faces = Faces.stack([find(image) for image, _ in pans.values()])
    matrices = five_point_alignment(faces.five_points, (112, 112))
    crops = np.array([warp(pans[pose][0], matrix, (112, 112)) for pose, matrix in zip(pans, matrices, strict=True)])
    assert np.abs(yaw_of_crops(crops) - faces.yaw).mean() < 8
    assert np.isnan(yaw_of_crops(np.zeros_like(crops[:1]))).all()
    assert yaw_of_crops(crops[:0]).shape == (0,)


@pytest.mark.parametrize("which", [0, 1])
def test_a_damaged_model_is_named_and_opencv_stays_quiet(mesh_models, portrait, tmp_path, capfd, which):
    for number, file in enumerate(mesh_models):
        (tmp_path / file.name).write_bytes(file.read_bytes()[: 5000 if number == which else None])
    with pytest.raises(InputError, match=mesh_models[which].name):
        build_detector("mesh", tmp_path).detect([portrait], [None])
    assert capfd.readouterr().err == ""
