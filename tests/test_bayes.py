"""SpikeAndSlab by quadrature."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, special, stats
from support import SHIFT, TAILS, example, normal_with_t, reference

import klweights as klw
from klweights import above, below, between
from klweights.bayes.prior import spike_and_slab_priors
from klweights.bayes.quadrature import likelihood


def bayes(x, hypotheses, **settings):
    return klw.weigh(x, hypotheses, klw.SpikeAndSlab(**settings))


def log_factors(fit):
    return fit.inference.log_evidence[1:] - fit.inference.log_evidence[0]


@pytest.mark.parametrize("case", reference("bayes")["normal_slab"])
def test_normal_slab_reference(case):
    fit = bayes(normal_with_t(case["n"], case["t"]), SHIFT)
    assert fit.weights[0] == pytest.approx(case["posterior_probability_null"], abs=1e-8)


@pytest.mark.parametrize("case", reference("bayes")["cauchy_slab"])
def test_jzs_reference(case):
    hypotheses = [klw.Normal(mu=mu) for mu in (0, None, above(0), below(0))]
    fit = bayes(case["x"], hypotheses, slab="cauchy", scale=case["scale"])
    assert log_factors(fit) == pytest.approx(
        [case[f"log_bf_{side}"] for side in ("free", "above", "below")], abs=1e-4
    )


@pytest.mark.parametrize("series", reference("gev")["series"], ids=lambda series: series["name"])
def test_gev_reference(series):
    fit = bayes(series["x"], TAILS)
    assert fit.weights.values == pytest.approx(series["posterior_probability"], abs=2e-4)
    assert 0 < fit.mcse.max() < 2e-3


@pytest.mark.parametrize(("n", "t"), [(2, 1), (100, 5), (100, 60), (100_000, 3)])
def test_closed_form(n, t):
    fit = bayes(normal_with_t(n, t), SHIFT)
    assert log_factors(fit) == pytest.approx(t * t / 2 * n / (n + 1) - np.log1p(n) / 2, abs=1e-6)
    assert len(fit.predictive.points) == 2


@pytest.mark.parametrize(
    ("family", "fixed", "name", "centre", "width", "log_density"),
    [
        (klw.Poisson, {}, "mu", 2, 2**-0.5, lambda x, v: stats.poisson.logpmf(x, np.exp(v))),
        (
            klw.Binomial,
            {"n": 9},
            "p",
            0.5,
            2,
            lambda x, v: stats.binom.logpmf(x, 9, special.expit(v)),
        ),
        (klw.Exponential, {}, "lam", 1, 1, lambda x, v: stats.expon.logpdf(x, scale=np.exp(-v))),
        (
            klw.Gamma,
            {"alpha": 4},
            "beta",
            1,
            0.5,
            lambda x, v: stats.gamma.logpdf(x, 4, scale=np.exp(-v)),
        ),
        (
            klw.Weibull,
            {"alpha": 2},
            "beta",
            3,
            0.5,
            lambda x, v: stats.weibull_min.logpdf(x, 2, scale=np.exp(v)),
        ),
        (
            klw.LogNormal,
            {"sigma": 2},
            "mu",
            0,
            2,
            lambda x, v: stats.lognorm.logpdf(x, 2, scale=np.exp(v)),
        ),
        (
            klw.StudentT,
            {"nu": 3, "sigma": 2},
            "mu",
            1,
            6**0.5,
            lambda x, v: stats.t.logpdf(x, 3, v, 2),
        ),
        (
            klw.GeneralizedPareto,
            {"sigma": 2},
            "xi",
            0,
            0.5**0.5,
            lambda x, v: stats.genpareto.logpdf(x, v, 0, 2),
        ),
    ],
)
@pytest.mark.parametrize(("slab", "shape"), [("normal", stats.norm), ("cauchy", stats.cauchy)])
def test_one_parameter_against_scipy(family, fixed, name, centre, width, log_density, slab, shape):
    x = np.array([1.0, 2, 2, 5, 3])
    ranges = centre, between(centre + 0.1, centre + 0.4)
    fit = bayes(x, [family(**fixed, **{name: value}) for value in ranges], slab=slab)
    link = {"p": special.logit, "xi": float, "mu": np.log if family is klw.Poisson else float}.get(
        name, np.log
    )
    prior = shape(link(centre), width)
    low = link(centre + 0.1)
    high = link(centre + 0.4)
    mass = integrate.quad(
        lambda v: np.exp(log_density(x, v).sum()) * prior.pdf(v), low, high, epsabs=0
    )[0]
    expected = log_density(x, link(centre)).sum(), np.log(mass / (prior.cdf(high) - prior.cdf(low)))
    assert fit.log_evidence.values == pytest.approx(expected, abs=1e-5)


def test_gamma_shape_with_its_rate_integrated_by_hand():
    x = np.array([0.2, 1.5, 0.9, 4.0])
    width = (special.polygamma(1, 1) - 1) ** -0.5

    def marginal(a):
        log_product = (a - 1) * np.log(x).sum() - 4 * special.gammaln(a)
        return np.exp(log_product + special.gammaln(4 * a) - 4 * a * np.log(x.sum()))

    mass = integrate.quad(
        lambda v: marginal(np.exp(v)) * 2 * stats.norm.pdf(v, 0, width), 0, 8, epsabs=0
    )[0]
    fit = bayes(x, [klw.Gamma(alpha=1), klw.Gamma(alpha=above(1))])
    assert fit.log_evidence.values == pytest.approx(np.log([marginal(1), mass]), abs=1e-5)


def test_cauchy_slab_under_a_flat_likelihood():
    fit = bayes(np.zeros(4), [klw.Poisson(mu=1), klw.Poisson(mu=below(1))], slab="cauchy")
    mass = integrate.quad(lambda v: np.exp(-4 * np.exp(v)) * 2 * stats.cauchy.pdf(v), -np.inf, 0)[0]
    assert fit.log_evidence.values == pytest.approx([-4, np.log(mass)], abs=1e-6)


def test_gev_width():
    prior = spike_and_slab_priors(klw.Problem(example("portpirie"), TAILS), "normal", 1.0)[1]
    assert prior.slab.width == pytest.approx(0.6904, abs=1e-4)


def test_simple_hypotheses_and_prior_weights():
    x = np.array([0.2, 0.9, 0.7])
    fit = bayes(
        x,
        {"a": klw.Normal(mu=0, sigma=1), "b": klw.Normal(mu=1, sigma=1)},
        prior_weights={"a": 1, "b": 3},
    )
    assert fit.weights[1] == pytest.approx(special.expit(np.log(3) + x.sum() - 1.5))


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_units(factor, offset):
    x = example("portpirie")
    assert bayes(x * factor + offset, TAILS).weights.values == pytest.approx(
        bayes(x, TAILS).weights.values, abs=1e-6
    )


def test_condensed_data_give_the_same_evidence(monkeypatch):
    x = np.random.default_rng(0).gumbel(size=4000)
    problem = klw.Problem(x, TAILS)
    short = likelihood.Likelihood(klw.GEV().family, problem.observations, problem.estimates)
    assert len(short.values) < 1000
    condensed = bayes(x, TAILS).log_evidence.values
    monkeypatch.setattr(likelihood, "_CONDENSE_ABOVE", 10**9)
    assert condensed == pytest.approx(bayes(x, TAILS).log_evidence.values, abs=1e-4)


def test_flat_prior_predictive_is_student_t():
    x = normal_with_t(8, 1)
    exact = stats.t(7, x.mean(), x.std(ddof=1) * np.sqrt(9 / 8))
    z = exact.ppf([1e-4, 0.01, 0.5, 0.9])
    assert bayes(x, [klw.Normal()]).predictive.logpdf(z) == pytest.approx(exact.logpdf(z), abs=0.01)


def test_a_bounded_tail_leaves_the_predictive_unbounded():
    fit = bayes(example("oxford"), [klw.GEV(xi=below(0))])
    assert fit.predictive.support() == (-np.inf, np.inf)


@pytest.mark.parametrize(("m", "tolerance"), [(1, 5e-4), (30, 0.01)])
@pytest.mark.parametrize("xi", [-0.2, 0, 0.2])
def test_kl_has_converged_in_the_number_of_points(m, tolerance, xi):
    """Differences in KL are those of the mean log predictive density of the same future values."""
    truth = stats.genextreme(-xi)
    rng = np.random.default_rng(0)
    x = truth.rvs(30, random_state=rng)
    z = (
        truth.ppf((np.arange(2000)[:, None] + 0.5) / 2000)
        if m == 1
        else truth.rvs((300, m), random_state=rng)
    )
    usual, many = (
        bayes(x, TAILS, **more).predictive.joint_logpdf(z).mean()
        for more in ({}, {"n_points": 10_000})
    )
    assert usual == pytest.approx(many, abs=tolerance)


@pytest.mark.parametrize(
    ("x", "hypotheses", "reason"),
    [
        ([1, 2, 4], [klw.Gamma(), klw.LogNormal()], "mix Gamma and LogNormal"),
        ([1, 2, 4], [klw.Normal(mu=0, sigma=1), klw.Normal()], "differ in mu and sigma"),
        ([1, 2, 4], [klw.Normal(mu=0), klw.Normal(mu=1), klw.Normal()], "no centre"),
        ([1, 2, 4], [klw.Scipy("logistic", loc=0), klw.Scipy("logistic")], "no prior"),
        ([1, 2, 4], [klw.Poisson(mu=0), klw.Poisson()], "end of its range"),
        ([0, 0, 0], [klw.Poisson()], "improper"),
        ([2, 2, 2], [klw.Normal(mu=0), klw.Normal()], "proper posterior"),
    ],
)
def test_not_applicable(x, hypotheses, reason):
    with pytest.raises(klw.NotApplicable, match=reason):
        bayes(x, hypotheses)


@pytest.mark.parametrize(
    "setting", [{"slab": "t"}, {"scale": 0}, {"engine": "stan"}, {"n_points": 1}, {"chains": 1}]
)
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        klw.SpikeAndSlab(**setting)


def test_quadrature_does_not_import_pymc():
    code = "import sys, klweights as k; "
    code += "k.weigh([1, 2, 4], [k.Normal(mu=0), k.Normal()], k.SpikeAndSlab()); "
    subprocess.run([sys.executable, "-c", code + "assert 'pymc' not in sys.modules"], check=True)


def test_a_log_normal_on_three_values_has_the_quantiles_of_its_logarithm():
    x = np.array([13.4, 11.7, 8.5])
    q = [0.01, 0.5, 0.9]
    fit = klw.weigh(x, [klw.LogNormal(mu=2), klw.LogNormal()], klw.SpikeAndSlab())
    logged = klw.weigh(np.log(x), [klw.Normal(mu=2), klw.Normal()], klw.SpikeAndSlab())
    assert np.log(fit.predictive.ppf(q)) == pytest.approx(logged.predictive.ppf(q))
    alone = klw.weigh(x, [klw.LogNormal()], klw.SpikeAndSlab()).predictive
    assert alone.ppf(0.5) == pytest.approx(np.exp(np.log(x).mean()), rel=1e-3)
