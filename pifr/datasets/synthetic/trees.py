"""The synthetic heads, written in the layouts of datasets."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.datasets.synthetic.stand_in import LANDMARKS_FILE, MANIFEST_FILE
from pifr.parallel import parallel_map


def write_heads(folder: Path, subjects: int = 100) -> None:
    def write_person(number: int) -> list[tuple[dict[str, str], np.ndarray]]:
        subject = f"{number:03}"
        person, rows = Person(f"heads/{subject}"), []
        (folder / subject).mkdir()
        for yaw in range(-60, 61, 15):
            view = View(Sitting(person, str(yaw)), Camera((96, 112), yaw))
            for index, light in enumerate((Light(), Light(45, 20))):
                path = f"{subject}/yaw{yaw:+03}_light{index}.png"
                (folder / path).write_bytes(cv2.imencode(".png", view.image(light))[1].tobytes())
                split = "train" if number <= subjects // 2 else "probe" if yaw else "" if index else "gallery"
                row = {"path": path, "subject": subject, "pose": str(yaw), "light": str(index), "split": split}
                rows.append((row, np.append(view.points, view.box)))
        return rows

    rows = [row for rows in parallel_map(write_person, range(1, subjects + 1)) for row in rows]
    manifest = pd.DataFrame([row[0] for row in rows])
    manifest.to_csv(folder / MANIFEST_FILE, index=False)
    columns = [f"{axis}{point}" for point in range(68) for axis in "xy"] + ["left", "top", "right", "bottom"]
    pd.DataFrame(np.round([row[1] for row in rows], 2), manifest["path"], columns).to_csv(folder / LANDMARKS_FILE)
