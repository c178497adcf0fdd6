"""The methods' benchmarks still run, and their answers agree, though nothing is timed here."""

from dataclasses import replace

import pytest

from benchmarks import rivals
from benchmarks.harness import Measured
from benchmarks.rfsme import ITERATION_LADDER, fewest_iterations
from benchmarks.rivals_tasks import SMALL
from pifr.methods.registry import METHODS


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_the_small_input_and_agrees_with_scikit_learn(monkeypatch, method):
    monkeypatch.setattr(rivals, "measure", lambda side, _: Measured(side()(), 1.0, 0))
    case = rivals.cases_of(method)[0]
    if case.peer and case.peer[0] != rivals.SKLEARN:  # the other peers are installed for the benchmarks alone
        case = replace(case, peer=None)
    row = rivals.timed(case, SMALL)
    assert len(row.ours.answer.answer) == SMALL.probes
    assert case.peer is None or row.agreement.holds, row.agreement.detail


def test_the_search_for_iterations_is_exact_where_fits_are_short_and_never_too_low():
    for needed in range(1, ITERATION_LADDER[-1] + 1):
        found = fewest_iterations(needed.__le__)
        assert found == needed if needed <= ITERATION_LADDER[0] else found >= needed
