"""insightface's procedures for packs and IJB, and AdaFace's for TinyFace, written plainly from their descriptions.

They take the same steps on the same arrays as the originals, which need MXNet and a GPU. The tests take them as the
definition of each rule, and the suite `sets` times them.
"""

import pickle
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve
from sklearn.model_selection import KFold
from sklearn.preprocessing import normalize

BATCH = 64
PAIR_BATCH = 100_000


def load_pack(path: Path) -> tuple[list[np.ndarray], np.ndarray]:
    """Every image and every mirror image, decoded and kept as 32-bit numbers."""
    images, same = pickle.loads(path.read_bytes(), encoding="bytes")
    plain, mirrored = (np.empty((len(images), 3, 112, 112), np.float32) for _ in range(2))
    for number, encoded in enumerate(images):
        pixels = cv2.cvtColor(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        plain[number] = pixels.transpose(2, 0, 1)
        mirrored[number] = pixels.transpose(2, 0, 1)[..., ::-1]
    return [plain, mirrored], np.asarray(same)


def score_pack(pack, network, as_tensor=np.asarray, sweeps: bool = False) -> tuple[float, float]:
    """The mean and the standard deviation of the ten folds' accuracy, in percent."""
    sides, same = pack
    summed = 0
    for images in map(as_tensor, sides):
        batches = (images[start : start + BATCH] for start in range(0, len(images), BATCH))
        summed = summed + np.concatenate(
            [np.asarray(network((batch / 255 - 0.5) / 0.5)) for batch in batches], dtype=float
        )
    distances = pair_distances(summed)
    accuracies = fold_accuracies(distances, same)
    if sweeps:
        sweep_for_tar(distances, same)
    return 100 * np.mean(accuracies), 100 * np.std(accuracies)


def pair_distances(embeddings: np.ndarray) -> np.ndarray:
    units = normalize(embeddings)
    return np.square(units[0::2] - units[1::2]).sum(axis=1)


def fold_decisions(distances: np.ndarray, same: np.ndarray) -> list[np.ndarray]:
    """For each fold, whether each of its pairs is judged rightly."""
    thresholds, right = np.arange(0, 4, 0.01), []
    for train, test in KFold(10).split(distances):
        trained = [confusion(distances[train] < threshold, same[train]).trace() for threshold in thresholds]
        right.append((distances[test] < thresholds[np.argmax(trained)]) == same[test])
    return right


def confusion(accepted: np.ndarray, same: np.ndarray) -> np.ndarray:
    return np.array([[np.sum(said & true) for true in (same, ~same)] for said in (accepted, ~accepted)])


def fold_accuracies(distances: np.ndarray, same: np.ndarray) -> list[float]:
    return [right.mean() for right in fold_decisions(distances, same)]


def sweep_for_tar(distances: np.ndarray, same: np.ndarray) -> None:
    """The original also counts both kinds of accept at 4,000 thresholds in each fold, and then drops what it finds."""
    for train, _ in KFold(10).split(distances):
        for threshold in np.arange(0, 4, 0.001):
            confusion(distances[train] < threshold, same[train])


def template_vectors(embeddings: np.ndarray, templates: np.ndarray, media: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The templates' ids and unit vectors: the mean within each medium, summed over the media."""
    ids = np.unique(templates)
    vectors = np.zeros((len(ids), embeddings.shape[1]))
    for row, template in enumerate(ids):
        members = np.flatnonzero(templates == template)
        own, own_media = embeddings[members], media[members]
        vectors[row] = np.sum([own[own_media == medium].mean(axis=0) for medium in np.unique(own_media)], axis=0)
    return ids, normalize(vectors)


def nearest_tars(scores: np.ndarray, same: np.ndarray, fars) -> list[float]:
    false_accepts, true_accepts, _ = (rates[::-1] for rates in roc_curve(same, scores))
    return [100 * true_accepts[np.abs(false_accepts - far).argmin()] for far in fars]


def ijb_templates(folder: Path, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The templates' unit vectors, and the row of each template's id."""
    faces, points = (_meta(folder, name) for name in ("face_tid_mid", "name_5pts_score"))
    weighted = embeddings * points[11].to_numpy(np.float32)[:, None]
    ids, vectors = template_vectors(weighted, faces[1].to_numpy(), faces[2].to_numpy())
    rows = np.zeros(ids.max() + 1, int)
    rows[ids] = np.arange(len(ids))
    return vectors, rows


def ijb_tars(folder: Path, embeddings: np.ndarray, fars) -> list[float]:
    vectors, rows = ijb_templates(folder, embeddings)
    first, second, same = _meta(folder, "template_pair_label").to_numpy().T
    scores = np.zeros(len(same))
    for start in range(0, len(same), PAIR_BATCH):
        batch = slice(start, start + PAIR_BATCH)
        scores[batch] = np.sum(vectors[rows[first[batch]]] * vectors[rows[second[batch]]], axis=1)
    return nearest_tars(scores, same, fars)


def ijb_search(folder: Path, embeddings: np.ndarray, ranks, false_alarm_rates) -> tuple[list[float], list[float]]:
    """The 1:N test on each gallery, with the other's probes as strangers: the rates at the ranks, and the TPIRs."""
    vectors, rows = ijb_templates(folder, embeddings)
    probes, *galleries = (
        pd.read_csv(path).iloc[:, :2].drop_duplicates().to_numpy()
        for pattern in ("*probe_mixed.csv", "*gallery_?[12].csv")
        for path in (folder / "meta").glob(pattern)
    )
    places, tpirs = [], []
    for gallery in galleries:
        hits, strangers = [], []
        all_scores = vectors[rows[probes[:, 0]]] @ vectors[rows[gallery[:, 0]]].T
        for scores, subject in zip(all_scores, probes[:, 1], strict=True):
            if subject in gallery[:, 1]:
                places.append(list(gallery[np.argsort(-scores), 1]).index(subject))
                hits.append(scores.max() if places[-1] == 0 else -np.inf)
            else:
                strangers.append(scores.max())
        strangers.sort(reverse=True)
        thresholds = [strangers[max(int(len(strangers) * rate), 1) - 1] for rate in false_alarm_rates]
        tpirs.append([np.mean(np.array(hits) > threshold) for threshold in thresholds])
    return [100 * np.mean(np.array(places) < rank) for rank in ranks], list(100 * np.mean(tpirs, axis=0))


def image_search(probes, probe_subjects, gallery, gallery_subjects, ranks) -> tuple[list[float], float]:
    """TinyFace's rates at the ranks, which count gallery images, and its mean average precision."""
    first_hits, precisions = [], []
    for scores, subject in zip(normalize(probes) @ normalize(gallery).T, probe_subjects, strict=True):
        hits = gallery_subjects[np.argsort(-scores)] == subject
        precision = np.append(1, hits.cumsum() / np.arange(1, len(hits) + 1))
        precisions.append(np.trapezoid(precision, np.append(0, hits.cumsum() / hits.sum())))
        first_hits.append(hits.argmax())
    return [100 * np.mean(np.array(first_hits) < rank) for rank in ranks], 100 * np.mean(precisions)


def _meta(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(next((folder / "meta").glob(f"*_{name}.txt")), sep=" ", header=None)
