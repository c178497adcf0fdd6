import numpy as np
import pytest

from pifr.methods.baselines.multi_one_shot import MultiOneShot
from pifr.numerics.scatter import class_scatters
from tests.methods.posed_subjects import posed_subjects, where


def plain_one_shot(positive, other, negatives, ridge):
    covariance = np.cov(negatives.T)
    covariance += ridge * np.linalg.eigvalsh(covariance)[-1] * np.eye(len(covariance))
    normal = np.linalg.solve(covariance, positive - negatives.mean(axis=0))
    return normal @ (other - (positive + negatives.mean(axis=0)) / 2) / np.linalg.norm(normal)


@pytest.fixture(scope="module")
def data():
    data = posed_subjects(subjects=12, repeats=3, width=10)
    # Subject 7 has the most images, and pose 0 the most of any pose.
    return where(data, (np.arange(108) % 3 > 0) | (data.subjects == "7") & (data.poses == "0")).with_drawn_pairs()


def test_the_svm_weighs_plain_one_shot_scores_against_everyone_a_subject_and_a_pose(data):
    model = MultiOneShot(sets=1).fit(data.features, data.subjects, data.pairs, data.same, data.poses)
    described = model.transform(data.features)
    rows = described[:, :10].astype(float)
    sets = rows, rows[data.subjects == "7"], rows[data.poses == "0"]
    expected = [
        [(plain_one_shot(a, b, negatives, 0.1) + plain_one_shot(b, a, negatives, 0.1)) / 2 for negatives in sets]
        for a, b in zip(rows[:20], rows[3:23], strict=True)
    ]
    assert model.one_shot_scores(rows[:20], rows[3:23]) == pytest.approx(np.array(expected), abs=1e-4)
    scores = model.compare_pairs(described[:20], described[3:23])
    assert scores == pytest.approx(expected @ model.weights_ + model.bias_, abs=1e-3)


def test_the_starting_metric_is_the_stationary_point_of_the_log_determinant_objective(data):
    """tr(M) - log det(M) + gamma tr(M within) has the gradient I - inv(M) + gamma within."""
    model = MultiOneShot(metric_ridge=0.5, slack_cost=0).fit(data.features, data.subjects, data.pairs, data.same)
    within, between = class_scatters(data.features, data.subjects)
    gamma = 1 / (0.5 * np.trace(within + between) / 10)
    metric = model.projection_.astype(float) @ model.projection_.T / (gamma * len(data.features))
    assert np.eye(10) - np.linalg.inv(metric) + gamma * within == pytest.approx(0, abs=1e-4)


def test_itml_draws_matched_training_pairs_together_the_more_its_slack_costs(data):
    def ratio(slack_cost):
        model = MultiOneShot(metric_ridge=5.0, slack_cost=slack_cost)
        rows = model.fit(data.features, data.subjects, data.pairs, data.same).transform(data.features)[:, :10]
        distances = np.sum((rows[data.pairs[:, 0]] - rows[data.pairs[:, 1]]) ** 2, axis=1)
        return distances[data.same].mean() / distances[~data.same].mean()

    assert ratio(0) > ratio(0.01) > ratio(1)
