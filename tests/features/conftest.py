from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pifr.datasets.dataset import Annotation, Dataset
from pifr.landmarks.stage import find_landmarks
from pifr.numerics.face_template import SHAPE, as_points, projection

YAWS = (-85, -40, 0, 30, 85)


@pytest.fixture
def texture():
    def make(height=60, width=50, seed=0):
        noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 1.2)
        return np.clip(128 + 50 * noise / noise.std(), 0, 255).astype(np.uint8)

    return make


@pytest.fixture
def dataset(tmp_path, texture):
    """Dim textures, each with the template's points at another yaw, roll and size, and a bright spot on the nose."""
    marks = {}
    for number, yaw in enumerate(YAWS):
        points = as_points(SHAPE @ projection(yaw) * (0.5 + 0.15 * number) * np.exp(0.1j * (number - 2)) + 120 + 70j)
        distances = np.linalg.norm(np.indices((220, 240))[::-1].transpose(1, 2, 0) - points[30], axis=-1)
        pixels = np.maximum(texture(220, 240, number) // 8, 250 * np.exp(-((distances / 5) ** 2)))
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"={number}.png", compress_level=0)
        marks[f"={number}.png"] = Annotation(points)
    samples = pd.DataFrame({"id": list(marks), "subject": "a", "pose": ""})
    return replace(Dataset("made", tmp_path, samples), annotation=marks.get)


@pytest.fixture
def landmarks(dataset, tmp_path):
    return find_landmarks(dataset, tmp_path / "landmarks.npz")
