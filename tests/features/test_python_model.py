import itertools
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

from pifr.errors import InputError, UnavailableError
from pifr.features.describer import Describer
from pifr.features.models import model_name, model_recipe, network
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, is_cacheable
from pifr.parallel import workers
from pifr.plugins import load_plugin
from tests.describing import open_model

CROPS = np.random.default_rng(0).integers(256, size=(41, 12, 10, 3), dtype=np.uint8)
SCALED = (CROPS.transpose(0, 3, 1, 2) / 127.5 - 1).astype(np.float32)
MEANS = SCALED.mean(axis=(2, 3))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch")


@pytest.fixture
def module(torch):
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten(), nn.Linear(320, 5))


def means(batch):
    return batch.mean(axis=(2, 3))


def embed(model, crops=CROPS, **options):
    with open_model(model, size="10x12", **options) as describer:
        return describer.embed(crops)


def split(batch):
    length = np.linalg.norm(means(batch), axis=1, keepdims=True)
    return means(batch) / length, length


def tokens(batch):
    return np.stack([means(batch), 1 - means(batch)], axis=1)


@pytest.mark.parametrize("batch", [1, 2, 3, None])
@pytest.mark.parametrize(
    "function",
    [
        means,
        split,
        lambda batch: list(means(batch)),
        lambda batch: means(batch).tolist(),
        lambda batch: means(batch).squeeze(),
        lambda batch: (batch, means(batch), None),
        lambda batch: {"last_hidden_state": -tokens(batch), "pooler_output": means(batch)},
        lambda batch: {"last_hidden_state": tokens(batch), "hidden_states": (batch,)},
    ],
)
def test_the_usual_forms_of_output_give_the_raw_embedding(function, batch):
    np.testing.assert_allclose(embed(function, batch=batch), MEANS, atol=1e-6)


def test_mirror_fusion_is_on_the_raw_embeddings():
    def left(batch):
        return split(batch[..., :4])

    expected = (means(SCALED[..., :4]) + means(SCALED[..., -4:])) / 2
    np.testing.assert_allclose(embed(left, flip=True), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: means(batch) * np.nan, "NaN"),
        (lambda batch: means(batch)[1:], "one row for each image"),
        (lambda batch: None, "must return an array"),
        (lambda batch: (means(batch), means(batch)), "set output to one of: 0"),
        (lambda batch: batch.cuda(), "failed on a NumPy array.* AttributeError"),
    ],
)
def test_a_faulty_network_gets_one_clear_error(function, message):
    with pytest.raises(InputError, match=message):
        embed(function)


def test_a_module_runs_in_eval_mode_and_is_left_as_it_was(torch, module):
    with torch.no_grad():
        expected = module.eval()(torch.from_numpy(SCALED)).numpy()
    module.train()[1].eval()
    graded, threads = [], torch.get_num_threads()
    module.register_forward_hook(lambda *given: graded.append(given[2].requires_grad))
    before = [part.training for part in module.modules()], [one.data_ptr() for one in module.parameters()]
    with workers(2):
        for model in (module, module.forward, lambda batch: module(torch.from_numpy(batch))):
            np.testing.assert_allclose(embed(model, device="cpu"), expected, atol=1e-5)
        with pytest.raises(InputError, match="failed on a tensor"):
            embed(module, CROPS[:, :5])
    assert ([part.training for part in module.modules()], [one.data_ptr() for one in module.parameters()]) == before
    assert graded and not any(graded) and torch.get_num_threads() == threads


def test_workers_change_no_bit_even_where_a_module_keeps_state(torch, module):
    class Hooked(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = module

        def forward(self, batch):
            self.kept = self.inner(batch)
            time.sleep(0.002)
            return self.kept

    with workers(1):
        expected = embed(module)
    with workers(4):
        np.testing.assert_array_equal(embed(module), expected)
        np.testing.assert_array_equal(embed(Hooked()), expected)


def test_an_error_in_one_batch_lets_no_other_run_in_training_mode(torch):
    modes, calls = [], itertools.count()

    class Failing(torch.nn.Module):
        def forward(self, batch):
            number = next(calls)
            time.sleep({0: 0, 1: 0.02, 2: 0.02}.get(number, 0.2))
            modes.append(self.training)
            return batch.flatten(1) * (np.nan if number == 1 else 1)

    with workers(4), pytest.raises(InputError, match="NaN"):
        embed(Failing(), batch=1)
    time.sleep(0.3)
    assert len(modes) > 2 and not any(modes)


def test_exported_and_wrapped_modules_run_too(torch, module):
    expected = embed(module)
    any_batch = [{0: torch.export.Dim.DYNAMIC}]
    exported = torch.export.export(module.eval(), (torch.zeros(2, 3, 12, 10),), dynamic_shapes=any_batch)
    for form in (torch.nn.DataParallel(module), exported.module()):
        np.testing.assert_allclose(embed(form), expected, atol=1e-5)


def test_a_scaling_that_is_meant_for_pixels_from_0_to_1_is_refused():
    with pytest.raises(InputError, match="multiply both by 255"):
        embed(means, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


def test_a_gpu_is_never_replaced_by_the_cpu(module):
    with pytest.raises(UnavailableError, match="PyTorch cannot use the device cuda:99"):
        embed(module, device="cuda:99")
    with pytest.raises(InputError, match="cannot move the function"):
        embed(means, device="cuda")


def test_a_recipe_holds_for_one_set_of_weights(module):
    recipe = complete(model_recipe(module, size="10x12"))
    assert not is_cacheable(recipe)
    module[0].bias.data += 1
    with pytest.raises(InputError, match="not the network that the recipe records"), Describer(recipe):
        pass


def test_two_live_functions_of_one_name_stay_apart():
    functions = [lambda batch, sign=sign: sign * means(batch) for sign in (1, -1)]
    for sign, recipe in zip((1, -1), [complete(model_recipe(one)) for one in functions], strict=True):
        with Describer(recipe) as describer:
            np.testing.assert_allclose(describer.embed(CROPS), sign * MEANS, atol=1e-6)


SOURCE = """
from pathlib import Path
from pifr.features.models import network
Path(__file__).with_suffix(".ran").touch()
def model(batch):
    return batch.mean(axis=(2, 3))
def built():
    return model
class Built:
    def __call__(self, batch):
        return model(batch)
stated = network(lambda batch: model(batch)[:, ::-1] * 2 - 1, scaling="unit", channels="bgr")
"""


@pytest.mark.parametrize("name", ["", ":model", ":built", ":Built", ":stated"])
def test_a_file_names_a_network_or_what_builds_one(tmp_path, name):
    (tmp_path / "net.py").write_text(SOURCE)
    np.testing.assert_allclose(embed(f"{tmp_path}/net.py{name}"), MEANS, atol=1e-6)
    assert model_name(f"{tmp_path}/net.py{name}") == (name[1:] or "net")


def test_options_that_are_given_later_win():
    np.testing.assert_allclose(embed(network(means, channels="bgr"), channels="rgb"), MEANS, atol=1e-6)


def test_a_recipe_alone_never_runs_a_file(tmp_path):
    (path := tmp_path / "unnamed.py").write_text(SOURCE)
    recipe = complete(Recipe(extractor="network", parameters={"file": str(path), "name": "model"}))
    for refused in (recipe, Recipe(extractor=f"{path}:model")):
        with pytest.raises(InputError, match="--plugin"), Describer(refused):
            pass
    assert not path.with_suffix(".ran").exists()
    load_plugin(path)
    with Describer(recipe) as describer:
        np.testing.assert_allclose(describer.embed(CROPS), MEANS, atol=1e-6)


def test_a_network_from_a_file_reaches_another_process(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    with Describer(complete(model_recipe(f"{tmp_path}/net.py:stated"))) as describer:
        sent, expected = pickle.dumps((describer, CROPS)), describer.describe(CROPS)
    code = "import pickle, sys; one, x = pickle.load(sys.stdin.buffer); sys.stdout.buffer.write(one.describe(x))"
    assert subprocess.check_output([sys.executable, "-c", code], input=sent) == expected.tobytes()
