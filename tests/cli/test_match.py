"""From a folder of photographs to names, with no training."""

import json
import shutil

from PIL import Image


def test_a_folder_is_enrolled_and_matched_and_several_faces_are_told(pifr, heads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = ["001", "002", "003"]
    for person in people:
        for folder, name in ((f"known/{person}", "yaw+00_light0.png"), (f"new/{person}", "yaw+15_light0.png")):
            (tmp_path / folder).mkdir(parents=True)
            shutil.copy(heads / person / name, folder)
    main, other = (Image.open(f"new/{person}/yaw+15_light0.png") for person in people[:2])
    group = Image.new(main.mode, (3 * main.width, main.height))
    group.paste(other, (0, 0))
    group.paste(main, (main.width, 0))
    group.save("new/group.png")

    pifr("enroll", "known", "-o", "gallery.npz")
    command = ["match", "new", "--gallery", "gallery.npz", "--threshold", "-inf"]
    matches = json.loads(pifr(*command, "--format", "json").stdout)["matches"]
    assert [(one["subject"], one["faces_seen"]) for one in matches] == [*((person, 1) for person in people), ("001", 2)]
    assert "new/group.png (the main one of 2 faces)" in pifr(*command).stdout
