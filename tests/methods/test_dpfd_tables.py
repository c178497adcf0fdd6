"""What holds for all seven methods of the DPFD paper's Tables 2 to 4."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pifr.chain.chain import Chain
from pifr.errors import InputError
from pifr.parallel import workers
from tests.methods.posed_subjects import fitted_chain, posed_subjects, scores_of, where
from tests.methods.test_rivals import DEGENERATE

ON_A_PATH = ["dpfd", "pfd"]
COUPLED = ["mds", "gma", "scdl", "cfdl"]
SUPERVISED = ["dpfd", "lsml", *COUPLED]
METHODS = [*SUPERVISED, "pfd"]
REFUSING = {
    "constant columns": [],
    "far more columns than images": [],
    "every image twice": [],
    "all of a subject's images equal": [],
    "tiny values": [],
    "huge values": [],
    "missing cells": [],
    "one image in a pose": [],
    "one column": ON_A_PATH,
    "rank one": ON_A_PATH,
    "two subjects": [],
    "one pose": ON_A_PATH + COUPLED,
    "one frontal image": COUPLED,
    "one pose a subject": COUPLED,
    "one image a subject": SUPERVISED,
    "one subject": METHODS,
    "one image": METHODS,
    "all images equal": METHODS,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", REFUSING)
def test_degenerate_data_is_refused_or_gives_scores_that_tell_images_apart(case):
    train, refused = DEGENERATE[case][0], []
    for name in METHODS:
        try:
            chain = fitted_chain(name, train)
        except InputError as error:
            assert "NaN" not in str(error)
            refused.append(name)
        else:
            scores = scores_of(chain, train, train)
            assert np.isfinite(scores).all()
            assert np.ptp(scores, axis=1).max() > 1e-3 * np.abs(scores).max(), name
    assert set(refused) == set(REFUSING[case])


DATA = posed_subjects(subjects=200, poses=("frontal", "cam1"), repeats=1, width=40, turn=0.6)
TRAINS = DATA.subjects.astype(int) < 140
GALLERY, PROBES = (where(DATA, ~TRAINS & (DATA.poses == pose)) for pose in ("frontal", "cam1"))


@cache
def trained(name, count=1):
    with workers(count):
        return fitted_chain(name, where(DATA, TRAINS))


@pytest.mark.parametrize("name", SUPERVISED)
def test_defaults_beat_raw_features_on_new_subjects_with_no_need_of_their_pose(name):
    unknown = replace(PROBES, poses=None)
    raw, learned = (np.mean(scores_of(c, unknown, GALLERY).argmax(1) == range(60)) for c in (Chain([]), trained(name)))
    assert learned > raw + 0.15


@pytest.mark.parametrize("name", METHODS)
def test_a_score_depends_on_its_two_images_alone(name):
    chain = trained(name)
    scores = scores_of(chain, PROBES, GALLERY)
    pair_scores = chain.compare_pairs(chain.describe(GALLERY, "gallery"), chain.describe(PROBES, "probe"))
    alone = scores_of(chain, PROBES.take(np.array([7])), GALLERY.take(np.array([3])))
    assert [*pair_scores, alone.item()] == pytest.approx([*scores.diagonal(), scores[7, 3]], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_other_workers_and_a_restored_state_give_the_same_bits(name):
    restored = Chain([{"step": name}])
    restored.links[0].restore(trained(name, 3).links[0].state())
    with workers(3):
        scores = scores_of(restored, DATA, DATA)
    with workers(1):
        assert np.array_equal(scores, scores_of(trained(name), DATA, DATA))
