"""The fast solver against the paper's equations, written plainly in float64 and minimised by SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from pifr.methods.rfsme.encoder import random_faces
from pifr.methods.rfsme.method import Rfsme
from pifr.methods.rfsme.solver import thinned, widened

PEOPLE, POSES, HIDDEN, OUTPUTS, LAMBDA1, LAMBDA2 = 8, 3, 3, 40, 2e-4, 1e-3


def plain_objective(vector, inputs, groups, targets, penalty):
    poses, width = groups.max() + 1, inputs.shape[1]
    w1, b1, w2, b2 = np.split(vector, np.cumsum([poses * width * HIDDEN, poses * HIDDEN, HIDDEN * OUTPUTS]))
    w1, b1, w2 = w1.reshape(poses, width, HIDDEN), b1.reshape(poses, HIDDEN), w2.reshape(HIDDEN, OUTPUTS)
    size, slope = (np.abs, np.sign) if penalty == "l1" else (np.square, lambda w: 2 * w)
    hidden = expit(np.einsum("id,idh->ih", inputs, w1[groups]) + b1[groups])
    outputs = expit(hidden @ w2 + b2)
    value = np.sum((outputs - targets) ** 2) / (2 * len(inputs)) + LAMBDA1 * size(w1).sum() + LAMBDA2 * size(w2).sum()
    at_output = (outputs - targets) * outputs * (1 - outputs) / len(inputs)
    at_hidden = np.eye(poses)[groups].T[:, :, None] * (at_output @ w2.T * hidden * (1 - hidden))
    gradient = (
        inputs.T @ at_hidden + LAMBDA1 * slope(w1),
        at_hidden.sum(axis=1),
        hidden.T @ at_output + LAMBDA2 * slope(w2),
        at_output.sum(axis=0),
    )
    return value, np.concatenate([part.ravel() for part in gradient])


def trained(width, model, penalty, iterations, **settings):
    settings = {"ridge": 3.0, "focus": 0.0, "untrained": 0.0, "shared": 0.0} | settings
    random = np.random.default_rng(0)
    subjects, poses = np.divmod(np.arange(PEOPLE * POSES), POSES)
    features = (1 + random.normal(size=(PEOPLE, width))[subjects] + random.normal(size=(len(poses), width))).astype("f")
    step = Rfsme(1, HIDDEN, OUTPUTS, iterations, model, "random", penalty, LAMBDA1, LAMBDA2, scale=0.2, **settings)
    step.fit(features, subjects.astype(str), poses.astype(str))
    first = [step.first_weights(0, pose) for pose in range(len(step.poses_))]
    vector = np.concatenate([part.ravel() for part in (*first, step.first_bias_, step.second_, step.second_bias_)])
    targets = random_faces(0, 0, (PEOPLE, OUTPUTS))[subjects]
    return (
        step,
        vector.astype(float),
        (features.astype(float) * step.input_scale_, poses * (model - 1), targets, penalty),
    )


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", [1, 2])
@pytest.mark.parametrize("width", [6, 120], ids=["narrow", "wide"])
def test_reports_the_papers_objective_and_gets_as_low_as_scipy(width, model, penalty):
    step, vector, arguments = trained(width, model, penalty, 200)
    assert step.objective_[0] == pytest.approx(plain_objective(vector, *arguments)[0], rel=1e-5)
    start = np.random.default_rng(1).uniform(-0.2, 0.2, len(vector))
    reference = minimize(plain_objective, start, arguments, "L-BFGS-B", jac=True, options={"maxiter": 400})
    assert step.objective_[0] < 1.01 * reference.fun


def test_ends_where_the_l1_optimality_conditions_hold():
    _, vector, arguments = trained(6, 1, "l1", 2000)
    gradient = plain_objective(vector, *arguments)[1]
    assert np.abs(gradient[vector != 0]).max() < LAMBDA1 / 4
    assert (vector == 0).sum() > 10
    assert np.abs(gradient[vector == 0]).max() < 1.05 * LAMBDA2


def test_thinning_keeps_what_the_error_sees_and_lowers_the_l1_norm():
    random = np.random.default_rng(0)
    axes, coordinates = np.linalg.qr(random.normal(size=(2000, 50)))[0], random.normal(size=(50, 4))
    weights = thinned(axes, coordinates)
    assert np.linalg.norm(axes.T @ weights - coordinates) < 0.05 * np.linalg.norm(coordinates)
    assert np.abs(weights).sum() < 0.85 * np.abs(axes @ coordinates).sum()
    assert np.mean(weights == 0) > 0.6


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", [1, 2])
def test_the_literal_training_reports_the_papers_objective_and_gets_about_as_low_as_scipy(model, penalty):
    step, vector, arguments = trained(6, model, penalty, None, literal=True)
    assert step.summary()["iterations"] == 400 and step.summary()["zero_weights"] == 0
    assert step.objective_[0] == pytest.approx(plain_objective(vector, *arguments)[0], rel=1e-5)
    start = np.random.default_rng(1).uniform(-0.2, 0.2, len(vector))
    reference = minimize(plain_objective, start, arguments, "L-BFGS-B", jac=True, options={"maxiter": 400})
    assert step.objective_[0] < 1.05 * reference.fun


@pytest.mark.parametrize("iterations", [0, 3])
@pytest.mark.parametrize("width", [6, 120], ids=["narrow", "wide"])
def test_a_mixed_start_reports_the_papers_objective(width, iterations):
    step, vector, arguments = trained(width, 2, "l1", iterations, focus=1.0, untrained=0.5, shared=0.5)
    assert step.objective_[0] == pytest.approx(plain_objective(vector, *arguments)[0], rel=1e-5)


@pytest.mark.parametrize(("widen", "least_cosine"), [(widened, 0.9999), (thinned, 0.75)])
def test_widening_keeps_the_common_weights_off_the_axes(widen, least_cosine):
    random = np.random.default_rng(0)
    axes, coordinates = np.linalg.qr(random.normal(size=(2000, 50)))[0], random.normal(size=(50, 4))
    common = random.normal(size=(2000, 4))
    weights = widen(axes, coordinates, common)
    assert np.linalg.norm(axes.T @ weights - coordinates) < 0.05 * np.linalg.norm(coordinates)
    kept, wanted = (matrix - axes @ (axes.T @ matrix) for matrix in (weights, common))
    assert np.vdot(kept, wanted) > least_cosine * np.linalg.norm(kept) * np.linalg.norm(wanted)
