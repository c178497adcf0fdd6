"""No model depends on the test. Each check is also shown to catch a leak that is planted for it."""

import json

import numpy as np
import pytest
import tomli_w

from pifr.chain.chain import Chain
from pifr.chain.registry import METHODS
from pifr.runner import training
from pifr.tasks.registry import TASKS as TASK_CLASSES
from tests.people import QUICK, TEST, TESTED_FOLD, TESTERS, TRAINERS, WIDTH, People, tunable

TASKS = pytest.mark.parametrize("task", ["identification", "verification"])
EXPERIMENTS = {
    "identification": {role: {"among": {"split": role}} for role in ("train", "gallery", "probe")},
    "verification": {"task": "verification"},
}
# Steps that go round pifr, to the features file in the working folder.
LEAKY = """
import numpy as np

class ByImages:
    def fit(self, features):
        self.mean_ = np.load("features.npz")["features"].mean(axis=0)

class ByLabels:
    def fit(self, features):
        self.last_subjects_ = np.load("features.npz")["samples"]["subject"][-9:]

class ByThreshold:
    @property
    def threshold_(self):
        return float(np.load("features.npz")["features"].mean())

    def compare_pairs(self, first, second):
        return (first * second).sum(axis=1)
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """By task: the people as given, with other labels on the tested images, and with another test altogether."""
    given, rng = People.make(identity=0.4), np.random.default_rng(1)
    strangers = [f"x{number}" for number in rng.permutation(len(given.samples)) % TESTERS]
    relabelled = given.labelled(TEST, subject=np.array(strangers))
    changed = (
        relabelled.valued(rng.random((len(strangers), WIDTH)), TEST)
        .labelled(f"{TEST} and yaw < 0", pose="-45", yaw=-45)
        .without(f"who == {TRAINERS} and light == 1")
    )
    made = {}
    for task in EXPERIMENTS:
        for name, people in {"given": given, "relabelled": relabelled, "changed": changed}.items():
            made[task, name] = tmp_path_factory.mktemp(name)
            people.write_features(made[task, name], paired=task == "verification")
    return made


@pytest.fixture
def trained(pifr, folders, monkeypatch):
    """Train on one version of the people, and return all that the model file says of its fit."""

    def train(task, version, method, *flags):
        monkeypatch.chdir(folders[task, version])
        part = ["--split", TESTED_FOLD] if task == "verification" else ["--column", 30]
        pifr("train", method, "features.npz", *part, *flags, *QUICK.get(method, []), "-o", "model.npz")
        with np.load("model.npz") as model:
            arrays = {name: model[name].tolist() for name in model if name != "metadata"}
            return arrays, json.loads(model["metadata"].item())["fits"]

    return train


def is_marked(method):
    return "unlabelled" in Chain([{"step": method}]).training_inputs


@TASKS
@pytest.mark.parametrize("method", METHODS.builtin)
def test_only_a_marked_method_learns_from_the_tested_images(trained, task, method):
    given = trained(task, "given", method)
    assert (given[1][0]["threshold"] is None) == (task == "identification")
    assert (trained(task, "changed", method) == given) != is_marked(method)


@pytest.mark.parametrize("method", list(filter(is_marked, METHODS.builtin)))
def test_a_marked_method_learns_nothing_from_the_tested_labels(trained, method):
    assert trained("identification", "relabelled", method) == trained("identification", "given", method)


@pytest.mark.parametrize(
    ("task", "version", "step"),
    [
        ("identification", "changed", "ByImages"),
        ("identification", "relabelled", "ByLabels"),
        ("verification", "changed", "ByImages"),
        ("verification", "changed", "ByThreshold"),
    ],
)
def test_a_planted_leak_shows_in_the_model(trained, tmp_path, task, version, step):
    (tmp_path / "leaky.py").write_text(LEAKY)
    method = f"{tmp_path / 'leaky.py'}:{step}"
    assert trained(task, version, method) != trained(task, "given", method)


@pytest.fixture
def tuned(trained, folders, monkeypatch):
    """Train a row that tunes itself. Two searches may end on one choice by luck, so their figures are returned too."""
    search, figures = training.ranked, []
    monkeypatch.setattr(training, "ranked", lambda *given: figures.append(search(*given)) or figures[-1])

    def train(task, version, method):
        steps, grid = tunable(method)
        row = {"features": "pixels", "steps": steps, "tune": True, "grid": grid}
        protocol = {
            "data": {"people": {"source": "features.npz"}},
            "features": {"pixels": {"extractor": "pixels"}},
            "experiments": {"main": {"dataset": "people", **EXPERIMENTS[task]}},
            "rows": {"tuned": row},
        }
        (folders[task, version] / "tuned.toml").write_text(tomli_w.dumps(protocol))
        model = trained(task, version, method, "--protocol", "tuned.toml", "--row", "tuned", "-j", 1)
        return figures.pop(), model

    return train


@pytest.mark.slow
@TASKS
@pytest.mark.parametrize("method", METHODS.builtin)
def test_every_method_is_tuned_without_the_test(tuned, task, method):
    (given_figures, given), (changed_figures, changed) = (tuned(task, one, method) for one in ("given", "changed"))
    assert given_figures == changed_figures
    assert (given == changed) != is_marked(method)


@TASKS
def test_tuning_on_the_test_would_show(tuned, task, monkeypatch):
    assert tuned(task, "given", "cosine") == tuned(task, "changed", "cosine")
    monkeypatch.setattr(TASK_CLASSES[task], "development", lambda split: split)
    assert tuned(task, "given", "cosine") != tuned(task, "changed", "cosine")
