import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.datasets.dataset import Annotation
from pifr.errors import InputError
from pifr.landmarks.fitting import check_annotations, faces_from_annotations, fit_template
from pifr.landmarks.schemes import SCHEMES
from pifr.numerics.face_template import MIRRORED, SHAPE, as_complex, projection, similarity


def face_from_annotation(annotation):
    return faces_from_annotations([annotation])[0]


def view(yaw, roll=0.0, scale=1.0):
    turn = np.radians(yaw)
    flat = np.stack([SHAPE[:, 0] * np.cos(turn) + SHAPE[:, 2] * np.sin(turn), SHAPE[:, 1]], axis=1)
    return flat @ np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]]) * scale + 200


def test_the_template_is_whole_and_symmetric():
    assert len(np.unique(SHAPE, axis=0)) == 68
    np.testing.assert_array_equal(SHAPE[MIRRORED] * (-1, 1, 1), SHAPE)


@given(st.integers(-90, 90), st.floats(-3, 3), st.floats(0.1, 9))
def test_yaw_is_found_whatever_the_roll_and_size(yaw, roll, scale):
    assert fit_template(view(yaw, roll, scale)).yaw == yaw


def test_a_nose_to_the_images_left_is_a_negative_yaw():
    assert fit_template(np.array([(40, 50), (70, 50), (46, 68), (53, 85.0)])).yaw < -20


@pytest.mark.parametrize("count", SCHEMES)
def test_every_scheme_completes_to_the_face_that_it_came_from(count):
    for scheme in SCHEMES[count]:
        yaw = 0.7 * sum(scheme.yaws) / 2 + 20 * np.sign(sum(scheme.yaws) or scheme.yaws[1])
        whole, points = view(round(yaw), 0.2, 1.5), np.zeros((count, 2))
        points[scheme.used] = scheme.weights @ whole
        face = face_from_annotation(Annotation(points))
        np.testing.assert_allclose(face.points, whole, atol=0.01)
        assert (face.yaw, face.origin) == (round(yaw), "annotated" if count == 68 else "fitted")


def test_fitted_points_pass_through_the_marks():
    marks = np.array([(38, 52), (75, 50), (58, 69), (44, 95), (69, 91.0)])
    points = fit_template(marks).points
    np.testing.assert_allclose([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]], marks, atol=0.05)


def test_a_box_holds_the_frontal_template():
    face = face_from_annotation(Annotation(box=np.array([10, 30, 110, 130.0])))
    assert (face.origin, face.yaw) == ("box", 0)
    np.testing.assert_allclose([face.points[0, 0], face.points[16, 0], face.points[30, 0]], [10, 110, 60])


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotation(view(0)[:7]), "shape"),
        (Annotation(view(0) / 400), "fractions"),
        (Annotation(view(0) * np.nan), "missing"),
        (Annotation(box=np.array([0, 0, 1e9, 9])), "beyond"),
        (Annotation(box=np.array([50, 50, 20, 20.0])), "left, top"),
    ],
)
def test_what_is_no_face_is_refused(annotation, message):
    with pytest.raises(InputError, match=f"^here .*{message}"):
        check_annotations([None, annotation], {1: "here"}.get)


def plain_fit(points):
    """The misfit and yaw of the best view, by trying a least-squares similarity for each."""
    found = []
    for scheme in SCHEMES[len(points)]:
        yaws, pitches = np.meshgrid(np.arange(scheme.yaws[0], scheme.yaws[1] + 1.0), np.arange(-40, 41, 4))
        views = projection(yaws.ravel(), pitches.ravel()) @ (scheme.weights @ SHAPE).T
        marks = as_complex(points)[scheme.used]
        factor, shift = similarity(views, marks)
        misfits = (abs(factor[:, None] * views + shift[:, None] - marks) ** 2).mean(axis=1) / marks.var()
        best = np.argmin(misfits + 0.01 * (pitches.ravel() / 40) ** 2)
        found.append((misfits[best], yaws.ravel()[best]))
    return min(found)


def test_faces_fitted_together_are_those_of_a_plain_search():
    random = np.random.default_rng(0)
    marks = [Annotation(random.normal(100, 30, (count, 2))) for count in [*SCHEMES] * 2]
    marks += [None, Annotation(box=np.array([0, 0, 9, 9.0])), Annotation(marks[0].points, np.array([1, 1, 9, 9.0]))]
    faces = faces_from_annotations(marks)
    assert sorted(faces) == [place for place, mark in enumerate(marks) if mark]
    assert [faces[len(marks) - back].box[0] for back in (2, 1)] == [0, 1]
    for place, mark in enumerate(marks[:-3]):
        alone, (misfit, yaw) = fit_template(mark.points), plain_fit(mark.points)
        assert faces[place].yaw == alone.yaw == yaw and alone.misfit == pytest.approx(misfit, abs=1e-9)
        assert np.array_equal(faces[place].points, mark.points if len(mark.points) == 68 else alone.points)
