"""Contact sheets, for seeing at a glance where the points went and which faces were missed."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pifr.images import load_image, resize
from pifr.io.files import atomic_write
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks

_COLUMNS, _ROWS = 8, 6
_TILE, _CAPTION = 200, 28
_VIEW_BOXES = 1.8  # a tile shows this many times the face's box
_COLOURS = {
    "detected": "#40e060",
    "doubtful": "#e070ff",
    "annotated": "#40c8ff",
    "fitted": "#ffd020",
    "box": "#ff9020",
    "fallback": "#ff4040",
}


def write_contact_sheets(landmarks: LandmarkSet, folder: Path) -> list[Path]:
    """Write `sheet-001.png` and so on, with the misses first, and return their paths."""
    order = np.argsort(~landmarks.missed, kind="stable")
    pages = list(enumerate(row_blocks(len(order), _COLUMNS * _ROWS), 1))

    def write(page: tuple[int, slice]) -> Path:
        rows, path = order[page[1]], folder / f"sheet-{page[0]:03}.png"
        sheet = Image.new("RGB", (min(len(rows), _COLUMNS) * _TILE, -(-len(rows) // _COLUMNS) * (_TILE + _CAPTION)))
        for place, row in enumerate(rows):
            sheet.paste(_tile(landmarks, row), (place % _COLUMNS * _TILE, place // _COLUMNS * (_TILE + _CAPTION)))
        with atomic_write(path) as stream:
            sheet.save(stream, "PNG", compress_level=1)
        return path

    return list(parallel_map(write, pages, "contact sheets"))


def _tile(landmarks: LandmarkSet, row: int) -> Image.Image:
    sample_id, origin = landmarks.dataset.samples["id"].iloc[row], str(landmarks.origin[row])
    image = load_image(landmarks.dataset.root / sample_id, colour=True)
    corners, extent = landmarks.box[row].reshape(2, 2), np.array(image.shape[1::-1])
    reach = extent.max() if landmarks.missed[row] else np.ptp(corners, axis=0).max() * _VIEW_BOXES / 2
    low = np.clip(corners.mean(axis=0) - reach, 0, extent - 1).astype(int)
    high = np.clip(corners.mean(axis=0) + reach, low + 1, extent).astype(int)
    scale = (_TILE - 2) / (high - low).max()
    width, height = np.maximum(1, np.rint((high - low) * scale)).astype(int).tolist()

    tile = Image.new("RGB", (_TILE, _TILE + _CAPTION))
    tile.paste(Image.fromarray(resize(image[low[1] : high[1], low[0] : high[0]], (width, height))))
    draw, colour = ImageDraw.Draw(tile), _COLOURS[origin]
    draw.rectangle(((corners + 0.5 - low) * scale).ravel().tolist(), outline=colour)
    for x, y in ((landmarks.points[row] + 0.5 - low) * scale).tolist():
        draw.rectangle((x - 1, y - 1, x, y), fill=colour)
    draw.rectangle((0, _TILE - 2, _TILE, _TILE + _CAPTION), fill="black")
    note = {"fallback": "MISSED: fallback", "box": "box only"}.get(origin, f"{origin}, yaw {landmarks.yaw[row]:+.0f}")
    draw.text((2, _TILE - 1), note, fill=colour)
    draw.text((2, _TILE + 12), " ".join(sample_id[-34:].split()), fill="white")
    return tile
