"""The methods' benchmarks still run, and their answers agree, though nothing is timed here."""

import pytest

from benchmarks import rivals
from benchmarks.rfsme import ITERATION_LADDER, fewest_iterations
from benchmarks.rivals_tasks import SMALL, with_pifr
from pifr.methods.registry import METHODS


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_the_small_input_and_agrees_with_scikit_learn(method):
    case = rivals.cases_of(method)[0]
    ours = case.side(with_pifr, SMALL)()()
    assert len(ours.answer) == SMALL.probes
    if case.peer and case.peer[0] == rivals.SKLEARN:  # the other peers are installed for the benchmarks alone
        agreement = case.agree(ours, case.side(case.peer[1], SMALL)()(), SMALL)
        assert agreement.holds, agreement.detail


def test_the_search_for_iterations_is_exact_where_fits_are_short_and_never_too_low():
    for needed in range(1, ITERATION_LADDER[-1] + 1):
        found = fewest_iterations(needed.__le__)
        assert found == needed if needed <= ITERATION_LADDER[0] else found >= needed
