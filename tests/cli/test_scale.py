"""Memory follows a block of the work, and not the whole of it."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from pifr import memory
from pifr.features import stage
from pifr.tasks import identification


def peak_bytes(work):
    work()  # so that imports do not count
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_features_go_to_disk_as_they_are_made(pifr, tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "_BLOCK_BYTES", 1 << 20)
    monkeypatch.setattr(stage, "_PART_BYTES", 4 << 20)
    for number in range(200):
        Image.fromarray(np.full((8, 8), number, np.uint8)).save(tmp_path / f"{number % 7}_{number}.png")
    arguments = ["--pattern", "{subject}_{}.png", "--extractor", "pixels", "--size", "256x256", "-j", 2]
    peak = peak_bytes(lambda: pifr("features", tmp_path, *arguments, "-o", tmp_path / "features.npz"))
    assert peak < (tmp_path / "features.npz").stat().st_size / 4


def test_probes_are_scored_in_blocks_that_change_no_figure(cells, vectors, monkeypatch):
    gallery, probes, random = 3000, 6000, np.random.default_rng(0)
    people = random.normal(size=(gallery, 8))
    rows = [(subject, 0, "gallery", vector) for subject, vector in enumerate(people)]
    rows += [(n % gallery, 0, "probe", random.normal(people[n % gallery], 0.4)) for n in range(probes)]
    features = vectors(rows)
    whole = cells("evaluate", features)
    monkeypatch.setattr(identification, "MAX_KEPT_SCORES", 0)
    monkeypatch.setattr(identification, "_BLOCK_SCORES", 100_000)
    assert cells("evaluate", features) == whole
    assert peak_bytes(lambda: cells("evaluate", features, "-j", 2)) < gallery * probes * 4 / 3


@pytest.mark.parametrize("command", [["train", "lda"], ["train-dpfd"], ["train-rfsme"]])
def test_training_that_cannot_fit_says_so_and_writes_nothing(pifr, head_features, tmp_path, monkeypatch, command):
    monkeypatch.setattr(memory, "_SMALL_BYTES", 0)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    refusal = pifr(*command, head_features, "-o", tmp_path / "model.npz", code=2).stderr
    assert "training on" in refusal and "GB of memory" in refusal
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["train", "lda"], ["evaluate"]])
def test_the_stage_commands_need_no_cache_to_write_in(pifr, head_features, tmp_path, monkeypatch, command):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "file/cache"))
    pifr(*command, head_features, "-o", tmp_path / "out.npz")
    assert (tmp_path / "out.npz").exists()


def test_a_candidate_that_cannot_fit_stops_the_tuning_and_is_not_passed_over(pifr, head_features, tmp_path):
    (tmp_path / "greedy.py").write_text(
        "from pifr import memory\n"
        "class Greedy:\n"
        "    def __init__(self, power=1): self.power = power\n"
        "    def fit(self, features): memory.require(10.0**self.power, 'greed')\n"
    )
    arguments = ["tune", head_features, "--method", tmp_path / "greedy.py", "--grid"]
    pifr(*arguments, "power=1,2")
    assert "greed needs" in pifr(*arguments, "power=1,16", code=2).stderr
