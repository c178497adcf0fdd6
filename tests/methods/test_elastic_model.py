import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.errors import InputError
from pifr.methods.baselines.elastic_model import ElasticModel
from pifr.methods.baselines.generic_depth import generic_face
from pifr.parallel import workers

SIZE, PEOPLE, YAWS = (96, 112), 16, (0, -45, -30, 30, 45)
MODEL = ElasticModel()


@pytest.fixture(scope="module")
def photos():
    """For each yaw, everyone's pixels and points."""
    people = [Person(f"elastic/{number}") for number in range(PEOPLE)]
    views = {yaw: [View(Sitting(person, str(yaw)), Camera(SIZE, yaw)) for person in people] for yaw in YAWS}
    return {
        yaw: (np.array([view.image(Light()).ravel() for view in own], np.float32), np.array([v.points for v in own]))
        for yaw, own in views.items()
    }


@pytest.fixture(scope="module")
def rows(photos):
    return {yaw: MODEL.transform(*photos[yaw], SIZE) for yaw in YAWS}


def views_of(rows):
    return rows[:, -(MODEL.side**2) :].reshape(-1, MODEL.side, MODEL.side)


def accuracy(scores):
    return (scores.argmax(axis=1) == np.arange(len(scores)) % PEOPLE).mean()


def test_the_generic_face_is_symmetric_with_the_nose_foremost():
    face = generic_face()
    np.testing.assert_allclose(face.surface[:, ::-1] * (-1, 1, 1), face.surface, atol=1e-6)
    foremost = face.surface.reshape(-1, 3)[face.surface[..., 2].argmax()]
    np.testing.assert_allclose(foremost, face.landmarks[30], atol=4)


def test_the_surface_follows_an_affine_move_of_the_landmarks():
    face, stretch = generic_face(), np.array([[1.2, 0.1], [-0.3, 0.9]])
    moved = face.elasticity @ (face.landmarks[:, :2] @ stretch + 5)
    np.testing.assert_allclose(moved, face.surface[..., :2] @ stretch + 5, atol=1e-5)


def test_yaw_is_estimated_from_the_landmarks(rows):
    for yaw in YAWS:
        assert rows[yaw][:, 0].mean() == pytest.approx(yaw, abs=5)


@pytest.mark.parametrize("yaw", [0, 30])
def test_rendering_at_the_faces_own_yaw_returns_its_image(rows, yaw):
    for row in rows[yaw][:4, None]:
        rendered = MODEL.render(row, row[0, 0])
        drawn = ~np.isnan(rendered)
        assert drawn.mean() > 0.4
        assert np.abs(rendered - views_of(row))[drawn].mean() < 0.5
        assert MODEL.compare(row, row).item() > 0.97


def test_turning_the_gallery_beats_the_same_correlation_without_it(rows):
    probes = np.vstack([rows[yaw] for yaw in YAWS[1:]])
    gallery, unturned = rows[0], probes.copy()
    unturned[:, 0] = 0
    assert accuracy(MODEL.compare(probes, gallery)) > max(0.75, accuracy(MODEL.compare(unturned, gallery)) + 0.15)


def test_the_score_is_the_correlation_over_the_visible_face(rows):
    plain, probe, face = ElasticModel(shading=0), rows[30][:1], rows[0][1:2]
    visible = plain._visible(probe[0, 0])
    rendered = plain.render(face, probe[0, 0])[0][visible]
    expected = np.corrcoef(np.nan_to_num(rendered, nan=np.nanmean(rendered)), views_of(probe)[0][visible])[0, 1]
    assert plain.compare(probe, face).item() == pytest.approx(expected, abs=1e-4)


def test_pairs_score_as_the_matrix_does_with_any_workers(rows):
    probes, gallery = rows[30][:3], np.tile(rows[0], (5, 1))
    with workers(1):
        scores = MODEL.compare(probes, gallery)
    with workers(3):
        np.testing.assert_array_equal(MODEL.compare(probes, gallery), scores)
    np.testing.assert_allclose(MODEL.compare_pairs(gallery[-3:], probes), scores[:, -3:].diagonal(), atol=1e-5)


@given(roll=st.floats(-180, 180), zoom=st.floats(1, 2), gain=st.floats(0.004, 2), offset=st.floats(0, 50))
def test_roll_scale_and_exposure_of_a_frame_do_not_matter(photos, rows, roll, zoom, gain, offset):
    pixels, points = (part[0] for part in photos[30])
    matrix = cv2.getRotationMatrix2D((48, 56), roll, zoom)
    matrix[:, 2] += 80
    frame = gain * (cv2.warpAffine(pixels.reshape(SIZE[::-1]), matrix, (256, 272), flags=cv2.INTER_CUBIC) + offset)
    row = MODEL.transform(frame.reshape(1, -1), cv2.transform(points[None], matrix), (256, 272))
    np.testing.assert_allclose(MODEL.compare(row, rows[0][:2]), MODEL.compare(rows[30][:1], rows[0][:2]), atol=0.04)


def test_blank_frames_and_senseless_points_score_finitely(photos):
    pixels, points = (part[:3].copy() for part in photos[0])
    pixels[0], points[1], points[2] = 7, 5, np.random.default_rng(0).uniform(-500, 500, (68, 2))
    odd = MODEL.transform(pixels, points, SIZE)
    scores = MODEL.compare(odd, odd)
    assert (np.abs(scores) <= 1.001).all()
    assert not scores[0].any() and not scores[:, 0].any()


def test_features_that_are_not_the_frames_pixels_are_refused(photos):
    with pytest.raises(InputError, match="grey pixels of a 96x112 frame, not 1920"):
        MODEL.transform(np.zeros((PEOPLE, 1920), np.float32), photos[0][1], SIZE)
