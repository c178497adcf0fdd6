from collections import Counter
from functools import cache

import numpy as np
import pytest
from PIL import Image

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.datasets.registry import open_dataset
from pifr.datasets.synthetic.multipie_tree import attendance, pointing04_as_multipie
from pifr.datasets.synthetic.render import Camera, Person, Sitting, View
from pifr.datasets.synthetic.trees import LAYOUTS, write_tree
from pifr.datasets.true_landmarks import MARKS_FILE
from pifr.errors import InputError
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.stage import FaceSources, find_landmarks
from pifr.parallel import workers


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return cache(lambda layout: write_tree(layout, tmp_path_factory.mktemp(layout), subjects=2))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def annotation_of(dataset, query):
    return dataset.annotation(dataset.samples.query(query)["id"].iloc[0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tree_is_a_stand_in_and_depends_on_no_worker_count_or_other_subject(tree, layout, tmp_path):
    assert open_dataset(layout, tree(layout)).stand_in
    with workers(1):
        alone = contents(write_tree(layout, tmp_path, subjects=1))
    generated = {path: content for path, content in alone.items() if path.suffix not in (".txt", ".csv")}
    assert len(generated) > 15
    assert generated.items() <= contents(tree(layout)).items()


@pytest.mark.parametrize("layout", ["heads", "multipie", "pie"])
def test_the_landmarks_stage_needs_no_detector_and_finds_each_cameras_yaw(tree, layout, tmp_path):
    dataset = open_dataset(layout, tree(layout))
    dataset = dataset.subset(dataset.samples.drop_duplicates(["subject", "pose"])["id"])
    found = find_landmarks(dataset, tmp_path / "landmarks.npz", FaceSources(use="annotations"))
    assert not found.missed.any()
    np.testing.assert_allclose(found.yaw, dataset.samples["pose"].astype(int), atol=20)


@pytest.mark.parametrize("layout", ["heads", "pie"])
def test_the_marks_file_imports_as_a_users_own_would(tree, layout):
    dataset = open_dataset(layout, tree(layout))
    imported = read_annotations(tree(layout) / MARKS_FILE, dataset)
    for sample_id in dataset.samples["id"]:
        np.testing.assert_allclose(imported[sample_id].points, dataset.annotation(sample_id).points)
        np.testing.assert_allclose(imported[sample_id].box, dataset.annotation(sample_id).box)


def test_multipie_attendance_has_the_owners_totals():
    sessions = attendance()
    assert len(sessions) == 337 and "213" not in sessions and max(sessions) == "346"
    assert Counter(one for own in sessions.values() for one in own) == {"01": 249, "02": 203, "03": 230, "04": 239}
    assert Counter(own[0] for own in sessions.values()) == {"01": 249, "02": 37, "03": 51}
    assert all((own[0] == "01") == (subject <= "250") for subject, own in sessions.items())
    assert sum(len(own) == 4 for own in sessions.values()) == 129
    assert sum(len(own) >= 2 for own in sessions.values()) == 264


def test_multipie_holds_what_the_protocols_use(tree):
    samples = open_dataset("multipie", tree("multipie")).samples
    assert set(samples["subject"]) == {"001", "346"}
    assert (tree("multipie") / "data/session01/multiview/001/01/05_1/001_01_01_051_07.png").is_file()
    for subject, own in samples.groupby("subject"):
        first, *later = attendance()[subject]
        counts = own[own["session"] == first]["pose"].astype(int).value_counts().to_dict()
        assert counts == dict.fromkeys((-30, -15, 0, 15, 30), 20) | dict.fromkeys((-75, -45, 45, 75), 1)
        assert own[own["session"] != first][["session", "camera", "light"]].to_numpy().tolist() == [
            [session, "05_1", "07"] for session in later
        ]


@pytest.mark.parametrize(("yaw", "eye", "mouth"), [(-75, 45, 54), (75, 36, 48), (30, None, None)])
def test_multipie_labels_come_back_as_the_true_points(tree, yaw, eye, mouth):
    points = annotation_of(open_dataset("multipie", tree("multipie")), f"subject == '001' and pose == '{yaw}'").points
    true = View(Sitting(Person("multipie/001"), "01"), Camera((160, 120), yaw)).points
    if eye is None:
        np.testing.assert_allclose(points, true)
    else:
        assert len(points) == 39
        np.testing.assert_allclose(points[[0, 3, 10, 18, 30]], true[[27, 30, eye, mouth, 8]])


@pytest.mark.parametrize(("layout", "lights"), [("heads", 2), ("multipie", 20), ("pie", 21)])
def test_every_view_has_13_cameras_under_each_light(layout, lights, tmp_path):
    dataset = open_dataset(layout, write_tree(layout, tmp_path, subjects=1, size=(24, 20), every_view=True))
    assert dataset.samples.groupby("pose")["light"].nunique().tolist() == [lights] * 13
    with Image.open(dataset.paths()[0]) as image:
        assert image.size == (24, 20)


def test_pie_holds_what_the_protocol_uses_with_true_points(tree):
    dataset = open_dataset("pie", tree("pie"))
    samples = dataset.samples
    assert {path.rsplit("/", 2)[0] for path in samples["id"]} == {"oct_2000-nov_2000/04000", "nov_2000-dec_2000/04069"}
    assert samples["camera"].value_counts().to_dict() == {"c27": 42, "c11": 2, "c29": 2, "c05": 2, "c37": 2}
    assert set(samples.query("camera != 'c27'")["light"]) == {"11"}
    marks = dataset.annotation
    for sample_id, pose in samples.query("camera != 'c27'")[["id", "pose"]].to_numpy():
        x = marks(sample_id).points[:, 0]
        assert np.sign(x[30] - x[[36, 45]].mean()) == np.sign(int(pose))


def test_true_marks_come_only_from_a_sound_file_of_a_stand_in(tmp_path):
    write_tree("pie", tmp_path, subjects=1)
    (tmp_path / MARKS_FILE).write_text("path,x0\n")
    with pytest.raises(InputError, match="not as pifr wrote it"):
        open_dataset("pie", tmp_path).annotation("27_11.jpg")
    (tmp_path / STAND_IN_MARKER).unlink()
    assert open_dataset("pie", tmp_path).annotation is None


def test_scface_has_the_owners_sizes_eye_spacings_and_duplicates(tree):
    dataset = open_dataset("scface", tree("scface"))
    assert len(dataset.samples) == 2 * 16
    expected = {"1": ((75, 100), 10.5), "2": ((108, 144), 18.5), "3": ((168, 224), 32), "": ((1200, 1600), 323)}
    for sample_id, distance in dataset.samples[["id", "distance"]].to_numpy():
        size, spacing = expected[distance]
        with Image.open(dataset.root / sample_id) as image:
            assert image.size == size
        first_eye, second_eye, nose, mouth = dataset.annotation(sample_id).points
        assert second_eye[0] - first_eye[0] == pytest.approx(spacing, rel=0.25)
        assert first_eye[1] < nose[1] < mouth[1]
    copies = list(tree("scface").rglob("130_cam2_3.jpg"))
    assert len(copies) == 2 and copies[0].read_bytes() == copies[1].read_bytes()


@pytest.mark.parametrize(
    ("layout", "options", "cause"),
    [
        ("feret", {}, "choose from heads"),
        ("pie", {"subjects": 69}, "1 to 68 subjects"),
        ("heads", {"subjects": 0}, "not 0"),
        ("multipie", {"size": (90_000, 90_000)}, "90000x90000"),
        ("multipie", {"size": (2000, 16)}, "2000x16"),
        ("scface", {"every_view": True}, "no views beyond"),
    ],
)
def test_impossible_trees_are_refused(layout, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        write_tree(layout, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_pointing04_keeps_its_images_and_boxes_and_swaps_its_sign(tmp_path):
    person = tmp_path / "pointing" / "Person03"
    person.mkdir(parents=True)
    for shade, name in enumerate(["person03143+0-45", "person03246+0+0", "person03159+15+0"]):
        Image.new("L", (64, 48), 50 * shade).save(person / f"{name}.jpg")
        (person / f"{name}.txt").write_text(f"{name}.jpg\n\nFace\n30\n20\n10\n{12 + 2 * shade}\n")
    folder = pointing04_as_multipie(person.parent, tmp_path / "tree")
    dataset = open_dataset("multipie", folder)
    assert dataset.stand_in
    assert dataset.samples[["subject", "session", "camera", "pose", "light"]].to_numpy().tolist() == [
        ["003", "01", "19_0", "45", "07"],
        ["003", "02", "05_1", "0", "07"],
    ]
    assert dataset.paths()[0].read_bytes() == (person / "person03143+0-45.jpg").read_bytes()
    marks = dataset.annotation
    assert [marks(sample_id).box.tolist() for sample_id in dataset.samples["id"]] == [
        [25, 14, 35, 26],
        [25, 13, 35, 27],
    ]


def test_the_real_pointing04_fills_13_cameras(real_data, tmp_path):
    samples = open_dataset("multipie", pointing04_as_multipie(real_data("pointing04"), tmp_path)).samples
    assert samples.groupby(["subject", "session"])["camera"].nunique().tolist() == [13] * 30


@pytest.mark.parametrize(("layout", "size"), [("pie", (640, 486)), ("scface", (1200, 1600)), ("multipie", (640, 480))])
def test_a_real_size_tree_without_landmarks_has_faces_that_the_detector_finds(layout, size, tmp_path, mesh_models):
    dataset = open_dataset(layout, write_tree(layout, tmp_path / "tree", 1, real_size=True, landmarks=False))
    dataset = dataset.subset(dataset.samples.drop_duplicates("pose", keep="last")["id"])
    assert dataset.stand_in and dataset.annotation is None
    with Image.open(dataset.paths()[0]) as image:
        assert (image.size, image.mode) == (size, "RGB")
    assert not find_landmarks(dataset, tmp_path / "landmarks.npz").missed.any()


@pytest.mark.parametrize(("layout", "size"), [("heads", None), ("pie", (64, 64))])
def test_the_real_size_is_refused_where_it_has_no_meaning(layout, size, tmp_path):
    with pytest.raises(InputError, match="--real-size goes with"):
        write_tree(layout, tmp_path, 1, size, real_size=True)
