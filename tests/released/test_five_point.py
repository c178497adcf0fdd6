"""`format1/five-point` is from commit e558865, whose five-point frame repeated the image's edge."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pifr import api

FOLDER = Path(__file__).parent / "format1/five-point"


def write_faces():
    """Textures whose faces are so large that their frames reach beyond the image."""
    lines = ["path,subject,split,x0,y0,x1,y1,x2,y2,x3,y3,x4,y4"]
    for number, split in enumerate(["gallery"] * 3 + ["probe"]):
        Image.fromarray((np.arange(6400).reshape(80, 80) ** 2 // (97 + number) % 251).astype("u1")).save(
            f"{number}.png"
        )
        lines.append(f"{number}.png,s{number % 3},{split},20,25,60,25,40,48,24,70,56,70")
    Path("faces.csv").write_text("\n".join(lines))


def test_a_gallery_cuts_its_frames_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_faces()
    for source in (["0.png", "1.png", "2.png"], [FOLDER / "features.npz"]):
        matches = api.match(source, FOLDER / "gallery.npz", threshold=0, annotations="faces.csv")
        assert [one.candidates[0] for one in matches[:3]] == [(f"s{k}", pytest.approx(1, abs=1e-3)) for k in range(3)]

    api.landmarks("faces.csv", "landmarks.npz", annotations="faces.csv")
    api.features("landmarks.npz", "new.npz", extractor="pixels", frame="five-point", size="16x16")
    with pytest.raises(api.InputError, match="five-point against five-point-edge"):
        api.match(["new.npz"], FOLDER / "gallery.npz", threshold=0)
