import numpy as np
import pytest

from benchmarks.dpfd_reference import listed_pairs, pair_covariance
from pifr.errors import InputError
from pifr.methods.baselines.lsml import Lsml
from tests.methods.posed_subjects import posed_subjects


def test_scores_are_the_log_likelihood_ratio_of_two_gaussians_up_to_a_constant():
    rng = np.random.default_rng(0)
    subjects = np.arange(120) // 4
    features = (3 * rng.normal(size=(30, 5))[subjects] + rng.normal(size=(120, 5))).astype(np.float32)
    matched, mismatched = (pair_covariance(features, pairs) for pairs in listed_pairs(subjects))
    differences = features[:60] - features[60:]
    ratio = np.vecdot(differences @ (np.linalg.inv(mismatched) - np.linalg.inv(matched)), differences)
    method = Lsml(ridge=1e-6).fit(features, subjects)
    assert method.compare_pairs(*np.split(method.transform(features), 2)) == pytest.approx(ratio, rel=1e-3)


def test_more_dimensions_than_images_are_reduced():
    data = posed_subjects(subjects=3, repeats=1, width=100)
    assert 1 <= Lsml().fit(data.features, data.subjects).transform(data.features).shape[1] <= 8


def test_subjects_that_differ_in_nothing_are_refused():
    with pytest.raises(InputError, match="no direction in which subjects differ"):
        Lsml().fit(np.array([[0], [1], [0], [1]], np.float32), np.array(list("aabb")))
