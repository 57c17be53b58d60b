"""Spike-and-slab posteriors of hypotheses with covariates."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from support import ARMS, GROUPS, reference, table

import klweights as klw
from klweights import linear

CASES = [
    (case, slab, expected)
    for case in reference("covariates")["cases"]
    for slab, expected in case.get("log_bayes_factor", {}).items()
]
reference_cases = pytest.mark.parametrize(
    ("case", "slab", "expected"), CASES, ids=[f"{case['data']}-{slab}" for case, slab, _ in CASES]
)


def log_bayes_factors(fit):
    """Against the first hypothesis, with their errors."""
    errors = np.array(list(fit.diagnostics["log_evidence_error"].values()))
    return fit.log_evidence.values - fit.log_evidence.values[0], np.hypot(errors, errors[0])


def weigh_case(case, method):
    hypotheses = list(map(klw.parse_hypothesis, case["hypotheses"]))
    data = table(case["data"].removesuffix(".csv"))
    return klw.weigh(case["response"], hypotheses, method, data=data, rng=1)


@reference_cases
def test_the_reference_bayes_factors(case, slab, expected):
    found, _ = log_bayes_factors(weigh_case(case, klw.SpikeAndSlab(slab)))
    for ours, theirs in zip(found, expected, strict=True):
        if theirs is not None:
            assert ours == pytest.approx(theirs, abs=0.01 if theirs == round(theirs, 3) else 1e-5)


@reference_cases
def test_the_reference_bayes_factors_by_pymc(case, slab, expected):
    fit = weigh_case(case, klw.SpikeAndSlab(slab, engine="pymc"))
    for ours, error, theirs in zip(*log_bayes_factors(fit), expected, strict=True):
        assert error < 0.02
        assert theirs is None or ours == pytest.approx(theirs, abs=max(4 * error, 0.01))
    name = fit.problem.names[-1]
    assert set(fit.inference.subtrees[name]["posterior"].data_vars) == set(fit.estimates[name])


def test_the_supplement_of_teeth():
    """BayesFactor's lmBF(len ~ supp, rscaleCont = 1), with supp as a number."""
    hypotheses = [klw.Normal(), klw.Normal(mu=linear("supp"))]
    fit = klw.weigh("len", hypotheses, klw.SpikeAndSlab("cauchy"), data=table("teeth"))
    assert log_bayes_factors(fit)[0][1] == pytest.approx(-0.5359, abs=5e-5)


def test_the_fast_engine_does_not_import_pymc():
    code = (
        "import sys, klweights as klw;"
        "hypotheses = [klw.Poisson(), klw.Poisson(mu=klw.linear('x'))];"
        "klw.weigh([1, 2, 5, 4], hypotheses, klw.SpikeAndSlab(), data={'x': [1, 2, 3, 4]});"
        "sys.exit('pymc' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("slab", ["normal", "cauchy"])
@pytest.mark.parametrize("wins", [(12, 20), (0, 6), (0, 1)])
@pytest.mark.parametrize("where", [None, "arm[B] > arm[A]", "arm[B] < arm[A]"])
def test_two_proportions_against_a_double_integral(slab, wins, where):
    """With no events in one arm, only the slab's tail ends the posterior."""
    n = 40
    share = sum(wins) / (2 * n)
    width = 2 / np.sqrt(share * (1 - share))
    logits = np.linspace(-30, 8, 1500)

    def likelihood(effect):
        both = np.array([logits - effect, logits])
        events = np.array(wins)[:, None]
        return np.exp((events * both - n * np.logaddexp(0, both)).sum(axis=0) + 40).sum()

    prior = (stats.norm if slab == "normal" else stats.cauchy)(0, width)
    sides = [(-np.inf, 0), (0, np.inf)][
        slice(None) if where is None else slice(">" in where, 1 + (">" in where))
    ]
    mass = sum(
        integrate.quad(lambda e: likelihood(e) * prior.pdf(e), *side, epsabs=0)[0] for side in sides
    )
    hypotheses = ARMS | {"differ": klw.Binomial(n="trials", p=linear("arm", where))}
    data = {"arm": ["A", "B"], "wins": wins, "trials": [n, n]}
    found, errors = log_bayes_factors(
        klw.weigh("wins", hypotheses, klw.SpikeAndSlab(slab), data=data)
    )
    assert errors[1] < 0.005
    assert found[1] == pytest.approx(np.log(mass * 2 / len(sides) / likelihood(0)), abs=0.01)


@pytest.mark.parametrize("slab", ["normal", "cauchy"])
@pytest.mark.parametrize("k", [3, 6])
def test_an_order_multiplies_the_evidence_by_its_posterior_over_its_prior_chance(slab, k):
    rng = np.random.default_rng(k)
    g = np.arange(8 * k) % k
    data = {"y": 0.6 * g + rng.normal(size=8 * k), "g": g}
    order = " < ".join(f"g[{i}]" for i in range(k))
    hypotheses = [klw.Normal(), klw.Normal(mu=linear("C(g)")), klw.Normal(mu=linear("C(g)", order))]
    method = klw.SpikeAndSlab(slab, prior_weights=[0, 1, 0], n_points=20_000)
    fit = klw.weigh("y", hypotheses, method, data=data)
    _, theta, log_weights = fit.inference.points[1]
    is_ordered = (np.diff(theta[:, 2:], prepend=0) > 0).all(axis=1)
    expected = np.log(np.exp(log_weights[is_ordered]).sum() * special.factorial(k))
    found, _ = log_bayes_factors(fit)
    assert found[2] - found[1] == pytest.approx(expected, abs=0.02)


def test_the_predictive_of_a_g_prior_is_students_t():
    data = table("cars")
    hypotheses = [klw.Normal(), klw.Normal(mu=linear("wt"))]
    fit = klw.weigh("mpg", hypotheses, klw.SpikeAndSlab(prior_weights=[0, 1]), data=data)
    n = len(data)
    x, y = data.wt - data.wt.mean(), data.mpg - data.mpg.mean()
    shrinkage = n / (n + 1)
    slope = shrinkage * (x @ y) / (x @ x)
    new = 5 - data.wt.mean()
    variance = (y @ y - slope * x @ y) / (n - 1) * (1 + 1 / n + shrinkage * new**2 / (x @ x))
    exact = stats.t(n - 1, data.mpg.mean() + slope * new, np.sqrt(variance))
    levels = [0.01, 0.3, 0.9, 0.999]
    assert_allclose(fit.predictive.at({"wt": 5}).ppf(levels), exact.ppf(levels), atol=0.03)
    assert klw.kl_divergence(stats.t(5, 12, 3), fit.predictive.at({"wt": 5})) < 1


@pytest.mark.parametrize(
    ("family", "name", "null", "others"),
    [
        (klw.GEV, "xi", 0, [klw.above(0), klw.below(0)]),
        (klw.Normal, "mu", 5, [klw.above(5), klw.between(4.9, 5.5)]),
        (klw.Gamma, "alpha", 30, [None]),
        (klw.StudentT, "sigma", 1, [None]),
    ],
)
def test_an_offset_of_nothing_gives_the_quadratures_evidence(family, name, null, others):
    x = table("plants").weight
    carrier = next(each for each in family().names[::-1] if each not in (name, "xi"))
    logs = []
    for shared in ({}, {carrier: linear("offset(zero)")}):
        hypotheses = [family(**{name: stated}, **shared) for stated in (null, *others)]
        fit = klw.weigh(x, hypotheses, klw.SpikeAndSlab("cauchy"), data={"zero": 0 * x})
        logs.append(fit.log_evidence.values)
    assert_allclose(*logs, atol=0.01)


def test_the_null_is_what_the_hypotheses_share_however_they_are_written():
    def evidence(*formulas):
        hypotheses = [klw.Normal(mu=linear(formula)) for formula in formulas]
        return log_bayes_factors(
            klw.weigh("len", hypotheses, klw.SpikeAndSlab(), data=table("teeth"))
        )[0]

    assert_allclose(evidence("dose", "C(dose)"), evidence("center(dose)", "poly(dose, 2)"))
    assert_allclose(np.diff(evidence("1", "dose", "supp"))[1], evidence("dose", "supp")[1])


def test_a_cauchy_slab_is_refused_where_every_group_is_at_a_limit():
    data = {"arm": ["A", "B"], "wins": [0, 4], "trials": [4, 4]}
    assert klw.weigh("wins", ARMS, klw.SpikeAndSlab(), data=data).weights[1] > 0.9
    with pytest.raises(klw.NotApplicable, match="improper"):
        klw.weigh("wins", ARMS, klw.SpikeAndSlab("cauchy"), data=data)


def test_slopes_of_a_shape_against_draws_from_the_prior():
    rng = np.random.default_rng(0)
    g = np.arange(30) % 2
    y = stats.genpareto.rvs(0.6 * g, random_state=rng)
    hypotheses = [klw.GeneralizedPareto(mu=0, sigma=1, xi=xi) for xi in (None, linear("g"))]
    fit = klw.weigh(y, hypotheses, klw.SpikeAndSlab(), data={"g": g})
    null = fit.estimates[fit.problem.names[0]]["xi"]
    width = 2 * np.sqrt((1 + null) * (1 + 2 * null) / 2)
    nodes = np.linspace(-0.5, 1, 601)
    first, second = (
        np.exp(stats.genpareto.logpdf(y[g == i, None], nodes).sum(axis=0)) for i in (0, 1)
    )
    prior = stats.norm.pdf(nodes[:, None] - nodes, 0, width)
    expected = np.log(first @ prior @ second / prior.sum() / np.mean(first * second))
    assert log_bayes_factors(fit)[0][1] == pytest.approx(expected, abs=0.02)


def test_a_trend_in_extremes_by_both_engines():
    hypotheses = [
        klw.GEV(xi=0),
        klw.GEV(mu=linear("AOindex", "AOindex > 0"), sigma=linear("AOindex")),
    ]
    data = table("port_jervis")
    fits = [
        klw.weigh("TMX1", hypotheses, klw.SpikeAndSlab(engine=engine), data=data, rng=1)
        for engine in ("quadrature", "pymc")
    ]
    (fast, _), (sampled, errors) = map(log_bayes_factors, fits)
    assert sampled[1] == pytest.approx(fast[1], abs=4 * errors[1])
    predictives = [fit.predictive.at({"AOindex": 1}) for fit in fits]
    assert_allclose(*(predictive.ppf([0.1, 0.9]) for predictive in predictives), atol=0.15)
    assert predictives[0].support() == (-np.inf, np.inf)


def test_the_built_in_models_serve_as_ones_own():
    data = table("plants")
    hypotheses = {name: GROUPS[name] for name in ("same", "different")}
    models = klw.SpikeAndSlab().models("weight", hypotheses, data=data)
    method = klw.PyMCModels(models, shared=["shared coefficients"], draws=400, tune=300, chains=2)
    found, errors = log_bayes_factors(klw.weigh("weight", hypotheses, method, data=data, rng=1))
    assert found[1] == pytest.approx(0.846609, abs=4 * errors[1])


@pytest.mark.parametrize(
    ("hypotheses", "cause"),
    [
        ([klw.Poisson(mu=linear("g")), klw.Poisson(mu=linear("g + x"))], "improper"),
        ([klw.Poisson(mu=linear("x", f"x = {slope}")) for slope in (1, 2)], "no centre"),
        ([klw.Poisson(mu=linear("x")), klw.Binomial(n=9)], "one family"),
    ],
)
def test_what_has_no_prior_is_refused(hypotheses, cause):
    data = {"y": [0, 0, 0, 2, 1, 4], "g": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3]}
    with pytest.raises(klw.NotApplicable, match=cause):
        klw.weigh("y", hypotheses, klw.SpikeAndSlab(), data=data)
