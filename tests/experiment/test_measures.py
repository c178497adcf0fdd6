"""A result's figures and hashes, against plain versions of them."""

import posixpath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.experiment.provenance import _stem
from pifr.experiment.result import Result
from pifr.metrics.resampling import subject_weights
from tests.people import TESTERS, People


@given(st.text("aB./_İ", max_size=8))
def test_the_names_in_a_splits_hash_are_those_that_released_baselines_hold(path):
    assert _stem(path) == posixpath.basename(posixpath.splitext(path)[0]).lower()


def test_a_column_that_few_subjects_reach_is_resampled_with_the_whole_tables_draws(cells, tmp_path):
    people = People.make(identity=0.35).labelled("who % 3 == 0 and yaw == 30", pose="45")
    table = cells("run", *people.write_sources(tmp_path), "--method", "e", "-o", tmp_path / "result.npz")
    attempts = Result.load(tmp_path / "result.npz").attempts("e")
    weights = subject_weights(TESTERS)[:, np.unique(attempts["subject"], return_inverse=True)[1]]
    right = (attempts["better"] == 0).to_numpy()
    for column in ("30", "45"):
        inside = (attempts["column"] == column).to_numpy()
        drawn = weights[:, inside][weights[:, inside].any(axis=1)]
        rates = 100 * drawn @ right[inside] / drawn.sum(axis=1)
        assert table["e", column]["value"] == pytest.approx(100 * right[inside].mean())
        assert table["e", column]["spread"]["value"] == pytest.approx(rates.std(), rel=1e-5)
        assert rates.std() > 0
