"""SFace (Zhong and others, 2021), a small face recognition network from OpenCV's model zoo."""

import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.features.extractors.published_network import PublishedNetwork


@dataclass
class SFace(PublishedNetwork):
    """128 values, as the network gives them."""

    name = "sface"
    face_frame = "five-point"
    parallel = "threads"
    batch_size = 16

    def load(self, path: Path) -> None:
        self._path, self._threads = path, threading.local()  # a network keeps its layers' outputs

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        """One at a time, as OpenCV is no faster on a batch, and rounds differently there."""
        if not hasattr(self._threads, "network"):
            self._threads.network = cv2.dnn.readNetFromONNX(np.fromfile(self._path, np.uint8))
        # The graph scales the pixels itself. It lists its weights as inputs too, so the image's input must be named.
        self._threads.network.setInput(np.ascontiguousarray(frame.transpose(2, 0, 1)[None], np.float32), "data")
        return np.array(self._threads.network.forward(), np.float32)
