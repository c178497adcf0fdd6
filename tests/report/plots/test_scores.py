import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pifr.metrics.verification import Roc
from pifr.report.plots.scores import thinned


@given(st.integers(0, 99), st.integers(1, 50_000), st.floats(0, 6), st.integers(0, 6))
def test_a_thinned_curve_is_short_and_stays_on_the_exact_one(seed, count, gap, digits):
    random = np.random.default_rng(seed)
    exact = Roc.from_scores(random.normal(gap, 1, count).round(digits), random.normal(size=20_000).round(digits))
    thin = thinned(exact)
    assert len(thin.far) < 8000
    assert (thin.far[[0, -1]] == [0, 1]).all() and (thin.tar[[0, -1]] == [0, 1]).all()
    along = exact.far + exact.tar
    assert np.abs(np.interp(along, thin.far + thin.tar, thin.tar) - exact.tar).max() < 0.002
