import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pifr.methods.yaw_terms import YawTerms


@given(st.integers(0, 99))
def test_rows_are_kept_and_their_components_follow_the_yaw_to_either_side(seed):
    features = np.random.default_rng(seed).normal(size=(6, 4)).astype(np.float32)
    longer = YawTerms(weight=0.5).fit(features).transform(features, np.array([0, 37.5, 75, -75, 90, -18.75]))
    scaled = np.array([-0.5, 0, 0.5, 0.5, 0.5, -0.25])[:, None] * (features - features.mean(axis=0))
    np.testing.assert_array_equal(longer[:, :4], features)
    np.testing.assert_allclose(longer[:, 4:] @ longer[:, 4:].T, scaled @ scaled.T, atol=1e-4)


def test_one_linear_map_of_the_longer_rows_can_undo_a_change_that_depends_on_the_pose():
    rng = np.random.default_rng(0)
    frontal = rng.normal(size=(50, 5))
    features = np.vstack([frontal, frontal @ rng.normal(size=(5, 5))]).astype(np.float32)
    longer, wanted = YawTerms().fit(features).transform(features, np.repeat([0, 90], 50)), np.vstack([frontal] * 2)

    def left_over(rows):
        rows = np.column_stack([rows, np.repeat(np.eye(2), 50, axis=0)])
        return np.abs(rows @ np.linalg.lstsq(rows, wanted)[0] - wanted).mean()

    assert left_over(longer) < 1e-4 and left_over(features) > 0.1
