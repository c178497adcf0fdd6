import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View


@pytest.fixture(scope="module")
def sitting():
    return Sitting(Person("someone"), "today")


def picture(person="a", sitting="1", view="", shot=""):
    return View(Sitting(Person(person), sitting), Camera((48, 56), 30), view).image(Light(), shot)


def test_names_alone_decide_an_image():
    first = picture()
    for change in ("person", "sitting", "view", "shot"):
        assert (picture(**{change: "other"}) != first).mean() > 0.5
    np.testing.assert_array_equal(picture(), first)


def test_both_shape_and_texture_differ_between_people():
    one, other = Person("a"), Person("b")
    assert np.abs(one.surface - other.surface).mean() > 0.05
    assert np.abs(one.albedo / one.albedo.mean() - other.albedo / other.albedo.mean()).mean() > 0.02


def test_negative_yaw_turns_the_nose_to_the_left(sitting):
    views = [View(sitting, Camera((96, 112), yaw)) for yaw in (-60, -30, 0, 30, 60)]
    offsets = [view.points[30, 0] - view.points[[36, 45], 0].mean() for view in views]
    assert offsets == sorted(offsets)
    assert offsets[1] < 0 < offsets[3]


def test_frontal_points_run_in_dlibs_order(sitting):
    x, y = View(sitting, Camera((96, 112))).points.T
    for left_to_right in ([2, 4, 6, 8, 10, 12, 14], range(17, 27), range(31, 36), [36, 37, 38, 39, 42, 43, 44, 45]):
        assert (np.diff(x[list(left_to_right)]) > 0).all()
    assert (np.diff(x[48:55]) > 0).all()
    assert (np.diff(x[54:60]) < 0).all()
    assert (np.diff(y[[19, 37, 41, 29, 30, 33, 51, 62, 66, 57, 8]]) > 0).all()


@pytest.mark.parametrize("size", [(60, 70), (160, 120), (600, 800)])
@pytest.mark.parametrize("yaw", [-30, 0, 30])
def test_points_lie_on_what_they_mark_at_every_resolution(sitting, size, yaw):
    view = View(sitting, Camera(size, yaw, noise=0))
    image, points = view.image(Light()).astype(np.float32), view.points
    assert image.shape == size[::-1]
    step = np.array([0, size[1] / 50])

    def grey(point):
        return cv2.getRectSubPix(image, (1, 1), tuple(point)).item()

    near_eye = points[36:42] if yaw >= 0 else points[42:48]
    for dark_spot in (near_eye.mean(axis=0), points[[62, 66]].mean(axis=0), points[19 if yaw >= 0 else 24]):
        assert grey(dark_spot) < min(grey(dark_spot - 1.5 * step), grey(dark_spot + 1.5 * step))


@given(name=st.integers(0, 999).map(str), yaw=st.floats(-90, 90))
def test_the_box_is_a_square_round_the_points_inside_the_image(name, yaw):
    view = View(Sitting(Person(name), "1"), Camera((160, 120), yaw))
    low, high = view.box.reshape(2, 2)
    assert (low - 1e-9 <= view.points).all() and (view.points <= high + 1e-9).all()
    assert np.ptp(high - low) < 1e-9
    assert (low > 0).all() and (high < (160, 120)).all()


def test_a_profile_hides_the_far_side():
    sitting = Sitting(Person("two-toned"), "1")
    sitting.albedo[:] = 0
    sitting.albedo[:, : sitting.albedo.shape[1] * 4 // 10] = 1  # the cheek on a frontal image's left
    lamp = Light(strength=0, ambient=1)
    shown, hidden = (View(sitting, Camera((96, 112), yaw)).image(lamp) > 190 for yaw in (90, -90))
    assert shown.mean() > 0.3
    assert hidden.mean() < 0.01


def test_a_lamp_brightens_the_cheek_on_its_side(sitting):
    view = View(sitting, Camera((96, 112)))
    (left, top), (right, _) = view.points[[36, 45]].astype(int)
    for azimuth in (-60, 60):
        cheeks = view.image(Light(azimuth))[top + 8 : top + 14, [left, right]].mean(axis=0)
        assert np.sign(azimuth) * (cheeks[1] - cheeks[0]) > 30
