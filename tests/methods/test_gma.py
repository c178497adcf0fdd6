import numpy as np
import scipy.linalg

from pifr.methods.baselines.gma import Gma
from tests.methods.posed_subjects import gram, posed_subjects


def test_the_projections_solve_the_joint_eigenproblem():
    data = posed_subjects(subjects=15, width=8)
    within, between, means, centred = [], [], [], []
    for side in (data.poses == "0", data.poses != ""):
        rows = data.features[side] - data.features[side].mean(axis=0, dtype=float)
        means.append(rows.reshape(15, -1, 8).mean(axis=1))
        between.append(np.cov(means[-1].T, bias=True))
        within.append(np.cov(rows.T, bias=True) - between[-1] + 0.2 * rows.var(axis=0).mean() * np.eye(8))
        centred.append((side, rows))
    cross = 5 * means[0].T @ means[1] / 15
    constraint = scipy.linalg.block_diag(within[0], within[1] * np.trace(within[0]) / np.trace(within[1]))
    vectors = scipy.linalg.eigh(np.block([[between[0], cross], [cross.T, between[1]]]), constraint)[1][:, -3:]
    expected = [rows @ half for (_, rows), half in zip(centred, np.vsplit(vectors, 2), strict=True)]

    method = Gma(directions=3, coupling=5, ridge=0.2).fit(data.features, data.subjects, data.poses)
    found = [method.transform(data.features[data.poses == "0"], "gallery"), method.transform(data.features, "probe")]
    np.testing.assert_allclose(gram(np.vstack(found)), gram(np.vstack(expected)), atol=1e-3)
