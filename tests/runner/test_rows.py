"""A row's figure depends on that row alone, and on the right features."""

import json

import numpy as np
import pytest

from pifr.chain.link import Link
from pifr.chain.registry import METHODS
from pifr.methods.grids import USUAL_GRIDS
from tests.people import People

ASKS_FOR = "class Asking:\n    def transform(self, features, {0}):\n        return features + ({0} == '1')[:, None]\n"


@pytest.fixture
def sources(tmp_path):
    return People.make(identity=0.4).write_sources(tmp_path)


def test_a_row_is_the_same_alone_and_among_others(cells, heads, tmp_path, monkeypatch):
    rows = ["lda", "recommended", "pixels+lda", "hog(cell=16)", "pca+lda", "pca+lsml", "raw"]
    run = ["run", heads / "manifest.csv", "--size", "32x32"]
    together = cells(*run, *(word for row in rows for word in ("--method", row)))
    for row in rows:
        monkeypatch.setenv("PIFR_CACHE", str(tmp_path / str(rows.index(row))))
        alone = cells(*run, "--method", row)
        assert alone == {key: cell for key, cell in together.items() if key[0] == row}


def test_one_method_runs_with_two_settings(cells, sources):
    few, many = "pca(components=2)+lda", "pca(components=20, whiten=0.5)+lda"
    both = cells("run", *sources, "--method", few, "--method", many, "--set", "pca.components=5")
    settings = ["--set", "pca.components=20", "--set", "pca.whiten=0.5"]
    alone = cells("run", *sources, "--method", "pca+lda", *settings)["pca+lda", "average"]["value"]
    assert both[few, "average"]["value"] != both[many, "average"]["value"] == alone


def test_a_method_that_does_not_suit_the_data_costs_only_its_own_row(pifr, cells, tmp_path):
    sources = People.make().labelled("who >= 0", pose="").write_sources(tmp_path)
    table = cells("run", *sources, "--method", "dpfd", "--method", "lda", "-o", tmp_path / "result.npz")
    assert table["lda", "average"]["status"] == "measured"
    assert table["dpfd", "average"]["status"] == "not applicable"
    assert "needs a pose" in table["dpfd", "average"]["reason"]
    assert cells("inspect", tmp_path / "result.npz", "--metric", "rank-1") == table
    assert "needs a pose" in pifr("run", *sources, "--method", "e+dpfd", code=2).stderr


def test_a_faulty_method_is_not_passed_off_as_unsuited(pifr, sources, tmp_path):
    (tmp_path / "short.py").write_text(
        "class Short:\n    def transform(self, features):\n        return features[1:]\n"
    )
    assert "shape" in pifr("run", *sources, "--method", tmp_path / "short.py", "--method", "lda", code=2).stderr


def test_a_method_can_ask_for_a_column_and_is_marked(pifr, sources, tmp_path):
    (tmp_path / "asking.py").write_text(ASKS_FOR.format("light"))
    printed = json.loads(pifr("run", *sources, "--method", tmp_path / "asking.py", "--format", "json").stdout)
    assert printed["rows"][0]["marks"] == ["needs the probe's light"]


@pytest.mark.parametrize("column", ["subject", "subjects", "id", "split", "absent"])
def test_no_column_tells_a_method_who_is_in_a_test_image(pifr, sources, tmp_path, column):
    (tmp_path / "asking.py").write_text(ASKS_FOR.format(column))
    assert f"asks for {column!r}" in pifr("run", *sources, "--method", tmp_path / "asking.py", code=2).stderr


def test_two_datasets_with_the_same_ids_need_a_file_each(pifr, cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    protocol, people = "", {"a": People.make(identity=0.9), "b": People.make(identity=0)}
    for name, own in people.items():
        (tmp_path / name).mkdir()
        own.samples[["path", "subject", "split"]].to_csv(f"{name}/list.csv", index=False)
        np.savez(f"{name}.npz", ids=own.samples["path"].to_numpy(str), features=own.features)
        protocol += f'[data.{name}]\nsource = "{name}/list.csv"\n[experiments.{name}]\ndataset = "{name}"\n'
        protocol += f'column = "{name}"\ngallery.among.split = "gallery"\nprobe.among.split = "probe"\n'
    (tmp_path / "two.toml").write_text(protocol)
    assert "e:DATASET=FILE" in pifr("reproduce", "two.toml", "--features", "e=a.npz", code=2).stderr
    assert "e:DATASET=FILE" in pifr("reproduce", "two.toml", "--features", "e:a=a.npz", code=2).stderr
    apart = cells("reproduce", "two.toml", "--features", "e:a=a.npz", "--features", "e:b=b.npz")
    assert apart["e", "a"]["value"] > 90 > 50 > apart["e", "b"]["value"]
    ids = [f"{name}/{path}" for name, own in people.items() for path in own.samples["path"]]
    np.savez("both.npz", ids=ids, features=np.concatenate([own.features for own in people.values()]))
    assert cells("reproduce", "two.toml", "--features", "e=both.npz") == apart


@pytest.mark.parametrize("method", METHODS.builtin)
def test_every_method_with_parameters_has_a_grid_that_starts_at_its_defaults(method):
    defaults = Link.build({"step": method}).spec
    assert (method in USUAL_GRIDS) == (len(defaults) > 1)
    for key, values in USUAL_GRIDS.get(method, {}).items():
        assert [Link.build({"step": method, key: value}).spec[key] for value in values] == [defaults[key], *values[1:]]


def test_tuning_needs_no_grid(pifr, sources):
    tried = json.loads(pifr("tune", *sources, "--method", "e+pca+lda", "--format", "json").stdout)["candidates"]
    assert len(tried) == 6 and tried[0]["parameters"].keys() == {"lda.pca_components", "lda.ridge"}


@pytest.mark.parametrize("others", [[], ["--method", "raw"]])
def test_the_frame_reaches_a_row_that_names_its_own_extractor(cells, heads, others):
    run = ["run", heads / "manifest.csv", "--crop", "40x40"]
    named = cells(*run, *others, "--method", "pixels")["pixels", "average"]["value"]
    assert named == cells(*run, "--extractor", "pixels", "--method", "raw")["raw", "average"]["value"]
    assert named != cells(*run[:2], "--method", "pixels")["pixels", "average"]["value"]
