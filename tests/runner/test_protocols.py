"""The whole registry, and the licensed protocols on stand-in trees."""

import json

import numpy as np
import pandas as pd
import pytest

from pifr.datasets.synthetic.trees import write_tree
from pifr.features.stage import complete
from pifr.protocol.loading import load_protocol, paper_tables, protocol_names
from pifr.protocol.rows import choose_rows
from pifr.protocol.schema import Protocol
from pifr.runner.plan import plan_without_data
from pifr.runner.tabulating import promised

FEW_ENCODERS = ["rfsme.iterations=8", "rfsme.encoders=4", "rfsme.hidden=8"]
# Each tests ten people, so chance is 10%.
SMALL = {
    "dpfd-table1": ["subjects=22", "train_subjects=12", "pie_subjects=10"],
    "dpfd-table2": ["subjects=22", "train_subjects=12", "lights=06,07", "gallery_lights=06,07"],
    "dpfd-table3": ["subjects=22", "train_subjects=12", "repeats=2"],
    "rfsme-table1": ["subjects=22", "aligned_train_subjects=12", "nonaligned_train_subjects=12", *FEW_ENCODERS],
    "rfsme-table2": ["subjects=22", "train_subjects=12", *FEW_ENCODERS],
    "rfsme-table3": ["subjects=22", "train_subjects=12", "repeats=3", *FEW_ENCODERS],
}


def least_accuracy(name, row):
    """Faces that are not aligned are hard, and untrained features barely tell them apart."""
    if row in ("raw-nonaligned", "lbp-nonaligned", "hog-nonaligned"):
        return 12
    return 20 if row == "mvda" or row.endswith("nonaligned") else 60 if name.endswith("table1") else 30


def outline(protocol):
    return promised(plan_without_data(protocol)).summary


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    sizes = {"multipie": (22, (96, 72)), "pie": (10, (96, 72)), "scface": (22, (120, 160))}
    return {name: write_tree(name, folder / name, *size) for name, size in sizes.items()}


def options(name, trees):
    roots = [f"--data={dataset}={trees[dataset]}" for dataset in load_protocol(name).datasets]
    return [name, *roots, *(f"--set={setting}" for setting in SMALL[name])]


@pytest.mark.parametrize("name", protocol_names())
def test_every_protocol_is_whole(name):
    protocol = choose_rows(load_protocol(name))
    assert {name for row in protocol.rows.values() for name in row.tried_features} == set(protocol.features)
    assert all(complete(recipe).size for recipe in protocol.features.values())
    for row in outline(protocol).rows:
        assert set(row.published) <= set(row.columns)
        assert row.published or name not in paper_tables() or row.id in ("recommended", "kept-views")
        by_pose = [value for column, value in row.published.items() if column != "average"]
        if by_pose and "average" in row.published:  # a mistyped figure would show here
            assert np.mean(by_pose) == pytest.approx(row.published["average"], abs=0.11)


@pytest.mark.parametrize("name", protocol_names())
def test_a_users_row_never_pools_two_experiments_in_one_column(name):
    protocol = choose_rows(load_protocol(name), ["pca+euclidean"])
    assert Protocol.model_validate(protocol.model_dump()).rows.keys() == {"pca+euclidean"}


@pytest.mark.parametrize("name", paper_tables())
def test_the_papers_own_row_is_unmarked(name):
    (row,) = [row for row in outline(load_protocol(name)).rows if row.id == name.partition("-")[0]]
    assert row.marks == []


def test_rivals_that_get_more_than_the_image_are_marked():
    marks = {row.id: " ".join(row.marks) for name in paper_tables() for row in outline(load_protocol(name)).rows}
    assert {name for name in marks if "unlabelled" in marks[name]} == {"sgf", "gfk", "dictionary-path"}
    assert {name for name in marks if "true pose" in marks[name]} == {"light-field", "mvda", "clsda"}


@pytest.mark.parametrize("name", SMALL)
def test_a_licensed_protocol_runs_every_row_on_a_stand_in_and_shows_no_published_figure(pifr, cells, trees, name):
    measured, promised = cells("reproduce", *options(name, trees)), cells("protocols", "show", *options(name, trees))
    assert list(measured) == list(promised) == list(cells("protocols", "show", name))
    assert {(cell["data"], cell["published"]) for cell in measured.values()} == {("stand-in", None)}
    assert {cell["method"] for cell in measured.values() if cell["status"] == "skipped"} <= {"3dgem-no-glasses"}
    assert all(cell["value"] is None for cell in promised.values())
    scored = pd.DataFrame(measured.values()).query("status != 'skipped'").dropna(subset="value")
    means = scored.groupby("method")["value"].mean()
    assert set(means.index) == {method for method, _ in measured} - {"3dgem-no-glasses"}
    assert {row: mean for row, mean in means.items() if mean < least_accuracy(name, row)} == {}


def test_different_experiments_are_never_averaged(cells):
    assert [column for method, column in cells("protocols", "show", "dpfd-table3") if method == "lsml"] == [
        "1 Cam",
        "5 Cam",
    ]


def test_a_drawn_gallery_image_is_no_probe(cells, trees):
    cell = cells("reproduce", *options("rfsme-table3", trees)[:5], "--method", "raw")["raw", "average"]
    assert (cell["total"], cell["spread"]["kind"]) == (10 * 6 * 3, "standard deviation over 3 repeats")


def test_the_no_glasses_row_takes_a_list_as_a_spreadsheet_saves_it(pifr, cells, trees, tmp_path):
    shown = json.loads(pifr("protocols", "show", *options("rfsme-table1", trees), "--format", "json").stdout)
    first, second, *_ = shown["splits"][0]["gallery"]["subjects"]
    (tmp_path / "list.csv").write_text(f"No glasses;\r\n{int(first)};\r\n\r\n{second};\r\n", encoding="utf-8-sig")
    listed = ["--set", f"no_glasses={tmp_path / 'list.csv'}", "--method", "3dgem-no-glasses"]
    assert cells("reproduce", *options("rfsme-table1", trees)[:5], *listed)["3dgem-no-glasses", "15"]["total"] == 2


def test_what_is_missing_is_named_before_any_work(pifr, tmp_path):
    tree = write_tree("multipie", tmp_path / "multipie", 7, (32, 24))
    assert (
        "expects 337 subjects in multipie, and finds 7"
        in pifr("reproduce", "rfsme-table2", f"--data=multipie={tree}", code=2).stderr
    )
    gone = sorted(tree.rglob("*_01_01_080_07.png"))[0]
    gone.unlink()
    few = "--set=subjects=7", "--set=train_subjects=4"
    error = pifr("protocols", "show", "rfsme-table2", f"--data=multipie={tree}", *few, code=2).stderr
    assert f"subject {gone.name[:3]} pose -45 light 07" in error


def test_two_resolutions_and_two_datasets_go_through_the_stages(pifr, cells, trees, tmp_path):
    inputs = {
        "dpfd-table2": ("lsml", [("multipie", []), ("multipie", ["--low-resolution", "17x20"])]),
        "dpfd-table1": ("gfk", [("multipie", []), ("pie", [])]),
    }
    for name, (method, sources) in inputs.items():
        protocol = ["--protocol", name, *(f"--set={setting}" for setting in SMALL[name])]
        files = [tmp_path / "first.npz", tmp_path / "second.npz"]
        for file, (dataset, flags) in zip(files, sources, strict=True):
            pifr("features", trees[dataset], "--dataset", dataset, *protocol, *flags, "-o", file)
        pifr("train", method, files[0], *protocol, "-o", tmp_path / "model.npz", code=2)
        pifr("train", method, *files, *protocol, "-o", tmp_path / "model.npz")
        staged = cells("evaluate", *files, "--protocol", name, "--model", tmp_path / "model.npz")
        assert staged == cells("reproduce", *options(name, trees), "--method", method)


def test_the_two_multipie_settings_pool_both_sides_and_differ_in_their_sessions(pifr, tmp_path):
    tree = write_tree("multipie", tmp_path / "multipie", 4, (32, 24), every_view=True)
    totals = []
    for name, subjects in (("multipie-setting1", 3), ("multipie-setting2", 4)):
        settings = [f"--set={setting}" for setting in (f"subjects={subjects}", "train_subjects=1", "lights=06,07")]
        printed = pifr("reproduce", name, f"--data=multipie={tree}", *settings, "--method", "raw", "--format", "json")
        totals.append({cell["column"]: cell["total"] for cell in json.loads(printed.stdout)["cells"]})
    assert totals[0] == dict.fromkeys(["15", "30", "45", "60", "75", "90"], 2 * 2 * 2) | {"average": 48}
    assert totals[1]["90"] > 3 * 2 * 2


@pytest.mark.parametrize("name", ["cplfw", "calfw"])
def test_a_cross_lfw_list_runs_from_embeddings_with_both_kinds_of_pair_in_each_fold(cells, tmp_path, name):
    matched = [f"P{person}_{image}.jpg 1" for person in range(3000) for image in (1, 2)]
    mismatched = [
        f"P{(person + step) % 3000}_{image}.jpg 0" for person in range(3000) for step, image in ((0, 1), (7, 2))
    ]
    (tmp_path / f"pairs_{name.upper()}.txt").write_text("\n".join(matched + mismatched))
    people = np.random.default_rng(0).normal(size=(3000, 64))
    np.savez(tmp_path / "e.npz", ids=[line.split()[0] for line in matched], features=np.repeat(people, 2, axis=0))
    cell = cells("reproduce", name, f"--data={name}={tmp_path}", f"--features=e={tmp_path / 'e.npz'}", "--method=e")[
        "e", "average"
    ]
    assert (cell["correct"], cell["total"], cell["spread"]["kind"]) == (6000, 6000, "standard error over 10 folds")
