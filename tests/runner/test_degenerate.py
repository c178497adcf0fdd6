"""Odd data give a right figure or a clear refusal: never a traceback, NumPy's warning, a NaN or a flattering number."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from pifr.chain.registry import METHODS
from pifr.plugins import load_plugin
from tests.people import QUICK, TEST, TESTED_FOLD, TESTERS, TRAIN, WIDTH, People, tunable

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LAST = "path == '101.png'"
ODD = {
    "one image per subject": lambda data: data.without(f"{TRAIN} and (light > 0 or yaw != (who % 3 - 1) * 30)"),
    "one pose per subject": lambda data: data.without(f"{TRAIN} and yaw != (who % 3 - 1) * 30"),
    "one subject with two images": lambda data: data.without(f"{TRAIN} and (light > 0 or yaw < 0 or yaw * who > 0)"),
    "one training subject": lambda data: data.without(f"{TRAIN} and who > 0"),
    "two training subjects": lambda data: data.without(f"{TRAIN} and who > 1"),
    "one training image": lambda data: data.without(f"{TRAIN} and path != '000.png'"),
    "no training image": lambda data: data.without(TRAIN),
    "one probe": lambda data: data.without(f"split == 'probe' and not {LAST}"),
    "one pose": lambda data: data.labelled(pose="0"),
    "no pose": lambda data: data.labelled(pose=""),
    "a probe without a pose": lambda data: data.labelled(LAST, pose=""),
    "a pose for each image": lambda data: data.labelled(pose=(data.samples.index / 2).astype(str)),
    "a pose with one image": lambda data: data.labelled("path == '005.png'", pose="60"),
    "an unseen angle": lambda data: data.labelled(f"{TEST} and yaw == 30", pose="75"),
    "an unseen name": lambda data: data.labelled(f"{TEST} and yaw == 30", pose="profile"),
    "an unseen gallery pose": lambda data: data.without(f"{TRAIN} and yaw == 0"),
    "all zero": lambda data: data.valued(0),
    "one row for all": lambda data: data.valued(data.features[0]),
    "one row in training": lambda data: data.valued(data.features[0], TRAIN),
    "one row in the test": lambda data: data.valued(data.features[-1], TEST),
    "one row for a pose": lambda data: data.valued(data.features[-1], "yaw == 30"),
    "one row for each pose": lambda data: data.valued(data.features[data.samples["yaw"] // 30]),
    "one row for each trainer": lambda data: data.valued(data.features[data.samples["who"]], TRAIN),
    "one varying column": lambda data: data.valued(np.where(np.arange(WIDTH) == 20, data.features, 0)),
    "one column": lambda data: replace(data, features=data.features[:, :1]),
    "zero rows": lambda data: data.valued(0, "(who + yaw / 30) % 4 == 0"),
    "a large offset": lambda data: data.valued(data.features + 1e4),
    "two large rows": lambda data: data.valued(data.features * 1e12, f"path == '005.png' or {LAST}"),
}
FLAT = """
import numpy as np

class Flat:
    def compare(self, probes, gallery):
        return np.full((len(probes), len(gallery)), float("{}"))
"""
ROUTES = [(command, paired) for paired in (False, True) for command in ("stages", "run", "tune")]


@pytest.fixture
def attempt(pifr, tmp_path):
    """Take people through a route with a method. Return the overall cell, or the refusal's line."""
    written = {}

    def run(people, method, command="stages", paired=False):
        if (id(people), paired) not in written:
            (folder := tmp_path / str(len(written))).mkdir()
            written[id(people), paired] = folder, people, people.write_sources(folder, paired)
            people.write_features(folder)
        folder, _, sources = written[id(people), paired]
        quick = [f"--set={method}.{setting}" for setting in QUICK.get(method, [])[1::2]]
        if command == "run":
            steps = [["run", *sources, "--method", f"e+{method}", *quick]]
        elif command == "tune":
            chain, grid = tunable(method)
            values = [f"--grid={key}={','.join(map(str, options))}" for key, options in grid.items()]
            steps = [["tune", *sources, "--method", "+".join(["e", *chain]), *values]]
        else:
            features, model = folder / "features.npz", folder / "model.npz"
            steps = [["features", sources[0], *sources[3:], "--from", folder / "given.npz", "-o", features]] * paired
            steps += [
                ["train", method, features, *quick, *["--split", TESTED_FOLD] * paired, "-o", model],
                ["evaluate", features, "--model", model],
            ]
        steps[-1] += ["--format", "json"]
        for arguments in steps:
            result = pifr(*arguments, "-j", 1, code=(0, 2))
            if result.exit_code:
                assert not result.stdout
                return result.stderr.splitlines()[-1]
        printed = json.loads(result.stdout, parse_constant=pytest.fail)
        return printed["candidates"][0] if command == "tune" else printed["cells"][-1]

    return run


def assert_chance_or_refused(outcome, paired, context):
    """On noise. An honest figure passes the binomial's bound in one case of a million."""
    if isinstance(outcome, str):
        # A NaN that a method made of finite features names no cause that a user could mend.
        assert outcome.startswith("Error: ") and "NaN" not in outcome.replace("zeros or NaN for", ""), context
    elif outcome.get("metric") == "auc":  # too few subjects for folds, so no threshold is fitted
        assert 10 < outcome["value"] < 90, context
    elif "total" in outcome:
        bound = binom.ppf(1 - 1e-6, outcome["total"], 0.5 if paired else 1 / TESTERS)
        assert 0 <= outcome["correct"] <= bound, context
        assert outcome["value"] is not None and (outcome["interval"] is None) == (outcome["total"] == 1), context
    else:  # `tune` holds out so few probes that luck can get them all right
        assert 0 <= outcome["value"] <= 100, context


@pytest.mark.slow
@pytest.mark.parametrize("case", ODD)
def test_every_method_scores_chance_on_odd_noise_or_refuses_it(attempt, case):
    """The routes share their fits, so each method meets each case on one of them, in turn."""
    people = ODD[case](People.make())
    for turn, method in enumerate(METHODS.builtin, list(ODD).index(case)):
        command, paired = ROUTES[turn % len(ROUTES)]
        assert_chance_or_refused(attempt(people, method, command, paired), paired, (method, command, paired))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS.builtin)
def test_every_method_takes_ordinary_data_at_any_scale_and_with_an_unseen_angle(attempt, method):
    """Without this, a method that refused everything would pass."""
    people = People.make(identity=0.7)
    usual = attempt(people, method)["correct"]
    for scale in (2.0**-40, 2.0**40):
        assert attempt(people.valued(people.features * scale), method)["correct"] == pytest.approx(usual, abs=1)
    assert attempt(people.labelled(f"{TEST} and yaw == 30", pose="30.5"), method)["total"] == 5 * TESTERS


@pytest.mark.parametrize(("command", "paired"), ROUTES)
def test_constant_features_score_exactly_chance(attempt, command, paired):
    people = People.make()
    chance = 50 if paired else 100 / (3 if command == "tune" else TESTERS)
    if command == "tune":  # on features that a PCA can be fitted to
        people = people.valued(people.features[people.samples["yaw"] // 30])
    else:
        people = people.valued(people.features[0])
    assert attempt(people, "cosine", command, paired)["value"] == pytest.approx(chance)


@pytest.mark.parametrize("factor", [np.inf, 1e300, 1e30, 1e-30])
@pytest.mark.parametrize(("path", "command"), [("020.png", "stages"), ("101.png", "run"), ("020.png", "tune")])
def test_a_row_that_cannot_be_computed_with_is_refused_by_name(attempt, factor, path, command):
    people = People.make()
    with np.errstate(over="ignore"):
        assert path in attempt(people.valued(people.features * factor, f"path == '{path}'"), "lda", command)


@pytest.mark.parametrize("command", ["stages", "run"])
@pytest.mark.parametrize(
    ("removed", "cause"),
    [
        ("path == '096.png'", "no image of the probe subjects s16"),
        ("split == 'gallery' and who > 12 or split == 'probe' and who <= 12", "no image of any probe's subject"),
        (f"{TEST} and who != 16", "one subject"),
        ("split == 'probe'", "no probe images"),
        ("split == 'gallery'", "no gallery images"),
    ],
)
def test_a_gallery_that_does_not_fit_its_probes_is_refused(attempt, command, removed, cause):
    assert cause in attempt(People.make().without(removed), "lda", command)


@pytest.mark.parametrize(("command", "paired"), ROUTES)
@pytest.mark.parametrize("score", ["nan", "inf", "0.3"])
def test_a_plugins_constant_scores_are_chance_unless_not_finite(attempt, tmp_path, monkeypatch, score, command, paired):
    monkeypatch.setattr("pifr.plugins._registered", defaultdict(dict))
    (tmp_path / "flat.py").write_text(FLAT.format(score))
    load_plugin(tmp_path / "flat.py")
    outcome = attempt(People.make(identity=0.7), "Flat", command, paired)
    if score == "0.3":
        assert outcome["value"] == pytest.approx(50 if paired else 100 / (3 if command == "tune" else TESTERS))
    else:
        assert "Flat.compare returned NaN or infinite" in outcome


def test_uneven_pairs_say_what_a_constant_answer_would_score(pifr, tmp_path):
    run = ["run", *People.make().valued(1).write_sources(tmp_path, paired=True), "--method", "e", "--format", "json"]
    assert "an accuracy of 50.0%." in json.loads(pifr(*run).stdout)["experiments"][0]
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    pairs[(pairs["same"] == 0) | (pairs.index % 6 == 0)].to_csv(tmp_path / "pairs.csv", index=False)
    printed = json.loads(pifr(*run).stdout)
    assert printed["cells"][0]["value"] == 75
    assert "One answer to all of them has an accuracy of 75.0%" in printed["experiments"][0]


@pytest.mark.parametrize("metric", ["rank-1", "auc", "eer", "tar@0.1"])
def test_one_subjects_probes_are_not_passed_off_as_certain(pifr, cells, tmp_path, metric):
    people = People.make(identity=0.4).without("split == 'probe' and yaw != 0 and who != 16")
    result, flags = tmp_path / "result.npz", ["--metric", metric]
    table = cells("run", *people.write_sources(tmp_path), "--method", "e", "--method", "e+lda", *flags, "-o", result)
    assert (table["e", "30"]["status"], table["e", "30"]["spread"], table["e", "30"]["interval"]) == (
        "measured",
        None,
        None,
    )
    assert table["e", "0"]["interval"] and table["e", "average"]["spread"]
    compared = json.loads(pifr("compare", result, *flags, "--format", "json").stdout)
    (alone,) = [one for one in compared["columns"] if one["column"] == "30"]
    assert (alone["p_value"], alone["interval"]) == (1, [-100, 100])
    pifr("report", result, "-o", tmp_path / "report.html")
