"""Protocol files, the cache, and users' own rows."""

import json
import shutil
from collections import defaultdict

import numpy as np
import pytest

from pifr.runner.training import Trainer

SMALL = """
extends = "demo"
experiments.main.divide.train = 8
rows = { pfd = false, dpfd = false, rfsme = false }
"""
PLUGIN = """
from dataclasses import dataclass
from pifr.api import Step

@dataclass
class Head(Step):
    width: int = 1920

    def fit(self, features):
        self.mean_ = features.mean(axis=0)
        return self

    def transform(self, features):
        return (features - self.mean_)[:, : self.width]
"""


@pytest.fixture
def small(heads, tmp_path, monkeypatch):
    """The arguments that run a small protocol on an empty cache."""
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    (tmp_path / "small.toml").write_text(SMALL)
    return ["reproduce", tmp_path / "small.toml", "--data", f"heads={heads}"]


def test_the_stages_give_reproduces_cells(pifr, cells, small, heads, tmp_path):
    protocol, features, model = ["--protocol", small[1]], tmp_path / "features.npz", tmp_path / "model.npz"
    pifr("features", heads, *protocol, "-o", features)
    pifr("train", "lsml", features, *protocol, "-o", model)
    assert cells("evaluate", features, *protocol, "--model", model) == cells(*small, "--method", "lsml")


def test_a_protocols_row_on_other_features_says_so(pifr, small, heads, tmp_path):
    features, protocol = tmp_path / "features.npz", ["--protocol", small[1], "--row", "raw"]
    for flags, noted in (([], False), (["--size", "100x120"], True)):
        pifr("features", heads, *protocol, *flags, "-o", features)
        assert ("not the protocol's (size" in pifr("evaluate", features, *protocol).stdout) == noted


def test_an_interrupted_run_goes_on_from_the_finished_fits(pifr, cells, small, monkeypatch):
    def interrupted(trainer, row):
        if row.steps:
            raise KeyboardInterrupt
        return test(trainer, row)

    test = Trainer.test
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "test", interrupted)
        pifr(*small, "-j", 1, code=130)
    assert "1 of 2 fits are in the cache" in pifr(*small).stderr
    resumed = cells(*small)
    pifr("cache", "--clear")
    assert cells(*small, "-j", 3) == resumed


def test_a_damaged_cache_entry_is_made_again(cells, small, tmp_path):
    before = cells(*small)
    for entry in (tmp_path / "cache").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:200])
    assert cells(*small) == before


def test_a_users_class_is_a_row_and_an_edit_to_it_is_noticed(pifr, cells, small, tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    whole = cells(*small, "--method", f"{plugin}:Head")["Head", "average"]
    plugin.write_text(PLUGIN.replace("1920", "   2"))
    assert cells(*small, "--plugin", plugin, "--method", "Head")["Head", "average"]["value"] < whole["value"]


def test_a_model_runs_a_plugin_only_when_the_user_names_it(pifr, head_features, tmp_path, monkeypatch):

    (tmp_path / "mine.py").write_text(PLUGIN)
    pifr("train", tmp_path / "mine.py", head_features, "-o", tmp_path / "model.npz")
    monkeypatch.setattr("pifr.plugins._registered", defaultdict(dict))
    evaluate = ["evaluate", head_features, "--model", tmp_path / "model.npz"]
    assert "--plugin" in pifr(*evaluate, code=2).stderr
    assert "Head(width=1920)" in pifr(*evaluate, "--plugin", tmp_path / "mine.py").stdout


def test_an_entry_point_is_a_method(cells, small, tmp_path, monkeypatch):
    (tmp_path / "site" / "lab-1.dist-info").mkdir(parents=True)
    (tmp_path / "site" / "lab-1.dist-info" / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "site" / "lab-1.dist-info" / "entry_points.txt").write_text("[pifr.methods]\nhead = lab_methods:Head\n")
    (tmp_path / "site" / "lab_methods.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert cells(*small, "--method", "head+lda")["head+lda", "average"]["value"] > 50


def test_a_crash_never_exits_1(pifr, small, tmp_path):
    (tmp_path / "broken.py").write_text(PLUGIN.replace("features.mean(axis=0)", "1 / 0"))
    assert "ZeroDivisionError" in pifr(*small, "--method", tmp_path / "broken.py", code=70).stderr


def test_embeddings_join_by_id_and_need_no_images(pifr, cells, tmp_path):
    ids = np.array([f"obj{subject}__{view}.png" for subject in range(1, 21) for view in range(72)])
    features = np.repeat(np.eye(20), 72, axis=0)
    order = np.random.default_rng(0).permutation(len(ids))
    run = ["reproduce", "dpfd-table4", "--features", f"mine={tmp_path / 'e.npz'}", "--method", "mine"]
    np.savez(tmp_path / "e.npz", ids=ids[order], features=features[order])
    cell = cells(*run)["mine", "average"]
    assert (cell["correct"], cell["total"], cell["published"]) == (680, 680, None)
    for rows, cause in ((np.delete(np.arange(1440), 5), "subject 1 view 5"), ([*range(1440), 5], "obj1__5.png")):
        np.savez(tmp_path / "e.npz", ids=ids[rows], features=features[rows])
        assert cause in pifr(*run, code=2).stderr


def test_tuning_never_reads_a_test_image(pifr, small, heads, tmp_path):
    copy = shutil.copytree(heads, tmp_path / "copy")
    tune = ["tune", small[1], "--method", "lsml", "--grid", "components=1,2,60", "--format", "json", "--data"]
    expected = json.loads(pifr(*tune, f"heads={heads}").stdout)
    for image in sorted(copy.rglob("*.png"))[8 * 18 :]:
        image.write_bytes(b"")
    assert json.loads(pifr(*tune, f"heads={copy}").stdout) == expected
    assert expected["best"] == {"lsml.components": 60}


def test_a_row_can_tune_itself_on_each_splits_training_data(pifr, small):
    small[1].write_text(
        SMALL.replace("rfsme = false", 'rfsme = false, lsml = { tune = true, grid = { "lsml.components" = [1, 60] } }')
    )
    assert json.loads(pifr(*small, "--format", "json").stdout)["rows"][1]["tuned"] == {"lsml.components": [60]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title = ", "not valid TOML"),
        ('extends = "small.toml"', "extends itself"),
        ('extends = "absent.toml"', "extends: there is no"),
        ('extends = "demo"\nexperiments.main.colour = 1', "experiments.main.colour: no such key"),
        (
            'extends = "demo"\nexperiments.main.divide.train = "$n"',
            "experiments.main.divide.train: there is no setting",
        ),
        ('extends = "demo"\nrows.raw.features = "hog"', "rows.raw.features"),
        ('extends = "demo"\nrows.raw.steps = [{ components = 3 }]', "rows.raw.steps"),
        ('extends = "demo"\nrows.raw.steps = [{ step = "pca", components = -3 }]', "pca.components"),
        ('extends = "demo"\nrows.raw.steps = ["evil.py:Evil"]', "no method"),
        ('extends = "demo"\nfeatures.sift.size = "big"', "features.sift.size"),
    ],
)
def test_a_faulty_protocol_is_named_with_its_key_and_cause(pifr, small, text, cause):
    small[1].write_text(text)
    (line,) = pifr(*small, code=2).stderr.splitlines()
    assert "small" in line
    assert cause in line


def test_tables_says_what_is_missing_and_where_to_apply(pifr):
    lines = pifr("tables").stderr.splitlines()
    assert len(lines) == 8
    assert (
        "PIE" in lines[0] and "Multi-PIE" in lines[0] and "scface.org" in lines[2] and "pifr fetch coil20" in lines[3]
    )


def test_fetch_says_where_to_apply_for_a_licensed_set_and_refuses_a_wrong_archive(pifr, tmp_path):
    assert "apply" in pifr("fetch", "multipie", code=2).stderr
    (tmp_path / "coil-20-proc.zip").write_bytes(b"other")
    assert "SHA" in pifr("fetch", "coil20", "--from", tmp_path, "--to", tmp_path / "coil", code=2).stderr
    assert not list((tmp_path / "coil").glob("*"))


def test_coil20_reaches_the_papers_figure_by_either_route(pifr, cells, real_data, tmp_path):
    root, features, model = real_data("coil20"), tmp_path / "features.npz", tmp_path / "model.npz"
    whole = cells("reproduce", "dpfd-table4", "--data", f"coil20={root}", "--method", "dpfd")
    assert (whole["dpfd", "average"]["total"], whole["dpfd", "average"]["data"]) == (680, "real")
    assert whole["dpfd", "average"]["value"] > 82.2 - 2
    pifr("features", root, "--dataset", "coil20", "--extractor", "pixels", "--size", "32x32", "-o", features)
    pifr("train-dpfd", features, "--protocol", "dpfd-table4", "-o", model)
    assert cells("evaluate", features, "--protocol", "dpfd-table4", "--model", model) == whole
