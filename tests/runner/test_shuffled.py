"""With the tested images dealt out at random, every row of every built-in protocol scores chance.

It is the files' contents that are shuffled, image by image, while names, labels and order stay. Whatever reached a
method from those, or from training on the test, would still agree with the labels that are scored. Shuffling the labels
after the run would hide such a leak, and shuffling whole subjects would leave the task as it was.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from pifr.protocol.loading import load_protocol, protocol_names
from pifr.protocol.schema import Protocol
from pifr.protocol.writing import write_protocol
from pifr.results.result import Result
from pifr.runner import jobs as runner
from tests.imitations import LIGHTS, SIZE, write_imitation

# How often an honest row may fall outside its bounds, on either side.
ODDS = 1e-5


def shrunk(name, datasets, folder):
    """The protocol with all its rows and steps, for fewer subjects, lights and repeats, on the images' pixels."""
    protocol = load_protocol(name).model_dump()
    subjects = {key: dataset.samples["subject"].unique() for key, dataset in datasets.items()}
    for experiment in protocol["experiments"].values():
        experiment["expect_subjects"] = {}
        experiment["draws"] = experiment["draws"] and 2
        if divide := experiment["divide"]:
            pool = subjects[divide["dataset"] or experiment["dataset"]]
            divide |= {"train": len(pool) // 2, "repeats": min(divide["repeats"], 2)}
        if experiment["only_subjects"] is not None:
            (folder / "subjects.txt").write_text("\n".join(subjects[experiment["dataset"]]))
            experiment["only_subjects"] = str(folder / "subjects.txt")
        for selection in experiment["train"] + experiment["gallery"] + experiment["probe"]:
            if len(selection["where"].get("light", [])) > len(LIGHTS):
                selection["where"]["light"] = LIGHTS
    for row in protocol["rows"].values():
        row["features"] = "pixels"
        if "features" in row["grid"]:
            row["grid"]["features"] = ["pixels"]
    return protocol | {
        "features": {"pixels": {"extractor": "pixels", "frame": "whole", "size": SIZE, "yaw": True}},
        "landmarks": "annotations",
        "annotations": {key: str(folder / f"{key}.npz") for key in datasets},
        "metrics": [],
    }


def shuffle_tested_images(result, datasets):
    """Within each pose, so that poses stay true."""
    tested = pd.concat(trial.tested for trial in result.trials.values())
    rng = np.random.default_rng(0)
    for name, dataset in datasets.items():
        samples = dataset.subset(tested.loc[tested["dataset"] == name, "id"]).samples
        for _, ids in samples.groupby("pose")["id"]:
            paths = [dataset.root / sample_id for sample_id in ids]
            contents = [path.read_bytes() for path in paths]
            for path, other in zip(paths, rng.permutation(len(paths)), strict=True):
                path.write_bytes(contents[other])


def against_chance(result):
    """By row, and by column where those are experiments: -1, 0 or 1 for a figure below, within or above chance.

    The bounds are the binomial's. Repeats reuse their probes, so their mean gets the bounds of a single one.
    """
    verdicts = {}
    for cell in result.summary.cells:
        columns = result.row(cell.method).columns
        if cell.column in columns and (cell.column == "average" or "average" not in columns):
            attempts = result.attempts(cell.method)
            attempts = attempts[(attempts["column"] == cell.column) | (cell.column == "average")]
            if "same" in attempts:
                count, chance = len(attempts), 0.5
            else:
                count = attempts.groupby(["trial", "draw"]).size().min()
                chance = 1 / len(result.trials[attempts["trial"].iloc[0]].subjects)
            low, high = 100 * binom.ppf([ODDS, 1 - ODDS], count, chance) / count
            verdicts[cell.method, cell.column] = (cell.value > high + 1e-6) - (cell.value < low - 1e-6) * 1
    return verdicts


@pytest.fixture
def before_and_after_shuffling(pifr, tmp_path):
    def run(name, edit=lambda protocol: None):
        datasets = {key: write_imitation(key, tmp_path / key) for key in load_protocol(name).datasets}
        protocol = shrunk(name, datasets, tmp_path)
        edit(protocol)
        write_protocol(Protocol(**protocol), tmp_path / "small.toml")

        def reproduce():
            roots = [f"--data={key}={tmp_path / key}" for key in datasets]
            pifr("reproduce", tmp_path / "small.toml", *roots, "-j", 1, "-o", tmp_path / "result.npz")
            return Result.load(tmp_path / "result.npz")

        before = reproduce()
        assert before.outcomes.keys() == protocol["rows"].keys()
        shuffle_tested_images(before, datasets)
        return against_chance(before), against_chance(reproduce())

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", protocol_names())
def test_every_row_beats_chance_until_the_tested_images_are_shuffled(before_and_after_shuffling, name):
    before, after = before_and_after_shuffling(name)
    assert {row for row, _ in before} == load_protocol(name).rows.keys()
    assert before == dict.fromkeys(before, 1)
    assert after == dict.fromkeys(before, 0)


@pytest.mark.parametrize("leaks", [False, True])
def test_training_on_the_test_would_beat_chance_in_spite_of_shuffling(
    before_and_after_shuffling, monkeypatch, tmp_path, leaks
):
    def only_lda(protocol):
        protocol["rows"] = {"lda": protocol["rows"]["lda"] | {"tune": False}}

    class Leaking(runner.Trainer):
        def __init__(self, split, *rest):
            super().__init__(replace(split, train=split.tested), *rest)

    if leaks:
        monkeypatch.setattr(runner, "Trainer", Leaking)
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    assert before_and_after_shuffling("rfsme-table3", only_lda)[1] == {("lda", "average"): int(leaks)}
