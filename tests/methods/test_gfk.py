import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from pifr.methods.baselines.gfk import Gfk
from pifr.numerics.grassmann import geodesic
from tests.methods.posed_subjects import gram, posed_subjects


@given(st.integers(0, 999), st.integers(1, 5))
def test_the_kernel_is_the_integral_of_the_projector_along_the_geodesic(seed, dimensions):
    source, target = np.random.default_rng(seed).normal(size=(2, 20, 10)).astype(np.float32)
    flow = geodesic(*(PCA(dimensions).fit(rows.astype(float)).components_.T for rows in (source, target)))
    nodes, weights = scipy.special.roots_sh_legendre(12)
    integral = sum(weight * gram(flow.at(time)) for time, weight in zip(nodes, weights, strict=True))
    assert gram(Gfk(dimensions).fit(source, unlabelled=target).projection_) == pytest.approx(integral, abs=1e-5)


def test_between_equal_domains_it_is_their_projector():
    rows = posed_subjects().features
    projector = gram(PCA(4).fit(rows.astype(float)).components_.T)
    assert gram(Gfk(4).fit(rows, unlabelled=rows).projection_) == pytest.approx(projector, abs=1e-5)


def test_the_source_is_frontal_and_each_role_is_centred_on_its_own_domain():
    data = posed_subjects()
    source, target = data.features[data.poses == "0"], data.features[data.poses == "30"]
    model = Gfk(4).fit(data.features, data.poses, target)
    assert model.transform(source, "gallery").mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert model.transform(target, "probe").mean(axis=0) == pytest.approx(0, abs=1e-4)


def test_without_probes_the_other_training_poses_are_the_target():
    data = posed_subjects()
    given_target = Gfk().fit(data.features, data.poses, data.features[data.poses != "0"])
    assert np.array_equal(Gfk().fit(data.features, data.poses).projection_, given_target.projection_)
