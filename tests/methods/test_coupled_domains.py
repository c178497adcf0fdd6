import numpy as np

from pifr.methods.baselines.coupled_domains import CoupledDomains
from tests.methods.posed_subjects import posed_subjects, where


def test_every_image_of_a_subject_with_a_frontal_one_is_paired_with_one_of_those():
    data = posed_subjects(subjects=12, width=8)
    data = where(data, (data.subjects != "3") | (data.poses != "0"))
    domains = CoupledDomains.of(data.features, data.subjects, data.poses, 8, "scdl")
    images = domains.pairs(np.random.default_rng(0)) @ domains.components.basis.T + domains.components.mean
    partners, probes = np.linalg.norm(images[:, :, None] - data.features, axis=-1).argmin(axis=-1)
    assert sorted(probes) == np.flatnonzero(data.subjects != "3").tolist()
    assert np.array_equal(data.subjects[partners], data.subjects[probes])
    assert set(data.poses[partners]) == {"0"}
    assert len(set(partners)) > 11
