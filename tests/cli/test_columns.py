"""The options that shape a table, a gallery or a split: each one acts, or is refused."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.people import People

PIXELS = ["--extractor", "pixels", "--size", "16x16", "--method", "raw"]


@pytest.fixture
def run(tmp_path):
    return lambda people, **options: ["run", *people.write_sources(tmp_path, **options), "--method", "e"]


@pytest.fixture
def unsplit(heads, tmp_path):
    samples = pd.read_csv(heads / "manifest.csv", dtype=str).drop(columns="split")
    samples.assign(path=f"{heads}/" + samples["path"]).to_csv(tmp_path / "unsplit.csv", index=False)
    return tmp_path / "unsplit.csv"


def totals(table):
    return {column: cell["total"] for (_, column), cell in table.items() if column != "average"}


def test_verification_follows_poses_bins_and_gaps(cells, run):
    command = run(People.make(), paired=True)
    (pairs,) = (cell["total"] for cell in cells(*command).values())
    by_pose = totals(cells(*command, "--by", "pose"))
    assert len(by_pose) > 1 and sum(by_pose.values()) == pairs
    negative = sum(count for pose, count in by_pose.items() if float(pose) < 0)
    assert totals(cells(*command, "--bins", "-90,0,90")) == {"-90 to 0": negative, "0 to 90": pairs - negative}
    gaps = totals(cells(*command, "--by", "pose-gap"))
    assert sum(gaps.values()) == pairs and gaps.keys() <= {"0", "30", "60"} and len(gaps) > 1


def test_sides_pool_on_a_turntables_angles_too(cells, run):
    people = People.make()
    signed = cells(*run(people), "--pool-sides")
    assert cells(*run(people.labelled("yaw < 0", pose="330")), "--pool-sides") == signed
    assert totals(signed).keys() == {"0", "30"}


def test_two_columns_give_a_two_way_table(cells, run):
    command = run(People.make())
    two_way, by_pose = totals(cells(*command, "--by", "pose", "--by", "light")), totals(cells(*command))
    assert len(two_way) > len(by_pose)
    for pose, count in by_pose.items():
        assert sum(own for label, own in two_way.items() if label.startswith(f"{pose}, ")) == count


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("flags", ["--by light", "--pool-sides", "--by light --by pose", "--bins -40,0,40"])
def test_a_saved_result_is_tabulated_again_as_a_new_run_would_be(cells, run, tmp_path, paired, flags):
    command = [*run(People.make(identity=0.4), paired=paired), "--method", "e+lda"]
    cells(*command, "-o", tmp_path / "result.npz")
    again = cells("inspect", tmp_path / "result.npz", *flags.split(), "-o", tmp_path / "again.npz")
    assert again == cells(*command, *flags.split()) == cells("inspect", tmp_path / "again.npz")


def test_estimated_yaw_is_a_column(cells, heads):
    command = [
        "run",
        heads / "manifest.csv",
        *PIXELS,
        "--frame",
        "whole",
    ]
    sides = ["--bins", "-90,-5,5,90"]
    true = totals(cells(*command, "--by", "pose", *sides))
    command += ["--landmarks", heads / "landmarks.csv"]
    estimated = totals(cells(*command, "--by", "estimated_yaw", *sides))
    assert estimated["5 to 90"] == pytest.approx(true["5 to 90"], rel=0.1)
    assert {int(column) % 15 for column in totals(cells(*command, "--by", "estimated_yaw"))} == {0}


@pytest.mark.parametrize(
    ("paired", "flags", "cause"),
    [
        (True, "--combine mean", "combine does not apply"),
        (True, "--open-set", "open_set does not apply"),
        (True, "--train-share 0.3", "tested by their pairs"),
        (True, "--gallery pose=0", "tested by their pairs"),
        (False, "--repeats 3", "a split of its own"),
        (False, "--split-seed 3", "a split of its own"),
        (False, "--by absent", "no column 'absent'"),
        (False, "--by pose --by light --by subject", "at most 2"),
        (False, "--by light --pool-sides", "no sides to pool"),
        (False, "--seed 1 --seed 2", "--seed takes one value"),
        (False, "--set lights=07", "needs a protocol"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(pifr, run, paired, flags, cause):
    assert cause in pifr(*run(People.make(), paired=paired), *flags.split(), code=2).stderr


@pytest.mark.parametrize("has_split", [False, True])
def test_the_chosen_gallery_is_enrolled_and_named(pifr, cells, heads, unsplit, tmp_path, has_split):
    command = ["run", heads / "manifest.csv" if has_split else unsplit, *PIXELS, "--gallery", "pose=30,light=1"]
    printed = json.loads(pifr(*command, "--save-protocol", tmp_path / "mine.toml", "--format", "json").stdout)
    assert "The gallery holds 8 images of 8 subjects (pose 30, light 1)" in printed["experiments"][0]
    assert "of 8 subjects." in printed["experiments"][0] and "Chance at rank 1 is 12.5%" in printed["experiments"][0]
    assert cells("reproduce", tmp_path / "mine.toml") == cells(*command)


def test_repeats_draw_other_splits_and_the_first_is_the_saved_one(pifr, cells, unsplit, tmp_path):
    from pifr import api

    one = cells("run", unsplit, *PIXELS, "-o", tmp_path / "one.npz")["raw", "average"]
    three = cells("run", unsplit, *PIXELS, "--repeats", 3, "-o", tmp_path / "three.npz")["raw", "average"]
    assert three["total"] == 3 * one["total"] and "3 repeats" in three["spread"]["kind"]
    (first,), drawn = (api.Result.load(tmp_path / name).trials.values() for name in ("one.npz", "three.npz"))
    subjects = [tuple(trial.subjects) for trial in drawn]
    assert subjects[0] == tuple(first.subjects) and len(set(subjects)) == 3


@pytest.mark.parametrize("paired", [False, True])
def test_look_alikes_in_a_users_split_are_counted_and_the_figure_is_given_without_them(pifr, heads, tmp_path, paired):
    samples = pd.read_csv(heads / "manifest.csv", dtype=str).query(
        "split == 'gallery' or (split == 'probe' and pose == '60')"
    )
    samples["path"] = [
        shutil.copy(heads / path, tmp_path / f"{at}.png").name for at, path in enumerate(samples["path"])
    ]
    gallery = samples.query("split == 'gallery'")
    for path in gallery["path"]:
        Image.open(tmp_path / path).resize((72, 84)).save(tmp_path / f"copy{path}.jpg")
    copies = gallery.assign(path="copy" + gallery["path"] + ".jpg", split="probe", pose="60")

    def printed(listed):
        listed.to_csv(tmp_path / "list.csv", index=False)
        pairs = gallery.merge(listed.query("split == 'probe'"), "cross", suffixes=("", "2"))
        pairs = pairs.assign(same=pairs["subject"] == pairs["subject2"]).query("same or not path2.str.contains('copy')")
        pairs[["path", "path2", "same"]].set_axis(["first", "second", "same"], axis=1).assign(fold=1).to_csv(
            tmp_path / "pairs.csv", index=False
        )
        flags = ["--pairs", tmp_path / "pairs.csv"] * paired
        return json.loads(pifr("run", tmp_path / "list.csv", *PIXELS, *flags, "--format", "json").stdout)

    honest, flattered = printed(samples), printed(pd.concat([samples, copies]))
    figure = next(cell["value"] for cell in honest["cells"] if cell["column"] == "average")
    assert not any("looks like" in note for note in honest["notes"])
    (note,) = (note for note in flattered["notes"] if "looks like" in note)
    assert f"In {len(copies)} cases" in note
    assert float(note.rpartition(" ")[2].rstrip(".")) == pytest.approx(figure, abs=0.051)
    assert not np.isclose(flattered["cells"][0]["value"], figure)
