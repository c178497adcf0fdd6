import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from pifr.methods.baselines.plda import Factors, Plda, em_step, initial_factors
from pifr.numerics.scatter import group_means
from tests.methods.posed_subjects import gram


def random_factors(rng):
    return Factors(rng.normal(size=(6, 2)), rng.normal(size=(6, 2)), rng.uniform(0.2, 0.6, 6))


def drawn_from(factors, subjects, rng):
    labels = np.repeat(np.arange(subjects), rng.integers(1, 5, subjects))
    rows = rng.normal(size=(subjects, 2))[labels] @ factors.identity.T
    rows += rng.normal(size=rows.shape) @ np.linalg.cholesky(factors.within()).T
    return rows - rows.mean(axis=0), labels


def log_density(factors, rows):
    """Of the centred images of one subject."""
    count = len(rows)
    covariance = np.kron(np.ones((count, count)), gram(factors.identity)) + np.kron(np.eye(count), factors.within())
    return multivariate_normal.logpdf(rows.ravel(), cov=covariance)


def plain_em_step(factors, rows, labels):
    """As in the paper, with all of a subject's images and factors stacked in one linear system."""
    xz, zz = np.zeros((6, 4)), np.zeros((4, 4))
    for label in set(labels):
        images = rows[labels == label]
        count = len(images)
        loadings = np.hstack([np.tile(factors.identity, (count, 1)), np.kron(np.eye(count), factors.session)])
        weighted = loadings.T / np.tile(factors.noise, count)
        covariance = np.linalg.inv(weighted @ loadings + np.eye(2 + 2 * count))
        mean = covariance @ weighted @ images.ravel()
        for position, image in enumerate(images):
            own = [0, 1, 2 + 2 * position, 3 + 2 * position]
            xz += np.outer(image, mean[own])
            zz += covariance[np.ix_(own, own)] + np.outer(mean[own], mean[own])
    loadings = xz @ np.linalg.inv(zz)
    return Factors(loadings[:, :2], loadings[:, 2:], np.diag(rows.T @ rows - loadings @ xz.T) / len(rows))


@given(st.integers(0, 999))
def test_a_step_on_the_statistics_equals_the_papers_step_on_the_images(seed):
    rng = np.random.default_rng(seed)
    (rows, labels), start = drawn_from(random_factors(rng), 12, rng), random_factors(rng)
    fast, plain = em_step(start, rows.T @ rows, group_means(rows, labels)), plain_em_step(start, rows, labels)
    assert gram(fast.identity) == pytest.approx(gram(plain.identity))
    assert fast.session == pytest.approx(plain.session)
    assert fast.noise == pytest.approx(plain.noise)


def test_every_step_raises_the_likelihood():
    rng = np.random.default_rng(0)
    rows, labels = drawn_from(random_factors(rng), 20, rng)
    statistics = rows.T @ rows, group_means(rows, labels)
    factors, likelihoods = initial_factors(*statistics, 2, 2), []
    for _ in range(6):
        likelihoods.append(sum(log_density(factors, rows[labels == label]) for label in range(20)))
        factors = em_step(factors, *statistics)
    assert np.all(np.diff(likelihoods) > 0)


def test_with_enough_subjects_the_score_is_the_true_log_likelihood_ratio():
    rng = np.random.default_rng(1)
    truth = random_factors(rng)
    rows, labels = drawn_from(truth, 8000, rng)
    model = Plda(identity_factors=2, ridge=0).fit(rows.astype(np.float32) + 5, labels.astype(str))
    pairs = rows[:60].reshape(30, 2, 6)
    expected = [log_density(truth, pair) - sum(log_density(truth, row[None]) for row in pair) for pair in pairs]
    first, second = (model.transform(pairs[:, side].astype(np.float32) + 5) for side in (0, 1))
    assert model.compare_pairs(first, second) == pytest.approx(expected, rel=0.1, abs=0.1)
