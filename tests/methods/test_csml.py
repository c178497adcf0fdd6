import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from sklearn.decomposition import PCA

from pifr.methods.baselines.csml import Csml, PairCosines
from pifr.methods.scorers import Cosine
from tests.methods.posed_subjects import gram, posed_subjects


def plain_loss(flat, anchor, rows, pairs, same, beta):
    metric = flat.reshape(anchor.shape)
    cosines = Cosine().compare_pairs(rows[pairs[:, 0]] @ metric, rows[pairs[:, 1]] @ metric)
    alpha = same.sum() / np.sum(~same)
    return beta * np.sum((metric - anchor) ** 2) - cosines[same].sum() + alpha * cosines[~same].sum()


def small_problem(seed):
    """Unbalanced, with repeated pairs and images paired with themselves."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(5, 3)), rng.normal(size=(9, 5)), rng.integers(8, size=(30, 2)), np.arange(30) < 10


@given(st.integers(0, 999))
def test_the_loss_and_gradient_match_the_formula(seed):
    anchor, *data = small_problem(seed)
    metric = anchor + 0.3
    value, gradient = PairCosines(*data).loss(metric, anchor, 0.7)
    assert value == pytest.approx(plain_loss(metric.ravel(), anchor, *data, 0.7))
    numerical = approx_fprime(metric.ravel(), plain_loss, 1e-7, anchor, *data, 0.7)
    assert gradient.ravel() == pytest.approx(numerical, rel=1e-3, abs=1e-3)


def test_it_reaches_the_optimum_of_conjugate_gradients():
    anchor, *data = small_problem(0)
    expected = minimize(plain_loss, anchor.ravel(), (anchor, *data, 5.0), method="CG").x
    anchor, rows = anchor.astype(np.float32), data[0].astype(np.float32)
    assert PairCosines(rows, *data[1:]).improved(anchor, anchor, 5.0, 50).ravel() == pytest.approx(expected, abs=1e-2)


def test_a_large_beta_leaves_whitened_pca():
    data = posed_subjects().with_drawn_pairs()
    model = Csml(components=8, whiten=1, beta=1e9).fit(data.features, data.pairs, data.same)
    expected = PCA(8, whiten=True).fit_transform(data.features.astype(float))
    assert gram(model.transform(data.features)) == pytest.approx(gram(expected), abs=1e-2)


@pytest.mark.parametrize("with_folds", [True, False])
def test_validation_lowers_beta_for_true_labels_and_not_for_random_ones(with_folds):
    data = posed_subjects(subjects=200, width=40).with_drawn_pairs()
    pairs, same, folds = data.pairs[::10], data.same[::10], data.folds[::10] if with_folds else None
    shuffled = np.random.default_rng(0).permutation(same)
    true, random = (Csml().fit(data.features, pairs, labels, folds).betas_ for labels in (same, shuffled))
    assert true[0] < min(random, default=np.inf)
