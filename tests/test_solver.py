import literal
import numpy as np
import pytest
from numpy.testing import assert_allclose

import klweights as klw
from klweights.core.solver import Rows, Solver


def random_problem(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([1, 2, 5, 40, 700])
    k = rng.choice([1, 2, 3, 8, 30])
    log_density = rng.normal(size=(rows, k)) * rng.choice([1e-6, 1e-2, 1, 30, 1000]) + rng.normal(
        size=(rows, 1)
    )
    if seed % 3 == 0:
        log_density = (
            -0.5
            * (rng.normal(size=(rows, 1)) - rng.normal(size=k) * rng.choice([0.01, 1, 10])) ** 2
        )
    impossible = rng.random((rows, k)) < rng.choice([0, 0.3])
    impossible[np.arange(rows), rng.integers(k, size=rows)] = False
    return np.where(impossible, -np.inf, log_density), rng.choice([1, 1, 3, 1e-6, 1000], rows)


def gradient(log_density, weights, counts):
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    return counts / (density @ weights) @ density / counts.sum()


def test_random_problems_meet_the_optimality_conditions():
    for seed in range(600):
        log_density, counts = random_problem(seed)
        weights = klw.stacking_weights(log_density, counts=counts)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1, abs=1e-12)
        slope = gradient(log_density, weights, counts)
        assert slope.max() < 1 + 1e-6, seed
        assert (weights[slope < 1 - 1e-6] == 0).all(), seed


def test_penalised_problems_meet_the_optimality_conditions():
    for seed in range(300):
        log_density, counts = random_problem(seed)
        if np.unique(log_density, axis=1).shape != log_density.shape:
            continue
        penalty = counts.sum() * 10.0 ** (seed % 7 - 4)
        weights = klw.stacking_weights(log_density, counts=counts, penalty=penalty)
        slope = gradient(log_density, weights, counts) - penalty / counts.sum() * np.log(weights)
        assert np.ptp(slope[weights > 1e-12]) < 1e-6, seed


@pytest.mark.parametrize("penalty", [0, 2.5])
def test_agrees_with_a_general_optimiser(penalty):
    log_density = np.random.default_rng(1).normal(size=(30, 4))
    assert_allclose(
        klw.stacking_weights(log_density, penalty=penalty),
        literal.solve(log_density, 1, penalty),
        atol=1e-5,
    )


def test_identical_columns_go_to_the_fewest_free_parameters():
    log_density = np.array([[0, -2], [0, -2], [0, -2], [-2, 0]])[:, [0, 1, 0, 0]]
    whole = klw.stacking_weights(log_density[:, :2])
    assert_allclose(
        klw.stacking_weights(log_density, n_free=[2, 5, 1, 1]),
        [0, whole[1], whole[0] / 2, whole[0] / 2],
    )


def test_cross_validation_agrees_with_literal_solves():
    rng = np.random.default_rng(2)
    log_density = rng.normal(size=(12, 3))
    counts = rng.integers(1, 4, 12)
    penalties = np.array([0.1, 3.0])
    expected = [
        sum(
            counts[j]
            * literal.objective(
                log_density[[j]], literal.solve(log_density, counts - np.eye(12)[j], penalty)
            )
            for j in range(12)
        )
        for penalty in penalties
    ]
    assert_allclose(
        Solver([0] * 3).cross_validate(Rows.of(log_density, counts), penalties), expected, atol=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"log_density": [0, 1]}, "matrix"),
        ({"log_density": [[0, np.inf]]}, r"\+inf in row 0"),
        ({"log_density": [[0, 1]], "penalty": -1}, "penalty"),
        ({"log_density": [[0, 1]], "counts": [1, 2]}, "counts"),
        ({"log_density": [[0, 1]], "counts": [0]}, "all zero"),
        ({"log_density": np.zeros((2, 1025))}, "limit"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        klw.stacking_weights(**arguments)
