"""The split that `run` draws for a folder of photographs."""

import numpy as np
import pandas as pd
from PIL import Image

FLAGS = "--method", "cosine", "--extractor", "pixels", "--size", "16x16", "--train-share", "0", "-j", "1"


def unrelated_photographs(root, subjects=12, copies=0):
    """No two photographs of a subject have anything in common, so only a copy can be recognised."""
    for subject in range(subjects):
        (folder := root / f"s{subject}").mkdir(parents=True)
        for shot in range(3):
            pattern = np.random.default_rng([subject, shot]).integers(0, 256, (12, 12), np.uint8)
            image = Image.fromarray(pattern).resize((120, 120), Image.Resampling.BICUBIC)
            image.save(folder / f"{shot}.png")
            for side in (72, 90)[:copies]:
                image.resize((side, side)).save(folder / f"{shot}-{side}.jpg")
    return root


def test_resized_copies_of_a_gallery_image_are_no_probes(cells, tmp_path):
    cell = cells("run", unrelated_photographs(tmp_path / "photos", copies=2), *FLAGS)["cosine", "average"]
    assert cell["total"] == 12 * 6 and cell["value"] < 25


def test_folders_whose_names_differ_after_a_dot_have_a_split_each(pifr, tmp_path):
    for year, subjects in ((2024, 3), (2025, 5)):
        pifr("run", unrelated_photographs(tmp_path / f"faces.{year}", subjects), *FLAGS)
    assert [len(pd.read_csv(tmp_path / f"faces.{year}.split.csv")) for year in (2024, 2025)] == [9, 15]


def test_a_gallery_image_that_returns_gives_the_first_figure_again(cells, tmp_path):
    root = unrelated_photographs(tmp_path / "photos")
    first = cells("run", root, *FLAGS)
    enrolled = root / pd.read_csv(tmp_path / "photos.split.csv").query("split == 'gallery'")["id"].iloc[0]
    away = enrolled.rename(tmp_path / "away.png")
    assert cells("run", root, *FLAGS)["cosine", "average"]["total"] == 23
    away.rename(enrolled)
    assert cells("run", root, *FLAGS) == first


def test_a_pattern_an_exclusion_and_a_gallery_replace_a_manifest(pifr, cells, tmp_path):
    root = unrelated_photographs(tmp_path / "photos", 4)
    for path in list(root.glob("*/*.png")):
        name = f"{path.parent.name}{['+0+0', '+60+0', '+0-45'][int(path.stem)]}"
        path.rename(path.with_name(f"{name}.png"))
        path.with_name(f"{name}_mask.png").touch()
    command = "run", root, *FLAGS, "--pattern", "{subject:2}{pitch:+d}{pose:+d}"
    assert "--exclude '*_mask.*'" in pifr(*command, code=2).stderr
    for gallery, probes in (("pitch=0,pose=0", {"0": 4, "-45": 4}), ("pose=-45", {"0": 8})):
        table = cells(*command, "--exclude", "*_mask.*", "--gallery", gallery)
        assert {column: cell["total"] for (_, column), cell in table.items()} == probes | {"average": 8}
