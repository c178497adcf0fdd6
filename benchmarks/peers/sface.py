"""Photographs to embeddings by the steps of OpenCV's face sample: sface.py YUNET SFACE MANIFEST OUTPUT.npy

YuNet sees the whole image, and its five points align the face. Where the sample takes the first face, this takes the
one nearest the middle, as pifr does. Each core has a thread with networks of its own, which is faster than the threads
inside OpenCV. An image without a face gets a row of zeros.
"""

import csv
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

LEAST_SCORE = 0.6  # the sample's 0.9 would miss most profiles, and skip their embeddings

networks = threading.local()


def embed(yunet: str, sface: str, file: str) -> np.ndarray:
    if not hasattr(networks, "detector"):
        networks.detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), LEAST_SCORE)
        networks.aligner = cv2.FaceRecognizerSF.create(sface, "")
        # FaceRecognizerSF.feature cannot run this file, whose input has to be named.
        networks.embedder = cv2.dnn.readNet(sface)
    image = cv2.imread(file)
    networks.detector.setInputSize(size := image.shape[1::-1])
    faces = networks.detector.detect(image)[1]
    if faces is None:
        return np.zeros(128, np.float32)
    face = faces[np.linalg.norm(faces[:, :2] + (faces[:, 2:4] - size) / 2, axis=1).argmin()]
    networks.embedder.setInput(cv2.dnn.blobFromImage(networks.aligner.alignCrop(image, face), swapRB=True), "data")
    return networks.embedder.forward()[0].copy()


if __name__ == "__main__":
    with Path(sys.argv[3]).open(newline="") as manifest:
        files = [row["path"] for row in csv.DictReader(manifest)]
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        np.save(sys.argv[4], list(pool.map(partial(embed, *sys.argv[1:3]), files)))
