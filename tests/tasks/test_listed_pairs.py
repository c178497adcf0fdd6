import json
import pickle

import numpy as np
import pandas as pd
import pytest

from pifr import api
from pifr.methods.scorers import Cosine
from pifr.results.result import Result
from pifr.tasks.task import lasting_names
from pifr.tasks.verification import Verification


@pytest.fixture(params=["folds of their own people", "folds that share people"])
def run(request, tmp_path, monkeypatch):
    """Each call has a cache of its own. Two images are blank, and some names need escaping in JSON."""
    random = np.random.default_rng(0)
    subjects = np.arange(240) // 4
    ids = np.array(
        [f"Zo\N{LATIN SMALL LETTER E WITH DIAERESIS} {own}/{row % 4}.jpg" for row, own in enumerate(subjects)]
    )
    features = random.normal(size=(60, 16))[subjects] + random.normal(size=(240, 16))
    features[[5, 100]] = 0
    first, same = random.integers(240, size=300), random.random(300) < 0.5
    step = 5 if request.param == "folds of their own people" else 1
    other = (subjects[first] + ~same * step * random.integers(1, 12, 300)) % 60
    second = 4 * other + (first + random.integers(1, 4, 300)) % 4
    pairs = pd.DataFrame({"first": ids[first], "second": ids[second], "same": same, "fold": other % 5})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    pd.DataFrame({"path": ids, "subject": subjects}).to_csv(tmp_path / "manifest.csv", index=False)

    def run(name, in_memory=False):
        monkeypatch.setenv("PIFR_CACHE", str(tmp_path / name))
        given = {"pairs": pairs if in_memory else tmp_path / "pairs.csv", "features": {"mine": (ids, features)}}
        api.run(tmp_path / "manifest.csv", ["mine", "mine+euclidean"], **given).save(tmp_path / f"{name}.npz")
        return Result.load(tmp_path / f"{name}.npz")

    return run


def test_folds_that_share_their_scores_decide_as_each_would_alone(run, monkeypatch):
    shared = run("shared")
    monkeypatch.setattr(Verification, "_shared_scores", lambda *_: None)
    alone = run("alone")
    assert len(shared.outcomes) == 2
    for row in shared.outcomes:
        pd.testing.assert_frame_equal(shared.attempts(row), alone.attempts(row))
        assert [one.facts for one in shared.outcomes[row].values()] == [
            one.facts for one in alone.outcomes[row].values()
        ]


def test_each_pair_is_scored_once_however_many_folds_it_trains(run, monkeypatch):
    counts, compare = [], Cosine.compare_pairs
    monkeypatch.setattr(Cosine, "compare_pairs", lambda *given: counts.append(len(given[1])) or compare(*given))
    run("counted")
    assert sum(counts) == 300


def test_the_roles_are_the_plain_json_that_baselines_have_the_hash_of(run):
    for fold in run("roles").trials.values():
        names = lasting_names(fold.images)
        listed = [
            (names[one], names[other], same) for one, other, same in fold.pairs[["first", "second", "same"]].values
        ]
        assert pickle.loads(pickle.dumps(fold)).roles() == json.dumps([sorted(listed)])


def test_a_data_frame_of_pairs_gives_what_its_file_does(run):
    assert run("frame", in_memory=True).summary.cells == run("file").summary.cells
