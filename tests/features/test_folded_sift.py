import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.features.extractors.face_places import MAIN_PLACES, OUTER_PLACES, PLACES_BETWEEN
from pifr.features.extractors.folded_sift import FoldedSift
from pifr.features.extractors.sift import Sift
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, needs_landmarks
from pifr.landmarks.faces import Face, Faces
from pifr.numerics.face_template import MIRRORED, SHAPE, as_points, projection
from pifr.numerics.linalg import unit_rows

SIDE = 180  # every default cell shrinks it to a whole number of pixels


def texture(seed, width=SIDE, height=SIDE):
    noise = np.random.default_rng(seed).integers(256, size=(height // 4, width // 4), dtype=np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def face(yaw):
    return as_points(0.7 * SHAPE @ projection(yaw)) + np.array([89.5, 60])


@given(st.integers(0, 99), st.integers(-80, 80))
def test_a_face_and_its_mirror_image_are_described_alike(seed, yaw):
    extractor, frame, points = FoldedSift(at="landmarks"), texture(seed), face(yaw)
    described = extractor.describe(frame, points)
    mirrored = extractor.describe(frame[:, ::-1].copy(), points[MIRRORED] * (-1, 1) + (SIDE - 1, 0))
    assert described.shape == (3 * 27, 128)
    assert np.vecdot(described, mirrored).min() > 0.999
    assert np.vecdot(described, extractor.describe(texture(seed + 1), points)).min() < 0.95


def coloured(seed):
    return np.dstack([texture(seed + channel) // 2 + 64 for channel in range(3)])


@given(st.integers(0, 99), st.integers(-80, 80))
def test_a_head_and_its_mirror_image_are_described_alike(seed, yaw):
    extractor, frame, points = FoldedSift(at="head"), coloured(seed), face(yaw)
    described = extractor.describe(frame, points)
    mirrored = extractor.describe(frame[:, ::-1].copy(), points[MIRRORED] * (-1, 1) + (SIDE - 1, 0))
    assert described.shape == (3 * 27 + 24 + 8 + 35, 128)
    assert np.vecdot(unit_rows(described), unit_rows(mirrored)).min() > 0.995


def test_a_head_starts_with_the_landmarks_blocks_and_a_grey_one_has_no_colour():
    described = FoldedSift(at="head").describe(np.dstack([texture(0)] * 3), face(20))
    np.testing.assert_array_equal(described[:81], FoldedSift(at="landmarks").describe(texture(0), face(20)))
    assert described[81:-35].any(axis=1).all() and np.abs(described[-35:]).max() < 1e-5


def test_colours_hardly_change_with_the_lights_strength_and_tint():
    frames = coloured(0), (coloured(0) * (0.9, 0.7, 0.5)).astype(np.uint8), coloured(5)
    plain, tinted, other = (FoldedSift(at="head").describe(frame, face(20))[-35:] for frame in frames)
    assert np.linalg.norm(tinted - plain) < 0.1 * np.linalg.norm(other - plain)


@pytest.mark.parametrize("places", [MAIN_PLACES, PLACES_BETWEEN, OUTER_PLACES])
def test_places_move_with_the_face(places):
    np.testing.assert_allclose(places.sum(axis=1), 1)


@pytest.mark.parametrize("columns", [4, 5])
def test_a_grid_gives_the_mean_of_plain_sift_on_the_frame_and_on_its_mirror_image(columns):
    frame, plain = texture(0, 60, 48), Sift(at="grid", grid=(columns, 3), cell=5, blur=0.5, root=True)
    both = plain.describe(frame, None) + plain.describe(frame[:, ::-1].copy(), None)
    expected = unit_rows(both.reshape(3, columns, 128)[:, : (columns + 1) // 2].reshape(-1, 128))
    described = FoldedSift(at="grid", grid=(columns, 3), cells=(5,)).describe(frame, None)
    np.testing.assert_allclose(described, expected, atol=2e-3)


def test_a_large_cell_sees_what_a_small_one_sees_in_a_smaller_frame():
    frame = texture(0, 48, 48)
    large = FoldedSift(at="grid", cells=(12,)).describe(frame.repeat(2, 0).repeat(2, 1), None)
    np.testing.assert_allclose(large, FoldedSift(at="grid", cells=(6,)).describe(frame, None), atol=1e-5)


@pytest.mark.parametrize(("yaw", "matters"), [(0, True), (20, True), (45, False), (-45, True)])
def test_the_side_that_is_turned_away_is_left_out(yaw, matters):
    extractor, frame, points = FoldedSift(at="landmarks", cells=(2,)), texture(0), face(yaw)
    changed = frame.copy()
    x, y = points[45].round().astype(int)  # the outer corner of the eye on the image's right
    changed[y - 3 : y + 4, x - 3 : x + 4] = 0
    outer_corner = 3
    before, after = (extractor.describe(image, points)[outer_corner] for image in (frame, changed))
    assert (np.abs(before - after).max() > 0.01) == matters


def test_the_aligned_frame_is_the_usual_one_with_a_margin():
    faces = Faces.stack([Face(face(30) * 3 + 5, np.zeros(4), 30.0, "annotated")])
    expected = Sift().align(faces, (128, 128))
    expected[:, :, 2] += 32
    np.testing.assert_allclose(FoldedSift().align(faces, (192, 192)), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_a_blank_or_tiny_frame_gives_zeros(shape):
    assert not FoldedSift(at="grid").describe(np.full(shape, 9, np.uint8), None).any()


@pytest.mark.parametrize(("has_landmarks", "at"), [(False, "grid"), (True, "head")])
def test_the_places_follow_landmarks_only_where_there_are_some(has_landmarks, at):
    recipe = complete(Recipe(extractor="folded-sift"), has_landmarks)
    assert (recipe.parameters["at"], needs_landmarks(recipe)) == (at, has_landmarks)
