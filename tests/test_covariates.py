"""Weights of hypotheses with covariates."""

import itertools
import pickle
import warnings

import literal
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from support import ARMS, GROUPS, TRENDS, reference, table

import klweights as klw
from klweights import linear

CASES = reference("covariates")["cases"]
METHODS = [
    klw.Bootstrap(n_resamples=60),
    klw.Bootstrap(n_resamples=60, components="resampled"),
    klw.Bootstrap(m="n", n_resamples=60),
    klw.Stacking(),
    klw.Regularized(),
    klw.Regularized(m=5, n_resamples=60),
    klw.Harris(n_resamples=60),
    klw.Harris(n_resamples=60, parametric=True),
    klw.Akaike("goric"),
    klw.Akaike("bic"),
    klw.PlugIn(),
    klw.SpikeAndSlab(),
]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: repr(method)[:60])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["data"])
def test_the_reference_weights(case):
    hypotheses = list(map(klw.parse_hypothesis, case["hypotheses"]))
    data = table(case["data"].removesuffix(".csv"))
    fit = klw.weigh(case["response"], hypotheses, klw.Stacking(), data=data)
    assert_allclose(fit.log_likelihood, case["log_likelihood"], rtol=0, atol=1e-5)
    assert_allclose(fit.weights, case["stacking"], atol=1e-3)
    fit = klw.weigh(case["response"], hypotheses, klw.Bootstrap(indices=case["indices"]), data=data)
    assert_allclose(fit.replicates, case["replicates"], atol=1e-3)


def test_the_trends_at_fremantle():
    """Coles (2001), An Introduction to Statistical Modeling of Extreme Values, fits these."""
    fit = klw.weigh("sea_level", TRENDS, klw.Akaike(), data=table("fremantle"))
    assert_allclose(fit.log_likelihood, [43.567, 49.913, 53.899], atol=5e-4)
    assert fit.estimates["rising"]["mu[year]"] == pytest.approx(0.00203, abs=5e-6)


@every_method
def test_an_intercept_alone_changes_nothing(method):
    data = table("plants")
    plain = {"null": klw.Normal(mu=5), "free": klw.Normal()}
    stated = plain | {"free": klw.Normal(mu=linear("1"), sigma=linear("1"))}
    fit = klw.weigh("weight", stated, method, data=data, rng=1)
    assert fit.weights.equals(klw.weigh(data.weight, plain, method, rng=1).weights)


@every_method
@pytest.mark.parametrize("family", [klw.Normal, klw.Poisson])
def test_units_coding_and_order_change_no_weight(method, family):
    data = table("warpbreaks").assign(x=np.random.default_rng(0).normal(size=54).round(1))
    other = pd.DataFrame(
        {
            "breaks": data.breaks,
            "a": 1e9 - 1e3 * data.x,
            "level": data.tension.map({"L": 7, "M": 1, "H": 3}),
            "is_a": data.wool == "A",
        }
    ).sample(frac=1, random_state=1)
    texts = [("tension", "tension[H] < tension[M] < tension[L]"), ("tension + wool + x", "x > 0")]
    recoded = [("C(level)", "level[7] > level[1] > level[3]"), ("a + is_a + C(level)", "a < 0")]
    fits = [
        klw.weigh(
            "breaks", [family(), *(family(mu=linear(*t)) for t in own)], method, data=rows, rng=1
        )
        for own, rows in ((texts, data), (recoded, other))
    ]
    error = 4 * np.hypot(*(fit.mcse.values for fit in fits)).max() * fits[0].inference.is_bayesian
    assert_allclose(*(fit.weights.values for fit in fits), atol=1e-4 + error)


@every_method
def test_a_table_of_trials_gives_the_result_of_its_trials(method):
    summed = {"arm": ["A", "B"], "wins": [120, 150], "trials": [1000, 1000]}
    rows = pd.DataFrame(
        {"arm": ["A", "A", "B", "B"], "won": [1, 0, 1, 0], "n": [120, 880, 150, 850]}
    )
    singly = {"same": klw.Binomial(n=1), "differ": klw.Binomial(n=1, p=linear("arm"))}
    repeated = rows.loc[rows.index.repeat(rows.n)].sample(frac=1, random_state=0)
    expected = klw.weigh("won", singly, method, data=repeated, rng=1)
    for fit in (
        klw.weigh("wins", ARMS, method, data=summed, rng=1),
        klw.weigh("won", singly, method, data=rows, counts="n", rng=1),
    ):
        assert fit.n == 2000
        assert_allclose(fit.weights, expected.weights, atol=1e-9)
        assert_allclose(fit.log_likelihood, expected.log_likelihood)


def test_a_predictive_of_trials_takes_their_number():
    data = {"arm": ["A", "B"], "wins": [120, 150], "trials": [1000, 1000]}
    fit = klw.weigh("wins", ARMS, klw.FixedWeights([0, 1]), data=data)
    assert fit.predictive.at({"arm": "B"}).pmf(1) == pytest.approx(0.15)
    assert fit.predictive.at({"arm": "B", "trials": 40}).cdf(5) == pytest.approx(
        stats.binom.cdf(5, 40, 0.15)
    )
    with pytest.raises(ValueError, match="Row 1 has 150 successes in 100 trials"):
        klw.weigh("wins", ARMS, data=data | {"trials": [1000, 100]})
    with pytest.raises(klw.NotApplicable, match="all the events of a group"):
        klw.weigh("wins", ARMS, klw.Bootstrap(leave_out="all"), data=data)
    batches = {"same": klw.Binomial(n=1000), "differ": klw.Binomial(n=1000, p=linear("arm"))}
    with pytest.raises(klw.NotApplicable, match="column of trials"):
        klw.weigh("wins", batches, data=data)


def test_a_million_trials_reach_the_limiting_weight():
    """With t = 1.96 the null's weight tends to 0.4027."""
    data = {"arm": ["A", "B"], "wins": [250_000 - 490, 250_000 + 490], "trials": [500_000] * 2}
    fit = klw.weigh("wins", ARMS, klw.Bootstrap(n_resamples=4000), data=data, rng=1)
    assert fit.weights[0] == pytest.approx(0.4027, abs=4 * fit.mcse[0].item())


def held_out_by_group(y, group, log_density):
    """Literally: under the mean of all the others, and of the others of its group."""
    rows = np.full((len(y), 2), -np.inf)
    for j in range(len(y)):
        others = np.arange(len(y)) != j
        rows[j, 0] = log_density(y[j], y[others].mean())
        if (own := others & (group == group[j])).any():
            rows[j, 1] = log_density(y[j], y[own].mean())
    return rows


@pytest.mark.parametrize(
    ("hypotheses", "log_density", "top"),
    [
        ([klw.Poisson(), klw.Poisson(mu=linear("g"))], stats.poisson.logpmf, 2),
        ([klw.Binomial(n=1), klw.Binomial(n=1, p=linear("g"))], stats.bernoulli.logpmf, 1),
        ([klw.Normal(sigma=1), klw.Normal(mu=linear("g"), sigma=1)], stats.norm.logpdf, 2),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_rare_levels_and_groups_with_no_events(hypotheses, log_density, top, seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(list("abcde"), [14, 10, 8, 2, 1])
    y = rng.binomial(top, np.repeat([0.0, 0.15, 0.6, 0.9, 0.5], [14, 10, 8, 2, 1])).astype(float)
    indices = rng.integers(len(y), size=(15, len(y)))
    fit = klw.weigh(y, hypotheses, klw.Bootstrap(indices=indices), data={"g": group})
    for found, drawn in zip(fit.replicates.values, indices, strict=True):
        rows = held_out_by_group(y[drawn], group[drawn], log_density)
        assert_allclose(found, literal.solve(rows[rows.max(axis=1) > -np.inf]), atol=1e-4)


def test_leaving_out_every_copy_of_a_row():
    data = table("plants")
    drawn = np.random.default_rng(0).integers(30, size=30)
    hypotheses = [klw.Normal(sigma=1), klw.Normal(mu=linear("group"), sigma=1)]
    fit = klw.weigh(
        "weight", hypotheses, klw.Bootstrap(indices=[drawn], leave_out="all"), data=data
    )
    rows = []
    for j in drawn:
        rest = data.iloc[drawn[drawn != j]]
        means = rest.weight.mean(), rest.weight[rest.group == data.group[j]].mean()
        rows.append(stats.norm.logpdf(data.weight[j], means))
    assert_allclose(fit.weights, literal.solve(np.array(rows)), atol=1e-5)


def test_a_future_row_of_a_group_that_a_resample_lacks_has_no_density():
    y = np.array([0.1, 0.5, 2.0])
    group = np.array(["a", "a", "b"])
    hypotheses = [klw.Normal(sigma=1), klw.Normal(mu=linear("0 + g", "g[a] = 0"), sigma=1)]
    method = klw.Bootstrap(m=2, n_resamples=np.inf)
    rows = []
    for past, future in itertools.product(*(itertools.product(range(3), repeat=r) for r in (3, 2))):
        means = [0.0 if j < 2 else 2.0 if 2 in past else np.inf for j in future]
        z = y[list(future)]
        rows.append(
            [stats.norm.logpdf(z, y[list(past)].mean()).sum(), stats.norm.logpdf(z, means).sum()]
        )
    fit = klw.weigh(y, hypotheses, method, data={"g": group})
    assert_allclose(fit.weights, literal.solve(np.array(rows)), atol=1e-5)


@every_method
def test_a_group_with_no_events_gets_an_answer(method):
    data = {"arm": ["A", "B"], "wins": [0, 9], "trials": [40, 40]}
    fit = klw.weigh("wins", ARMS, method, data=data, rng=1)
    assert fit.weights[1] > 0.45
    assert fit.log_likelihood[1] == pytest.approx(9 * np.log(9 / 40) + 31 * np.log(31 / 40))
    assert fit.estimates["differ"]["p[Intercept]"] == -np.inf
    assert fit.predictive.at({"arm": "A"}).pmf(1) < 0.06


def test_the_difference_of_two_groups_with_no_events_is_not_a_number():
    data = {"arm": list("ABC"), "wins": [0, 5, 0], "trials": [30] * 3}
    estimates = klw.weigh("wins", ARMS, klw.Akaike(), data=data).estimates["differ"]
    assert_allclose(list(estimates.values()), [1, -np.inf, np.inf, np.nan])


def test_separation_by_a_number_is_an_error_and_fails_in_resamples():
    x = np.arange(12.0)
    hypotheses = {"same": klw.Binomial(n=1), "slope": klw.Binomial(n=1, p=linear("x"))}
    with pytest.raises(
        ValueError, match="'slope' has no maximum-likelihood fit: a covariate separates"
    ):
        klw.weigh(x > 5, hypotheses, data={"x": x})
    y = (x > 5) ^ (x == 8)
    indices = np.random.default_rng(0).integers(12, size=(40, 12))
    with pytest.warns(klw.ResampleWarning, match="separates"):
        fit = klw.weigh(y, hypotheses, klw.Bootstrap(indices=indices), data={"x": x})
    is_separated = [x[i][~y[i]].max() < x[i][y[i]].min() for i in indices]
    assert np.isnan(fit.inference.resample_estimates[1][:, 0]).tolist() == is_separated


def test_an_exact_fit_is_an_error():
    data = {"y": [1, 2, 4, 7, 7, 7], "g": list("aaabbb"), "x": [3, 5, 9, 15, 15, 15]}
    for hypothesis in (klw.Normal(mu=linear("x")), klw.Normal(mu=linear("g"), sigma=linear("g"))):
        with pytest.raises(ValueError, match="fit too many rows exactly"):
            klw.weigh("y", [hypothesis], data=data)


@pytest.mark.parametrize(
    ("family", "name", "member"),
    [
        (klw.GEV, "xi", lambda g: (0, 1, np.where(g, 1.6, -0.1))),
        (klw.GeneralizedPareto, "xi", lambda g: (0, 1, np.where(g, 0.3, -0.9))),
        (klw.StudentT, "nu", lambda g: (np.where(g, 2, 1e6), 0, 1)),
    ],
)
def test_a_shape_keeps_to_its_limits_in_every_row(family, name, member):
    rng = np.random.default_rng(1)
    g = np.arange(120) % 2
    hypothesis = family(**{name: linear("g")})
    y = hypothesis.family.rvs((120,), rng, *member(g))
    a = hypothesis.names.index(name)
    free = [b for b in hypothesis.free if b != a]

    def loss(values):
        theta = list(hypothesis.lower)
        theta[a] = np.where(g, *values[:2])
        for b, value in zip(free, values[2:], strict=True):
            theta[b] = value
        return min(
            np.nan_to_num(-literal.scipy_log_density(hypothesis, y, theta).sum(), nan=1e9), 1e9
        )

    fit = klw.weigh(y, {"h": hypothesis}, klw.Stacking(), data={"g": g})
    points = [fit.predictive.at({"g": level}).points[0].theta[0] for level in (1, 0)]
    ours = np.r_[points[0][a], points[1][a], points[0][free]]
    bounds = [(hypothesis.lower[b], hypothesis.upper[b]) for b in (a, a, *free)]
    other = optimize.minimize(loss, ours * 0.9, method="Nelder-Mead", bounds=bounds)
    assert fit.log_likelihood.item() == pytest.approx(-loss(ours), abs=1e-4)
    assert loss(ours) < other.fun + 1e-4
    assert any("for some rows" in bound for bound in fit.diagnostics["on_bound"]["h"])


@pytest.mark.parametrize(
    "hypotheses",
    [
        klw.subsets(klw.GEV, mu=["x", "g"], sigma=["x"]),
        klw.subsets(klw.StudentT, mu=["x", "g"]),
        klw.subsets(klw.Gamma, beta=["x", "g"]),
    ],
    ids=["GEV", "StudentT", "Gamma"],
)
def test_expansions_agree_with_full_refits_under_leverage_and_rare_levels(hypotheses):
    rng = np.random.default_rng(2)
    data = {"x": np.append(rng.normal(size=47), 6), "g": np.repeat(list("abc"), [25, 20, 3])}
    y = 8 + 0.4 * data["x"] + rng.gumbel(size=48)
    with warnings.catch_warnings(action="ignore", category=klw.ResampleWarning):
        fits = [
            klw.weigh(y, hypotheses, klw.Bootstrap(n_resamples=25, exact=exact), data=data, rng=1)
            for exact in (False, True)
        ]
    assert_allclose(*(fit.weights for fit in fits), atol=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_an_order_ties_with_the_null_in_resamples_that_lack_a_group(seed):
    rng = np.random.default_rng(seed)
    g = np.repeat(list("abc"), [16, 12, 1])
    y = rng.poisson(np.repeat([10, 3, 2], [16, 12, 1]))
    hypotheses = [klw.Poisson(), klw.Poisson(mu=linear("g", "g[a] < g[b], g[a] < g[c]"))]
    fits = [
        klw.weigh(y, hypotheses, klw.Bootstrap(n_resamples=100, exact=exact), data={"g": g}, rng=1)
        for exact in (False, True)
    ]
    assert_allclose(*(fit.replicates for fit in fits), atol=0.002)


def test_a_row_that_both_columns_all_but_rule_out_does_not_break_their_tie():
    rows = [[-1, -1, -3], [-900, -5000, -1], [-1, -1, -2]]
    assert klw.stacking_weights(rows, n_free=[2, 1, 0])[0] == 0
    assert klw.stacking_weights(rows, n_free=[1, 2, 0])[1] == 0


def test_an_order_that_the_data_bear_out_takes_the_tie():
    for names in itertools.permutations(GROUPS):
        fit = klw.weigh("weight", {n: GROUPS[n] for n in names}, klw.PlugIn(), data=table("plants"))
        assert fit.weights.sel(hypothesis="ordered") == 1


@pytest.mark.parametrize("k", [2, 3, 4, 6])
def test_gorics_penalty_for_an_order_of_equal_groups_is_a_harmonic_sum(k):
    data = {"y": np.random.default_rng(k).normal(size=5 * k), "g": np.arange(5 * k) % k}
    order = klw.Normal(mu=linear("C(g)", " < ".join(f"g[{i}]" for i in range(k))))
    fit = klw.weigh("y", {"order": order}, klw.Akaike("goric"), data=data)
    penalty = fit.diagnostics["criterion"]["order"] / 2 + fit.log_likelihood.item()
    assert penalty == pytest.approx(
        1 + (1 / np.arange(1, k + 1)).sum(), abs=1e-8 if k < 5 else 3e-3
    )


def test_goric_counts_a_sign_as_a_half_and_refuses_a_range():
    x = table("plants").weight
    signs = [klw.GEV(xi=0), klw.GEV(xi=klw.above(0)), klw.GEV()]
    fit = klw.weigh(x, signs, klw.Akaike("goric"))
    assert_allclose(fit.weights, special.softmax(fit.log_likelihood.values - [2, 2.5, 3]))
    with pytest.raises(klw.NotApplicable, match="both ends"):
        klw.weigh(x, [klw.Normal(mu=klw.between(4, 6))], klw.Akaike("goric"))


def test_many_subsets_are_solved_to_the_optimum_and_summed_by_term():
    rng = np.random.default_rng(3)
    data = {name: rng.normal(size=50) for name in "abcdefg"}
    y = data["a"] + 0.4 * data["b"] + rng.standard_t(3, 50)
    fit = klw.weigh(y, klw.subsets(klw.Normal, mu=list(data)), klw.Stacking(), data=data)
    density = np.exp(fit.inference.rows[0])
    assert (density / (density @ fit.weights.values)[:, None]).mean(axis=0).max() < 1 + 1e-7
    for term in data:
        has_term = [term in name.split(" + ") for name in fit.hypotheses]
        assert fit.inclusion.sel(term=term) == pytest.approx(fit.weights[has_term].sum())
    assert "10 heaviest of 128" in repr(fit)


def test_held_out_scores_are_those_of_literal_folds():
    data = pd.concat(
        [table("plants"), pd.DataFrame({"weight": [5], "group": ["lone"]})], ignore_index=True
    )
    hypotheses = {name: GROUPS[name] for name in ("same", "different")}
    tree = klw.compare("weight", hypotheses, [klw.FixedWeights()], data=data, folds=4, rng=1)
    scores = tree["comparison"].to_dataset()
    for j, row in data.iterrows():
        rest = data[scores["fold"].values != scores["fold"].values[j]]
        means = rest.groupby("group").weight.mean()
        density = stats.norm.pdf(row.weight, rest.weight.mean(), rest.weight.std(ddof=0))
        if row.group in means:
            sd = np.sqrt(np.mean((rest.weight - rest.group.map(means)) ** 2))
            density += stats.norm.pdf(row.weight, means[row.group], sd)
        assert scores["elpd_i"][0, j] == pytest.approx(np.log(density / 2))


def test_a_function_may_take_the_covariates():
    def own(x, hypotheses, data):
        return klw.weigh(x, hypotheses, klw.Stacking(), data=data)

    data = {"arm": ["A", "B"], "wins": [3, 9], "trials": [20, 20]}
    scores = klw.summary(
        klw.compare("wins", ARMS, {"own": own, "ours": klw.Stacking()}, data=data, rng=1)
    )
    assert_allclose(*scores[["same", "elpd"]].to_numpy(), atol=1e-7)


@pytest.mark.parametrize(
    ("column", "hypotheses", "data", "at"),
    [
        ("weight", GROUPS, table("plants"), {"group": "trt2"}),
        ("wins", ARMS, {"arm": ["a/b", "é"], "wins": [0, 4], "trials": [9, 9]}, {"arm": "é"}),
        (
            "mpg",
            [klw.Gamma(), klw.Gamma(beta=linear("poly(wt, 2) + I(1 / hp)"))],
            table("cars"),
            {"wt": 3, "hp": 99},
        ),
    ],
)
def test_a_saved_result_is_whole(column, hypotheses, data, at, tmp_path):
    methods = {"b": klw.Bootstrap(n_resamples=30), "s": klw.SpikeAndSlab()}
    tree = klw.compare(column, hypotheses, methods, data=data, folds=2, rng=1)
    klw.save(tree, tmp_path / "tree.nc")
    loaded = klw.load(tmp_path / "tree.nc")
    assert repr(klw.describe(loaded)) == repr(klw.describe(tree))
    for label, method in methods.items():
        fit = klw.weigh(column, hypotheses, method, data=data, rng=1)
        for copy in (klw.result(loaded, label), pickle.loads(pickle.dumps(fit))):
            assert repr(copy) == repr(fit)
            assert copy.return_levels([5], at=at).identical(fit.return_levels([5], at=at))
