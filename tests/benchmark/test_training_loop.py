import shutil

import numpy as np
import pytest

from benchmarks.peers import insightface as plain
from pifr import api


def test_each_epoch_measures_the_live_model_from_memory_and_writes_nothing(val, tmp_path, monkeypatch, network):
    folder = shutil.copytree(val, tmp_path / "val")
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    validate, weights = api.Benchmark(folder), np.zeros(147)
    shutil.rmtree(folder)

    def model(batch):
        return network(batch) * weights

    for trained in (5, 147):
        weights[:trained] = 1
        figures = validate(model)
        assert list(figures) == ["cfp_fp/accuracy", "lfw/accuracy", "average/accuracy"]
        assert figures["lfw/accuracy"] == pytest.approx(plain.score_pack(plain.load_pack(val / "lfw.bin"), model)[0])
    assert not any(tmp_path.iterdir())


def test_a_module_is_measured_in_eval_mode_and_left_as_it_was(val):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 4, 16, 16), torch.nn.BatchNorm2d(4), torch.nn.Dropout(), torch.nn.Flatten()
    model = torch.nn.Sequential(*layers)
    layers[2].eval()
    figures = api.Benchmark(val / "lfw.bin")(model)
    assert [part.training for part in model.modules()] == [True, True, True, False, True]
    assert not layers[1].num_batches_tracked
    with torch.no_grad():
        expected, _ = plain.score_pack(plain.load_pack(val / "lfw.bin"), model.eval(), torch.from_numpy)
    assert figures["lfw/accuracy"] == pytest.approx(expected)


def test_a_model_of_another_size_gets_its_own_crops(val):
    shapes = set()

    def model(batch):
        shapes.add(batch.shape[1:])
        return batch.reshape(len(batch), -1)[:, ::97]

    validate = api.Benchmark(val / "lfw.bin")
    assert validate(api.network(model, size=(96, 112)))["lfw/accuracy"] > 55
    assert shapes == {(3, 112, 96)}


def test_a_bad_set_is_refused_before_training_and_a_diverged_model_when_it_is_met(val, tmp_path):
    (tmp_path / "cut.bin").write_bytes((val / "lfw.bin").read_bytes()[:999])
    with pytest.raises(api.InputError, match="truncated"):
        api.Benchmark([val, tmp_path / "cut.bin"])
    with pytest.raises(api.InputError, match="NaN"):
        api.Benchmark(val / "lfw.bin")(lambda batch: batch[:, 0, 0] * np.nan)


@pytest.mark.parametrize("options", [{"size": "96x112"}, {"parameters": {"size": "96x112"}}])
def test_the_crops_are_decoded_ahead_at_the_size_asked_for(val, monkeypatch, options):
    validate = api.Benchmark(val / "lfw.bin", **options)
    monkeypatch.setattr("pifr.benchmark.crops.decode", None)
    assert validate(lambda batch: batch.reshape(len(batch), -1)[:, ::97])["lfw/accuracy"] > 55
