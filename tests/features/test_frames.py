from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pifr.features.frames import cut_frames
from pifr.features.recipe import Recipe
from pifr.features.stage import build_extractor, complete
from pifr.images import load_image
from pifr.numerics.face_template import INNER


def frames(dataset, faces=None, **settings):
    recipe = complete(Recipe(extractor="pixels", **settings))
    return [frame[:2] for frame in cut_frames(dataset.paths(), faces, recipe, build_extractor(recipe))]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("size", ["50x60", "210x200"])
@pytest.mark.parametrize("frame", ["whole", "centre", "box", "aligned", "five-point"])
def test_points_move_with_the_pixels(dataset, landmarks, frame, size, mirror):
    crop = "200x170" if frame == "centre" else None
    for pixels, points in frames(dataset, landmarks.faces, frame=frame, crop=crop, size=size, mirror=mirror):
        if (np.abs(points[30] / pixels.shape[::-1] - 0.5) < 0.44).all():
            spot = np.maximum(pixels - 40.0, 0)
            centre = (np.indices(pixels.shape)[::-1] * spot).sum(axis=(1, 2)) / spot.sum()
            np.testing.assert_allclose(centre, points[30], atol=0.3)
        else:
            assert frame in ("box", "five-point")  # which can put a profile's nose on the edge


def test_alignment_keeps_scale_and_the_inner_face_out_to_profile(dataset, landmarks):
    points = np.array([points for _, points in frames(dataset, landmarks.faces, frame="aligned")])
    assert np.ptp(points[..., 1], axis=0).max() < 0.01
    assert ((points[:, INNER] > 0) & (points[:, INNER] < (49, 59))).all()


def test_mirrored_faces_all_look_one_way(dataset, landmarks):
    cut = frames(dataset, landmarks.faces, frame="aligned", mirror=True)
    np.testing.assert_allclose(cut[0][1], cut[-1][1], atol=0.01)


def test_a_centre_crop_is_the_images_own_pixels(dataset):
    np.testing.assert_array_equal(frames(dataset, crop="120x150")[0][0], load_image(dataset.paths()[0])[35:185, 60:180])


def test_low_resolution_is_bicubic_down_and_up_and_leaves_the_points(dataset, landmarks):
    sharp, points = frames(dataset, landmarks.faces, frame="aligned")[0]
    blurred, same_points = frames(dataset, landmarks.faces, frame="aligned", low_resolution="17x20")[0]
    expected = Image.fromarray(sharp).resize((17, 20), Image.BICUBIC).resize((50, 60), Image.BICUBIC)
    np.testing.assert_array_equal(blurred, expected)
    np.testing.assert_array_equal(points, same_points)


def test_a_box_beyond_the_image_repeats_its_edge(dataset, landmarks):
    faces = replace(landmarks.faces, box=np.tile([-10.0, 200, 30, 240], (5, 1)))
    expected = np.pad(load_image(dataset.paths()[0]), 20, "edge")[220:260, 10:50]
    np.testing.assert_array_equal(frames(dataset, faces, frame="box", size="40x40")[0][0], expected)


def test_aligning_a_large_face_does_not_alias(dataset, landmarks):
    for path in dataset.paths():
        Image.fromarray(np.tile(np.array([0, 255], np.uint8), (220, 120))).save(path)
    for pixels, _ in frames(dataset, landmarks.faces, frame="aligned", size="15x18"):
        assert pixels[3:-3, 3:-3].std() < 15


def test_the_five_point_frame_is_black_beyond_the_image(dataset, landmarks):
    Image.new("L", (240, 220), 200).save(dataset.paths()[2])
    faces = landmarks.faces
    shifted = replace(faces, five_points=faces.five_points - (110, 0))
    pixels = frames(dataset, shifted, frame="five-point")[2][0]
    assert not pixels[:, :20].any() and (pixels[40:, -20:] == 200).all()
