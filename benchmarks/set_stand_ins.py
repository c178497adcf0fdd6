"""Generated sets in the layouts of the packs, IJB and TinyFace, of any size. Their images show no faces."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import scipy.io

from pifr.datasets.dataset import STAND_IN_MARKER

FIVE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


class IjbSize(NamedTuple):
    subjects: int
    probes: int
    images: int
    pairs: int
    values: int


SMALL_IJB = IjbSize(40, 200, 900, 4000, 16)
FULL_IJBC = IjbSize(3531, 19_593, 469_375, 15_658_489, 512)


def picture(subject: int, shot: int, side: int = 112, suffix: str = ".jpg") -> bytes:
    """A smooth colour pattern for the subject, under as much of another for the shot, and fine grain."""
    own, other = (np.random.default_rng(seed).normal(0, 30, (6, 6, 3)) for seed in ([subject], [subject, shot + 1]))
    pixels = cv2.resize(128 + own + 1.5 * other, (side, side), interpolation=cv2.INTER_CUBIC)
    pixels += np.random.default_rng(shot).integers(-6, 7, (side, side, 1))
    return cv2.imencode(suffix, pixels.clip(0, 255).astype(np.uint8))[1].tobytes()


def drawn_pairs(pairs: int, images: int, seed: int = 0) -> tuple[list[tuple[int, int]], np.ndarray]:
    """The subject and shot of each side of each pair, and the labels. Every one of the `images` is used."""
    random, shots = np.random.default_rng(seed), 4
    same = np.arange(pairs) % 2 == 0
    numbers = np.resize(random.permutation(images), 2 * pairs)
    first = numbers[:pairs]
    mates = np.minimum(first // shots * shots + (first + random.integers(1, shots, pairs)) % shots, images - 1)
    unused = np.setdiff1d(np.arange(images), np.concatenate([first, mates[same]]))
    second = np.where(same, mates, 0)
    second[~same] = np.concatenate([random.permutation(unused), numbers])[: pairs // 2]
    sides = np.stack([first, second], axis=1).ravel()
    return [(seed * images + side // shots, side % shots) for side in sides.tolist()], first // shots == second // shots


def pack_content(pairs: int, images: int, seed: int = 0) -> tuple[list[bytes], list[bool]]:
    """As in the real packs, each use of an image is a copy of its own."""
    sides, same = drawn_pairs(pairs, images, seed)
    pictures = {side: picture(*side) for side in set(sides)}
    return [bytes(bytearray(pictures[side])) for side in sides], same.tolist()


def write_ijb(folder: Path, size: IjbSize = SMALL_IJB, with_images: bool = False) -> tuple[list[str], np.ndarray]:
    """Write `meta/`, and perhaps `loose_crop/`. Returns the images' names, and embeddings that fit their subjects."""
    random, prefix = np.random.default_rng(0), folder.name.lower()
    _mark(folder)
    (folder / "meta").mkdir()
    count = size.subjects + size.probes
    subject_of = np.concatenate([np.arange(size.subjects), random.integers(size.subjects, size=size.probes)])
    ids = np.sort(random.choice(8 * count, count, replace=False)) + 1
    templates = np.sort(np.concatenate([np.arange(count), random.integers(count, size=size.images - count)]))
    names = [f"{number}.jpg" for number in range(1, size.images + 1)]
    turn = random.uniform(0.7, 1.4, (size.images, 1)) * np.exp(1j * random.normal(0, 0.2, (size.images, 1)))
    points = (FIVE_POINTS @ [1, 1j] - 56 - 56j) * turn + 64 + 64j + random.normal(0, 1, (size.images, 5))

    def write(name: str, columns: list, **options) -> None:
        options = {"sep": " ", "header": False} | options
        pd.DataFrame(dict(enumerate(columns))).to_csv(folder / "meta" / f"{prefix}_{name}", index=False, **options)

    write("face_tid_mid.txt", [names, ids[templates], subject_of[templates] * 4 + random.integers(4, size=size.images)])
    quality = random.uniform(0.3, 1, size.images)
    write("name_5pts_score.txt", [names, *points.view(float).T, quality], float_format="%.3f")
    same = np.arange(size.subjects)[:, None] == subject_of[size.subjects :]
    listed = same | (random.random(same.shape, np.float32) < (size.pairs - size.probes) / (same.size - size.probes))
    first, second = np.nonzero(listed)
    write("template_pair_label.txt", [ids[first], ids[size.subjects + second], same[listed].astype(int)])
    letter, half = "S" if prefix == "ijbb" else "G", (size.subjects + 1) // 2
    parts = {f"gallery_{letter}1": (0, half), f"gallery_{letter}2": (half, size.subjects)}
    for name, (start, stop) in (parts | {"probe_mixed": (size.subjects, count)}).items():
        rows = np.flatnonzero((templates >= start) & (templates < stop))
        columns = [ids[templates[rows]], subject_of[templates[rows]] + 1, rows]
        write(f"1N_{name}.csv", columns, sep=",", header=["TEMPLATE_ID", "SUBJECT_ID", "FILENAME"])
    if with_images:
        (folder / "loose_crop").mkdir()
        for shot, (name, subject) in enumerate(zip(names, subject_of[templates], strict=True)):
            (folder / "loose_crop" / name).write_bytes(picture(subject, shot, 128))
    vectors = random.standard_normal((size.subjects, size.values), np.float32)[subject_of]
    spread = random.uniform(0.1, 0.3, (count, 1)) ** 2 * 3 * np.sqrt(size.values)
    vectors += (spread * random.standard_normal(vectors.shape)).astype(np.float32)
    embeddings = random.standard_normal((size.images, size.values), np.float32)
    embeddings += vectors[templates]
    return names, embeddings


def write_tinyface(
    folder: Path, subjects: int = 20, probes: int = 40, matches: int = 45, distractors: int = 100
) -> dict[str, int]:
    """Returns each image's subject by its path from `Testing_Set`. A distractor's is -1."""
    _mark(folder)
    root, written = folder / "Testing_Set", {}
    lists = {"Probe": ("probe_img_ID_pairs", "probe"), "Gallery_Match": ("gallery_match_img_ID_pairs", "gallery")}
    for part, count in (("Probe", probes), ("Gallery_Match", matches), ("Gallery_Distractor", distractors)):
        (root / part).mkdir(parents=True)
        owners = np.arange(count) % subjects + 1 if part in lists else np.arange(count) + subjects + 1
        names = [f"{owner}_{len(written) + number}.jpg" for number, owner in enumerate(owners)]
        for name, owner in zip(names, owners.tolist(), strict=True):
            (root / part / name).write_bytes(picture(owner, len(written), 20))
            written[f"{part}/{name}"] = owner if part in lists else -1
        if part in lists:
            file, key = lists[part]
            columns = {f"{key}_set": np.array(names, object)[:, None], f"{key}_ids": owners[:, None].astype(np.uint16)}
            scipy.io.savemat(root / f"{file}.mat", columns)
    return written


def _mark(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / STAND_IN_MARKER).write_text("Generated data, not the real set.\n")
