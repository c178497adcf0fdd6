"""A row that chooses its features on the training subjects."""

import json

import pytest

PROTOCOL = """
title = "Two sizes"
data.own.source = "{source}"
experiments.main = {{ dataset = "own", divide = {{ pick = "first", train = 7 }}, train = [{{}}], gallery.where.pose = 0, probe.where.pose = [-15, 15] }}
features.tiny = {{ extractor = "pixels", size = "2x1" }}
features.large = {{ extractor = "hog", size = "{size}" }}
rows.tiny = {{ features = "tiny", steps = {steps} }}
rows.large = {{ features = "large", steps = {steps} }}
rows.either = {{ features = "tiny", steps = {steps}, tune = true, grid.features = ["tiny", "{other}"] }}
"""  # noqa: E501


@pytest.fixture
def protocol(heads, tmp_path):
    def write(size="40x40", steps="[]", other="large"):
        source = (heads / "manifest.csv").as_posix()
        (tmp_path / "two.toml").write_text(PROTOCOL.format(source=source, size=size, steps=steps, other=other))
        return tmp_path / "two.toml"

    return write


@pytest.mark.parametrize("steps", ["[]", '["lda"]'])
def test_the_row_gives_the_figure_of_the_features_that_it_chose(pifr, cells, protocol, steps):
    for size in ("40x40", "60x60"):  # the second run must not take the first one's choice from the cache
        file = protocol(size, steps)
        alone, table = cells("reproduce", file, "--method", "either"), cells("reproduce", file)
        values = {row: table[row, "average"]["value"] for row in ("tiny", "large", "either")}
        assert alone["either", "average"]["value"] == values["either"] == values["large"] > values["tiny"]
    notes = pifr("reproduce", file, "--method", "either").stdout
    assert "hog(" in notes and "features from large" in notes


def test_tune_ranks_the_features(pifr, protocol):
    printed = json.loads(pifr("tune", protocol(), "--method", "either", "--format", "json").stdout)
    assert [one["parameters"] for one in printed["candidates"]] == [{"features": "large"}, {"features": "tiny"}]


def test_unknown_features_are_named(pifr, protocol):
    assert "there is no 'huge'" in pifr("reproduce", protocol(other="huge"), code=2).stderr


def test_the_stage_commands_use_the_features_that_they_are_given(pifr, cells, protocol, heads, tmp_path):
    row = "--protocol", protocol(), "--row", "either"
    pifr("features", heads / "manifest.csv", *row, "-o", tmp_path / "f.npz")
    staged = cells("evaluate", tmp_path / "f.npz", *row)["either", "average"]["value"]
    assert staged == cells("reproduce", protocol(), "--method", "tiny")["tiny", "average"]["value"]
