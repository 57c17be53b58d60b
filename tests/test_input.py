"""What users pass in: containers, bad input, limits and awkward data."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from support import SHIFT, TAILS, example

import klweights as klw

X = [3, 1, 4, 1, 5, 9, 2, 6, 120]
MEAN = [klw.Normal(mu=3), klw.Normal()]


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        *(
            lambda x, kind=kind: np.array(x, kind)
            for kind in ["i1", "u8", "f2", "f4", ">f8", "g", "O"]
        ),
        lambda x: np.repeat(np.array(x, float), 2)[::2],
        lambda x: [Decimal(value) for value in x],
        np.ma.array,
        pd.Series,
        lambda x: pd.Series(x, dtype="Int64", index=range(50, 59)),
        lambda x: pd.DataFrame({"only": x}),
        pl.Series,
        xr.DataArray,
    ],
)
def test_containers(container):
    assert_array_equal(
        klw.weigh(container(X), MEAN, rng=1).weights, klw.weigh(X, MEAN, rng=1).weights
    )


def test_the_input_is_neither_changed_nor_shared():
    x = np.array(X, float)
    fit = klw.weigh(x, MEAN, rng=1)
    assert x.tolist() == X
    x[:] = 0
    assert fit.problem.x.tolist() == X


@pytest.mark.parametrize(
    "x",
    [
        [*X, np.nan],
        [*X, None],
        np.ma.array([*X, 7], mask=[0] * 9 + [1]),
        pd.Series([*X, None], dtype="Int64"),
        pd.Series([*X, pd.NA]),
        pl.Series([*X, None]),
    ],
    ids=type,
)
def test_missing_values(x):
    with pytest.raises(ValueError, match=r"1 missing.*row 9.*nan_policy"):
        klw.weigh(x, MEAN)
    fit = klw.weigh(x, MEAN, rng=1, nan_policy="omit")
    assert (fit.n, fit.diagnostics["n_omitted"]) == (9, 1)
    assert_array_equal(fit.weights, klw.weigh(X, MEAN, rng=1).weights)


@pytest.mark.parametrize(
    ("x", "hypotheses", "message"),
    [
        ([1, np.inf, 2], MEAN, "row 1.*infinite"),
        ([1], MEAN, "Too few"),
        ([], MEAN, "Too few"),
        ([2, 2, 2], MEAN, r"'Normal\(\)' has no maximum.*all 3 values are equal"),
        ([2, 2, 2], TAILS, "'Gumbel' has no maximum.*equal"),
        ([2, 2, 2], [klw.Gamma()], "equal"),
        ([0, 0, 0], [klw.Exponential()], "equal"),
        ([1, 2], TAILS, "'Frechet'.*too few"),
        ([[1, 2], [3, 4]], MEAN, "one-dimensional"),
        ([1, -2, 3], [klw.Gamma(), klw.Exponential(lam=1)], "-2.0 at row 1.*outside every support"),
        ([1, 2, 9], [klw.GEV(mu=0, sigma=1, xi=-0.5)], "at row 1.*outside every support"),
        ([1, 2.5], [klw.Poisson()], "2.5 at row 1"),
        ([1, 0, 3], {"a": klw.Normal(), "b": klw.Gamma()}, "'b' cannot be fitted.*0.0 at row 1"),
        (X, [klw.Poisson(), klw.Normal()], "discrete.*continuous"),
        (X, {}, "hypotheses"),
        (X, [klw.Normal(mu=i) for i in range(1025)], "limit of 1,024"),
        (np.broadcast_to(1.0, 10**10), MEAN, "limit of 10,000,000"),
        (np.zeros(200_000), [klw.Normal(mu=i) for i in range(200)], "limit of 30,000,000"),
        (range(10**12), MEAN, "limit of 10,000,000"),
    ],
)
def test_bad_data(x, hypotheses, message):
    with pytest.raises(ValueError, match=message):
        klw.weigh(x, hypotheses)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": ["1", "2"]}, "not text"),
        ({"x": [1, None, "2"]}, "hold '2'"),
        ({"x": [1j, 2]}, "real numbers"),
        ({"x": pd.Series(pd.to_datetime(["2020", "2021"]))}, "datetime"),
        ({"hypotheses": {"a": klw.Normal}}, "must be a hypothesis"),
        ({"hypotheses": {0: klw.Normal()}}, "must be text"),
        ({"method": klw.Bootstrap}, "brackets"),
        ({"method": "bootstrap"}, "such as Bootstrap"),
        ({"rng": 1.5}, "rng must be"),
    ],
)
def test_wrong_types(arguments, message):
    with pytest.raises(TypeError, match=message):
        klw.weigh(**{"x": X, "hypotheses": MEAN} | arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_resamples": 10**9}, "limit of 1,000,000"),
        ({"n_resamples": np.inf}, "ideal bootstrap is limited"),
        ({"m": 0}, "m must be"),
        ({"m": "all"}, "'n'"),
        ({"m": 2, "leave_out": "all"}, "m = 1 only"),
        ({"indices": [[0, 1]]}, "15 columns"),
        ({"indices": [[15] * 15]}, "from 0 to 14"),
        ({"components": "all"}, "'integrated' or 'resampled'"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        klw.weigh(example("darwin"), SHIFT, klw.Bootstrap(**options))


def test_failed_fits_are_counted():
    indices = [[0, 0, 0, 0], [0, 1, 2, 3], [1, 1, 1, 1]]
    with pytest.warns(klw.ResampleWarning):
        fit = klw.weigh(
            [3, 4, 6, 7],
            {"at 3": klw.Normal(mu=3), "free": klw.Normal()},
            klw.Bootstrap(indices=indices),
        )
    assert fit.diagnostics["failed_fits"] == {"at 3": 1, "free": 2}
    assert fit.diagnostics["dropped_resamples"] == 1
    assert fit.replicates.values[1].tolist() == [1, 0]


def test_a_row_that_no_refit_can_produce_is_skipped_and_counted():
    x = [2.1, 2.9, 3.3, 3.6, 3.8, 4.0, 4.2, 4.5, 4.7, 5.2, 7.5]
    fit = klw.weigh(x, [klw.GEV(xi=-0.5), klw.GEV(xi=-0.45)], klw.Stacking())
    assert fit.diagnostics["skipped_rows"] == 1


def test_fits_on_a_bound_are_reported():
    fit = klw.weigh(example("fox_wright"), TAILS, rng=1)
    assert fit.diagnostics["on_bound"] == {"Frechet": ["xi=0"]}
    xi = fit.inference.resample_estimates[2][:, 2]
    assert fit.diagnostics["share_on_bound"]["Weibull"]["xi=-0.5"] == pytest.approx(
        (xi == -0.5).mean()
    )
    assert (xi == -0.5).mean() > 0.2


AWKWARD_HYPOTHESES = [
    TAILS,
    SHIFT,
    [klw.Normal(mu=0), klw.Normal(mu=klw.above(0)), klw.StudentT()],
    [klw.Exponential(), klw.Gamma(), klw.LogNormal(), klw.Weibull(), klw.GeneralizedPareto()],
    [klw.Poisson(mu=1), klw.Poisson(), klw.Binomial(n=5)],
    [klw.Poisson(mu=1), klw.Poisson()],
]


def awkward_data(rng):
    n = rng.choice([2, 3, 4, 8, 40])
    x = [
        rng.gumbel(size=n),
        rng.exponential(size=n),
        rng.poisson(rng.choice([0, 0.3, 3]), n) + rng.integers(2),
    ]
    x = x[rng.integers(3)].astype(float)
    x[0] = rng.choice([x[0], x[0], x[0], 1e9, 1e150, -1e150, 1e-150])
    return x * rng.choice([1, 1, 1, 1e149, 1e-150]) + rng.choice([0, 0, 0, 1e9])


@pytest.mark.parametrize(
    "method",
    [
        klw.Bootstrap(n_resamples=20),
        klw.Bootstrap(n_resamples=20, leave_out="all", components="resampled"),
        klw.Bootstrap(n_resamples=20, m="n"),
        klw.Stacking(),
        klw.Regularized(),
        klw.Regularized(m=2, n_resamples=10),
        klw.Harris(n_resamples=20),
        klw.Harris(n_resamples=20, parametric=True),
        klw.Akaike(),
        klw.SpikeAndSlab(),
    ],
    ids=repr,
)
def test_awkward_data_give_valid_weights_or_a_clear_error(method):
    rng = np.random.default_rng(7)
    succeeded = 0
    messages = []
    for trial in range(180):
        x = awkward_data(rng)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", klw.ResampleWarning)
            warnings.simplefilter("ignore", klw.PosteriorWarning)
            try:
                fit = klw.weigh(x, AWKWARD_HYPOTHESES[trial % 6], method, rng=trial)
            except ValueError as error:
                messages.append(str(error))
                continue
            assert fit.weights.min() >= 0
            assert fit.weights.sum() == pytest.approx(1)
            assert np.isfinite(fit.mcse).all()
            assert not np.isnan(fit.predictive.logpdf(x)).any()
        succeeded += 1
    assert succeeded > 20
    # Ours are sentences; those that leak from NumPy or SciPy are not.
    assert [
        message for message in messages if not (message[0].isupper() and message.endswith("."))
    ] == []


def test_values_far_above_the_default_threshold_are_refused():
    excesses = np.random.default_rng(0).exponential(7, 40)
    shapes = [klw.GeneralizedPareto(xi=0), klw.GeneralizedPareto()]
    for call in (klw.weigh, klw.compare, klw.classical_evidence):
        with pytest.raises(ValueError, match=r"threshold to be 0.*mu="):
            call(30 + excesses, shapes)
    with pytest.raises(ValueError, match="mu="):
        klw.Scenario(klw.GeneralizedPareto(mu=30, sigma=7, xi=0), shapes, 40)
    stated = [klw.GeneralizedPareto(mu=30, xi=0), klw.GeneralizedPareto(mu=30)]
    expected = klw.weigh(30 + excesses, stated, klw.Stacking()).weights.values
    assert klw.weigh(excesses, shapes, klw.Stacking()).weights.values == pytest.approx(expected)
    assert klw.weigh(np.ceil(excesses), shapes, klw.Akaike()).n == 40
    assert klw.weigh(30 + excesses, [klw.GeneralizedPareto(mu=0)], klw.Akaike()).n == 40
