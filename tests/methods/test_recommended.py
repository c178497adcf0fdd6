from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from pifr.chain.chain import Chain
from pifr.chain.registry import USUAL_CHAINS
from pifr.errors import InputError
from pifr.methods.recommended import Recommended
from pifr.numerics.linalg import unit_rows
from tests.methods.posed_subjects import fitted_chain, gram, posed_subjects, scores_of, where
from tests.methods.test_rivals import DEGENERATE


def unbalanced(seed):
    batch = posed_subjects(subjects=12, width=9, noise=1, seed=seed)
    return where(batch, np.arange(72) % 6 <= batch.subjects.astype(int) % 6)


def plain_scores(train, rows, between):
    """The default formulas, a subject and an image at a time."""
    features = train.features.astype(float)
    people = [features[train.subjects == name] for name in set(train.subjects)]
    within = sum(np.cov(own.T, bias=True) * len(own) ** 0.5 for own in people)
    within /= sum((len(own) - 1) / len(own) ** 0.5 for own in people)
    within += np.trace(within) / (len(features) - len(people)) * np.eye(len(within))
    ratios, axes = scipy.linalg.eigh(np.cov(np.array([own.mean(axis=0) for own in people]).T, bias=True), within)
    if between:
        axes *= np.sqrt((len(people) * ratios / (1 + ratios) + 10) / (len(people) + 10))
    cohort, directions = (unit_rows((each - features.mean(axis=0)) @ axes) for each in (features, rows))
    spreads = np.array([np.sqrt(np.mean((cohort @ direction) ** 2)) for direction in directions])
    return gram(directions) - 2.5 * min(1, len(people) / 20) * (spreads[:, None] + spreads) / 2


@given(st.integers(0, 99), st.booleans())
def test_scores_follow_the_formulas(seed, between):
    train, test = unbalanced(seed), unbalanced(seed + 1)
    chain = fitted_chain("recommended", train, between=between)
    scores = scores_of(chain, test, test)
    np.testing.assert_allclose(scores, plain_scores(train, test.features, between), atol=1e-4)
    rows = chain.describe(test, "probe")
    np.testing.assert_allclose(chain.compare_pairs(rows[:-1], rows[1:]), scores.diagonal(1), atol=1e-5)


def test_wide_rows_are_reduced_without_losing_what_they_hold():
    narrow = unbalanced(0)
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 9)))[0]
    wide = replace(narrow, features=(narrow.features @ basis.T).astype(np.float32))
    scores = [scores_of(fitted_chain("recommended", each, components=9), each, each) for each in (narrow, wide)]
    np.testing.assert_allclose(*scores, atol=1e-4)


@given(st.integers(0, 99), st.booleans())
def test_few_wide_rows_give_the_scores_of_the_metric_in_the_whole_space(seed, between):
    train, test = (posed_subjects(subjects=4, width=60, noise=1, seed=seed + part) for part in (0, 1))
    factored, whole = (
        scores_of(fitted_chain("recommended", train, components=components, between=between), test, test)
        for components in (30, 60)
    )
    np.testing.assert_allclose(factored, whole, atol=1e-4)


def test_without_between_the_metric_does_not_know_where_the_subjects_are():
    train = unbalanced(0)
    shifts = np.random.default_rng(1).normal(0, 5, (12, 9)).astype(np.float32)
    moved = train.features + shifts[train.subjects.astype(int)]

    def metrics(**parameters):
        return [
            gram(Recommended(**parameters).fit(rows, train.subjects).projection_) for rows in (train.features, moved)
        ]

    assert np.allclose(*metrics(between=False), atol=1e-5)
    assert not np.allclose(*metrics(), atol=1e-3)


def test_it_recognises_new_subjects_across_pose_where_the_cosine_fails():
    everyone = posed_subjects(subjects=80, turn=0.7)
    new = everyone.subjects.astype(int) >= 60
    gallery = where(everyone, new & (np.arange(480) % 6 == 2))
    probes = where(everyone, new & (everyone.poses != "0"))

    def rank_1(specs):
        chain = Chain(specs)
        chain.fit(where(everyone, ~new))
        return np.mean(gallery.subjects[scores_of(chain, probes, gallery).argmax(axis=1)] == probes.subjects)

    assert rank_1(USUAL_CHAINS["recommended"]) > 0.8 > 0.5 > rank_1([])


def test_a_cross_validated_threshold_suits_new_subjects_and_costs_the_metric_none():
    everyone = posed_subjects(subjects=120, width=150, noise=2.5)
    train = where(everyone, everyone.subjects.astype(int) < 60).with_drawn_pairs()
    test = where(everyone, everyone.subjects.astype(int) >= 60).with_drawn_pairs()
    chain = fitted_chain("recommended", train, threshold="cross-validated")
    scores = chain.compare_pairs(*(chain.describe(test.take(side), "probe") for side in test.pairs.T))
    best = max(np.mean((scores > level) == test.same) for level in np.quantile(scores, np.linspace(0, 1, 200)))
    assert np.mean((scores > chain.threshold) == test.same) > best - 0.015
    whole = Recommended().fit(train.features, train.subjects)
    np.testing.assert_array_equal(chain.links[-1].step.projection_, whole.projection_)


def test_a_threshold_across_poses_is_lower_where_a_change_of_pose_lowers_the_scores():
    rng, subjects, poses = np.random.default_rng(0), np.repeat(np.arange(60), 6), np.tile([0, 0, 0, 0, 0, 1], 60)
    noise = rng.normal(size=(360, 20)) * np.where(poses, 1.5, 0.2)[:, None]
    features = (rng.normal(size=(60, 20))[subjects] + noise).astype(np.float32)
    labels = subjects.astype(str), poses.astype(str)
    across, anywhere = (
        Recommended(threshold=kind).fit(features, *labels).threshold_ for kind in ("across-poses", "cross-validated")
    )
    assert across < anywhere
    for unknown in (None, np.full(360, "")):
        with pytest.raises(InputError, match="several poses"):
            Recommended(threshold="across-poses").fit(features, labels[0], unknown)


def test_by_default_only_listed_pairs_give_a_threshold():
    train = posed_subjects()
    assert fitted_chain("recommended", train).threshold is None
    assert np.isfinite(fitted_chain("recommended", train.with_drawn_pairs()).threshold)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("specs", [USUAL_CHAINS["recommended"], [{"step": "recommended"}]], ids=["chain", "alone"])
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_give_finite_scores_or_a_refusal(case, specs):
    train, refusing = DEGENERATE[case]
    chain = Chain(specs)
    if "lda" in refusing:
        with pytest.raises(InputError):
            chain.fit(train)
    else:
        chain.fit(train)
        scores = scores_of(chain, train, train)
        assert np.isfinite(scores).all() and np.ptp(scores) > 0


def test_the_coil_row_on_a_development_task(cells, real_data, tmp_path):
    protocol = tmp_path / "back.toml"
    protocol.write_text(
        'extends = "dpfd-table4"\n[experiments.main]\n'
        'train = [{ where = { view = ["20..24", "33..35", "37..38", "47..51"] } }]\n'
        'gallery.where = { view = 36 }\nprobe.where = { view = ["25..32", "39..46"] }\n'
    )
    found = cells("reproduce", protocol, "--data", f"coil20={real_data('coil20')}", "--method", "recommended")
    assert found["recommended", "average"]["value"] > 98
