import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from pifr.numerics.linalg import unit_rows
from pifr.numerics.sparse_coding import initial_atoms, ksvd, ksvd_sweep, lasso, omp, refit_atoms


def problem(size, width, count=30, seed=0):
    rng = np.random.default_rng(seed)
    return unit_rows(rng.normal(size=(count, width))), unit_rows(rng.normal(size=(size, width)))


@given(st.integers(1, 30), st.integers(2, 30), st.floats(0.02, 0.5), st.integers(0, 999))
def test_lasso_meets_its_optimality_conditions(size, width, penalty, seed):
    signals, atoms = problem(size, width + size // 2, seed=seed)
    codes = lasso(atoms @ atoms.T, signals @ atoms.T, penalty, iterations=400)
    slopes = (signals - codes @ atoms) @ atoms.T
    assert np.abs(slopes).max() <= penalty + 1e-3
    assert slopes[codes != 0] == pytest.approx(penalty * np.sign(codes[codes != 0]), abs=1e-3)


@pytest.mark.parametrize("penalty", [0.01, 0.1])
def test_the_default_iterations_come_within_a_percent_of_the_least_loss(penalty):
    signals, atoms = problem(60, 50, count=300)

    def loss(**options):
        codes = lasso(atoms @ atoms.T, signals @ atoms.T, penalty, **options)
        return np.square(signals - codes @ atoms).sum() / 2 + penalty * np.abs(codes).sum()

    assert loss() < 1.01 * loss(iterations=500)


@given(st.integers(1, 8), st.integers(0, 999))
def test_omp_agrees_with_scikit_learn(sparsity, seed):
    signals, atoms = problem(25, 16, seed=seed)
    assert omp(signals, atoms, sparsity) == pytest.approx(orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=sparsity).T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_omp_stops_where_nothing_is_left_to_explain(dtype):
    _, atoms = problem(4, 10)
    atoms = np.vstack([atoms, atoms]).astype(dtype)
    signals = np.vstack([2 * atoms[1], atoms[0] - atoms[2], 0 * atoms[0]])
    codes = omp(signals, atoms, 50)
    assert codes @ atoms == pytest.approx(signals, abs=1e-5)
    assert np.abs(codes).sum(axis=1) == pytest.approx([2, 2, 0], abs=1e-4)


@given(st.integers(0, 999))
def test_both_dictionary_updates_lower_the_error_and_bound_the_atoms(seed):
    signals, atoms = problem(20, 10, seed=seed)
    codes = omp(signals, atoms, 2)
    for new_codes, new_atoms in (codes, refit_atoms(signals, codes, atoms)), ksvd_sweep(signals, codes, atoms):
        assert np.linalg.norm(signals - new_codes @ new_atoms) < np.linalg.norm(signals - codes @ atoms)
        assert np.linalg.norm(new_atoms, axis=1).max() <= 1 + 1e-9
        assert not new_codes[codes == 0].any()


def test_ksvd_recovers_planted_atoms():
    rng = np.random.default_rng(0)
    _, planted = problem(20, 16)
    signals = (rng.normal(size=(500, 20)) * (rng.random((500, 20)).argsort(axis=1) < 2)) @ planted
    learned = ksvd(signals, 20, 2, 25, rng)
    assert np.mean(np.abs(planted @ learned.T).max(axis=1) > 0.98) >= 0.8


def test_initial_atoms_have_unit_length_even_from_zero_signals():
    atoms = initial_atoms(np.diag([3.0, 0, 0]), 10, np.random.default_rng(0))
    assert np.linalg.norm(atoms, axis=1) == pytest.approx([1, 1, 1])


@given(st.integers(0, 999), st.integers(1, 6))
def test_a_sweep_is_one_power_iteration_on_what_the_other_atoms_leave(seed, sparsity):
    signals, atoms = problem(12, 10, seed=seed)
    codes = omp(signals, atoms, sparsity)
    found_codes, found_atoms = ksvd_sweep(signals, codes, atoms)
    used = np.flatnonzero(codes.any(axis=0))
    for index in used:
        users = codes[:, index] != 0
        errors = (signals - np.delete(codes, index, axis=1) @ np.delete(atoms, index, axis=0))[users]
        atoms[index] = unit_rows(codes[users, index] @ errors)
        codes[users, index] = errors @ atoms[index]
    np.testing.assert_allclose(found_codes, codes, atol=1e-10)
    np.testing.assert_allclose(found_atoms[used], atoms[used], atol=1e-10)
