"""A model with any number of coefficients takes the one path that those without covariates take."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from literal import scipy_log_density
from numpy.testing import assert_allclose
from scipy import optimize, special

import klweights as klw
from klweights.hypotheses.fits import HoldOut
from klweights.kernels.ops import exp, log, where


def bind(hypothesis, x, covariates=None, parameters=(), constraint=None):
    """The model in which these parameters are linear in all the covariates, x0, x1 and so on."""
    columns = () if covariates is None else covariates.T
    data = {f"x{i}": column for i, column in enumerate(columns)}
    for a in parameters:
        hypothesis = hypothesis.with_range(a, klw.linear(" + ".join(data), constraint))
    return klw.Problem(x, [hypothesis], data=data).models[0]


def held_out_scores(model, tolerance):
    """For each of the values, in the data's order."""
    observations = model.observations
    scores = np.zeros(observations.whole.counts.shape)
    model.fit(observations.whole, HoldOut(scores, every_copy=False, tolerance=tolerance))
    return scores[0, observations.labels]


@pytest.mark.parametrize("n_covariates", [1, 4, 11, 24])
def test_a_normal_regression_is_least_squares(n_covariates):
    rng = np.random.default_rng(n_covariates)
    n = 150
    covariates = rng.normal(size=(n, n_covariates))
    design = np.column_stack([np.ones(n), covariates])
    x = design @ rng.normal(size=n_covariates + 1) + rng.normal(size=n)
    model = bind(klw.Normal(), x, covariates, [0])

    coefficients, (squares,), *_ = np.linalg.lstsq(design, x)
    expected = np.insert(coefficients, 1, np.sqrt(squares / n))
    assert_allclose(model.fit().theta[0], expected, atol=1e-7)

    leverage = np.diag(design @ np.linalg.pinv(design))
    errors = (x - design @ coefficients) / (1 - leverage)
    sd = np.sqrt((squares - errors**2 * (1 - leverage)) / (n - 1))
    scores = scipy_log_density(klw.Normal(), errors, (0, sd))
    assert_allclose(held_out_scores(model, 1e-4), scores, rtol=0, atol=1e-4)
    assert_allclose(held_out_scores(model, 0.0), scores, rtol=0, atol=1e-6)


def identity(link):
    return link


TO_LINK = {identity: identity, np.exp: np.log, special.expit: special.logit}

# A hypothesis, a member of it, and the inverse links of the parameters that have a slope.
REGRESSIONS = [
    (klw.Normal(), [1, 2], {0: identity, 1: np.exp}),
    (klw.LogNormal(), [1, 0.5], {0: identity}),
    (klw.Exponential(), [3], {0: np.exp}),
    (klw.Poisson(), [4], {0: np.exp}),
    (klw.Binomial(n=5), [5, 0.3], {1: special.expit}),
    (klw.Gamma(), [2.5, 4], {0: np.exp, 1: np.exp}),
    (klw.Weibull(), [1.5, 3], {1: np.exp}),
    (klw.StudentT(nu=4), [4, 1, 2], {1: identity, 2: np.exp}),
    (klw.GEV(), [3, 2, 0.1], {0: identity, 1: np.exp}),
    (klw.GEV(xi=klw.below(0)), [3, 2, -0.1], {0: identity}),
    (klw.GeneralizedPareto(mu=0), [0, 2, 0.1], {1: np.exp}),
]
regressions = pytest.mark.parametrize(
    ("hypothesis", "member", "inverses"), REGRESSIONS, ids=[repr(row[0]) for row in REGRESSIONS]
)


def parameters_at(coefficients, covariate, inverses):
    p = len(coefficients) - len(inverses)
    theta = list(coefficients[:p])
    for slope, (a, inverse) in zip(coefficients[p:], inverses.items(), strict=True):
        theta[a] = inverse(theta[a] + slope * covariate)
    return theta


def true_coefficients(member, inverses):
    intercepts = [TO_LINK[inverses.get(a, identity)](value) for a, value in enumerate(member)]
    return [*intercepts, *[0.3] * len(inverses)]


def simulate(hypothesis, member, inverses, n=90):
    rng = np.random.default_rng(4)
    covariate = rng.normal(size=n).round(1)
    theta = parameters_at(true_coefficients(member, inverses), covariate, inverses)
    return hypothesis.family.rvs((n,), rng, *theta), covariate


@regressions
def test_no_optimiser_beats_a_regression(hypothesis, member, inverses):
    x, covariate = simulate(hypothesis, member, inverses)
    model = bind(hypothesis, x, covariate[:, None], list(inverses))
    fit = model.fit()

    def log_densities(coefficients):
        return scipy_log_density(hypothesis, x, parameters_at(coefficients, covariate, inverses))

    ours = model.score_rows(fit.theta, model.observations)[0, model.observations.labels]
    assert_allclose(ours, log_densities(fit.theta[0]), rtol=1e-9)
    assert fit.log_likelihood[0] == pytest.approx(ours.sum(), abs=1e-8)
    other = optimize.minimize(
        lambda coefficients: np.fmin(-log_densities(coefficients).sum(), 1e100),
        true_coefficients(member, inverses),
        method="Nelder-Mead",
        bounds=optimize.Bounds(model.design.lower, model.design.upper),
    )
    assert -other.fun <= fit.log_likelihood[0] + 1e-8


@regressions
def test_held_out_scores_are_those_of_literal_refits(hypothesis, member, inverses):
    x, covariate = simulate(hypothesis, member, inverses)
    slopes = list(inverses)
    expected = []
    for row, value in enumerate(x):
        rest = bind(hypothesis, np.delete(x, row), np.delete(covariate, row)[:, None], slopes)
        theta = parameters_at(rest.fit().theta[0], covariate[row], inverses)
        expected.append(scipy_log_density(hypothesis, value, theta))
    scores = held_out_scores(bind(hypothesis, x, covariate[:, None], slopes), 1e-4)
    assert_allclose(scores, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e6, 0), (1, 2000)])
def test_a_covariates_unit_and_origin_change_no_score(unit, origin):
    inverses = {0: identity, 1: np.exp}
    x, covariate = simulate(klw.GEV(), [3, 2, 0.1], inverses)
    slopes = list(inverses)
    plain = bind(klw.GEV(), x, covariate[:, None], slopes)
    other = bind(klw.GEV(), x, origin + unit * covariate[:, None], slopes)
    assert_allclose(other.fit().theta[0, 3:] * unit, plain.fit().theta[0, 3:], rtol=1e-6)
    assert_allclose(held_out_scores(other, 1e-4), held_out_scores(plain, 1e-4), atol=1e-6)


def test_an_intercept_far_from_the_covariates_is_not_rounded_away():
    years = np.arange(1960.0, 2020)
    successes = np.round(20 * special.expit(-0.03 * (years - 1990)))
    model = bind(klw.Binomial(n=20), successes, years[:, None], [1])
    centred = bind(klw.Binomial(n=20), successes, years[:, None] - 1990, [1])
    scores = model.score_rows(model.fit().theta, model.observations)
    assert scores.sum() == pytest.approx(centred.fit().log_likelihood[0])


def test_the_most_coefficients_fit_in_a_small_stack():
    rng = np.random.default_rng(0)
    model = bind(klw.Poisson(), rng.poisson(9, 230), rng.normal(size=(230, 199)), [0])
    expected = held_out_scores(model, 1e-4)
    usual = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert_allclose(pool.submit(held_out_scores, model, 1e-4).result(), expected)
    finally:
        threading.stack_size(usual)


def test_a_slope_may_be_bounded_or_fixed():
    x, covariate = simulate(klw.Normal(), [1, 0.2], {0: identity})
    wrong_sign = bind(klw.Normal(), x, covariate[:, None], [0], "x0 < 0")
    assert_allclose(wrong_sign.fit().theta[0], [x.mean(), x.std(), 0], atol=1e-7)
    offset = bind(klw.Normal(), x, covariate[:, None], [0], "x0 = 2")
    rest = x - 2 * covariate
    assert_allclose(offset.fit().theta[0], [rest.mean(), rest.std(), 2])


@pytest.mark.parametrize(
    ("hypothesis", "member"),
    [(hypothesis, member) for hypothesis, member, _ in REGRESSIONS[:5]]
    + [(klw.Normal(mu=klw.above(1), sigma=klw.below(2)), [1, 2])],
    ids=repr,
)
def test_closed_forms_equal_newtons_method(hypothesis, member):
    x, _ = simulate(hypothesis, member, {})
    model = bind(hypothesis, x)
    newton = klw.SmoothFamily.fitter(model.family, model.observations, model.design)
    resamples = next(model.observations.draw(20, len(x), np.random.default_rng(1), 20))
    scores = np.zeros((2, *resamples.counts.shape))
    closed = model.fit(resamples, HoldOut(scores[0], every_copy=False, tolerance=1e-4))
    iterated = newton(resamples, HoldOut(scores[1], every_copy=False, tolerance=1e-4))
    assert_allclose(iterated.theta, closed.theta, rtol=1e-7)
    assert_allclose(*scores[:, resamples.counts > 0], rtol=0, atol=1e-4)


class Steps(klw.SmoothFamily):
    """A histogram on [0, 5) with bins of width 1. Each parameter is a log odds against bin 0."""

    parameters = tuple(klw.Parameter(name, "shape") for name in "abcd")

    @staticmethod
    def log_density(x, a, b, c, d):
        log_odds = where(x < 1, 0.0, where(x < 2, a, where(x < 3, b, where(x < 4, c, d))))
        return log_odds - log(1 + exp(a) + exp(b) + exp(c) + exp(d))

    @staticmethod
    def derivatives(x, a, b, c, d):
        total = 1 + exp(a) + exp(b) + exp(c) + exp(d)
        p = exp(a) / total, exp(b) / total, exp(c) / total, exp(d) / total
        gradient = (1 <= x < 2) - p[0], (2 <= x < 3) - p[1], (3 <= x < 4) - p[2], (x >= 4) - p[3]
        hessian = (
            *(p[0] * (p[0] - 1),),
            *(p[1] * p[0], p[1] * (p[1] - 1)),
            *(p[2] * p[0], p[2] * p[1], p[2] * (p[2] - 1)),
            *(p[3] * p[0], p[3] * p[1], p[3] * p[2], p[3] * (p[3] - 1)),
        )
        return gradient, hessian

    def in_support(self, x):
        return (x >= 0) & (x < 5)


def test_a_family_of_ones_own_may_have_four_parameters():
    x = 5 * np.random.default_rng(2).beta(1.5, 1.2, 120)
    bins = np.sort(x).astype(int)
    counts = np.bincount(bins)
    fit = klw.weigh(x, {"steps": Steps(), "flat": Steps(a=0, b=0, c=0, d=0)}, klw.Stacking())
    assert_allclose(list(fit.estimates["steps"].values()), np.log(counts[1:] / counts[0]))
    held_out = np.log((counts[bins] - 1) / (len(x) - 1))
    assert_allclose(fit.inference.rows[0][:, 0], held_out, rtol=0, atol=1e-6)
    with pytest.raises(ValueError, match=r"value 7\.0 at row 1"):
        klw.weigh([1, 7], [Steps()])


class Geometric(klw.SmoothFamily):
    parameters = (klw.Parameter("p", "shape", (0, 1)),)
    discrete = True

    @staticmethod
    def log_density(x, p):
        return log(p) + (x - 1) * log(1 - p)

    @staticmethod
    def derivatives(x, p):
        return (1 / p - (x - 1) / (1 - p),), (-1 / p**2 - (x - 1) / (1 - p) ** 2,)


def test_a_family_of_ones_own_may_have_a_probability():
    problem = klw.Problem([1, 2, 2, 7], [Geometric()])
    assert problem.estimates[0] == pytest.approx([1 / 3])
    assert problem.log_density(np.array([2.0])) == pytest.approx(np.log(2 / 9))


def test_a_family_of_ones_own_may_limit_ties():
    class Brittle(klw.Weibull):
        def tie_limit(self):
            return super().tie_limit()._replace(share=0.5)

    with pytest.raises(ValueError, match="2 of the 4 values tie at 3"):
        klw.weigh([1, 2, 3, 3], [Brittle()])


def test_too_many_coefficients_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="201 coefficients, past the limit of 200"):
        bind(klw.Normal(), rng.normal(size=299), rng.normal(size=(299, 199)), [0])
