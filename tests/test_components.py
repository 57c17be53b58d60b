"""Integrated components, and the methods that score them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from support import ARMS, SHIFT, TAILS, example, table

import klweights as klw
from klweights.bayes import components
from klweights.bayes.held_out import held_out_scores

MEAN = {"null": klw.Normal(mu=0), "effect": klw.Normal()}
GAINS = example("darwin")
HOURS = example("aircondit")
COUNTS = example("discoveries")[:10]
CHANCES = np.array([1e-4, 0.05, 0.5, 0.99, 1 - 1e-4])


def alone(x, hypothesis, **options):
    return klw.weigh(x, {"h": hypothesis}, klw.Akaike(components="integrated"), **options)


def student(x):
    return stats.t(len(x) - 1, x.mean(), x.std(ddof=1) * np.sqrt(1 + 1 / len(x)))


def student_at_zero(x):
    return stats.t(len(x), 0, np.sqrt(np.mean(x**2)))


@pytest.mark.parametrize(
    ("x", "hypothesis", "exact", "tolerance"),
    [
        (GAINS, klw.Normal(), student(GAINS), 0.005),
        (GAINS, klw.Normal(mu=0), student_at_zero(GAINS), 0.005),
        (GAINS, klw.Normal(sigma=30), stats.norm(GAINS.mean(), 30 * (16 / 15) ** 0.5), 0.005),
        (HOURS, klw.Exponential(), stats.lomax(12, scale=HOURS.sum()), 0.005),
        (COUNTS, klw.Poisson(), stats.nbinom(COUNTS.sum(), 10 / 11), 0.005),
        (COUNTS, klw.Binomial(n=9), stats.betabinom(9, COUNTS.sum(), 90 - COUNTS.sum()), 0.005),
        # SciPy's families are sampled.
        (GAINS, klw.Scipy("norm"), student(GAINS), 0.03),
        (HOURS, klw.Scipy("expon", loc=0), stats.lomax(12, scale=HOURS.sum()), 0.03),
    ],
)
def test_closed_forms(x, hypothesis, exact, tolerance):
    fit = alone(x, hypothesis)
    z = exact.ppf(CHANCES)
    density = exact.logpmf if fit.predictive.discrete else exact.logpdf
    assert_allclose(fit.predictive.logpdf(z), density(z), atol=tolerance)
    assert not fit.component_notes


def test_a_range_cuts_the_posterior():
    x = np.array([-0.9, 0.2, 0.4, -0.5])
    predictive = alone(x, klw.Normal(mu=klw.above(0), sigma=1)).predictive
    posterior = stats.truncnorm(0.4, np.inf, -0.2, 0.5)
    assert predictive.mean() == pytest.approx(posterior.mean(), abs=1e-4)
    exact = integrate.quad(lambda mu: posterior.pdf(mu) * stats.norm.sf(4, mu), 0, 9)[0]
    assert predictive.sf(4) == pytest.approx(exact, rel=1e-3)


def test_groups_have_students_predictive():
    plants = table("plants")
    fit = alone("weight", klw.Normal(mu=klw.linear("group")), data=plants)
    groups = plants.groupby("group").weight
    exact = stats.t(27, groups.mean()["trt2"], np.sqrt(groups.var().mean() * 1.1))
    assert_allclose(
        fit.predictive.at({"group": "trt2"}).ppf(CHANCES), exact.ppf(CHANCES), atol=0.02
    )


def test_no_events_get_half_of_one_and_a_note_that_is_saved(tmp_path):
    fit = alone([0] * 10, klw.Poisson())
    assert fit.predictive.pmf(0) == pytest.approx((10 / 11) ** 0.5, abs=0.002)
    assert "half an event" in fit.component_notes["h"]
    klw.save(fit, tmp_path / "fit.nc")
    loaded = klw.load(tmp_path / "fit.nc")
    assert loaded.component_notes == fit.component_notes
    assert loaded.predictive.pmf(3) == fit.predictive.pmf(3)

    fit = alone(
        "wins", ARMS["differ"], data={"arm": ["A", "B"], "wins": [0, 5], "trials": [20, 20]}
    )
    chances = [fit.predictive.at({"arm": arm}).pmf(1) for arm in "AB"]
    assert chances == pytest.approx([0.5 / 21, 5.5 / 21], rel=0.02)


def test_the_default_has_the_thesis_weights_and_integrates_on_first_use(monkeypatch):
    sea = example("portpirie")
    thesis = klw.weigh(sea, TAILS, klw.Bootstrap(), rng=1)
    with monkeypatch.context() as patch:
        patch.delattr(components, "integrated")
        default = klw.weigh(sea, TAILS, rng=1)
        assert "Gumbel" in str(default)
    assert_array_equal(default.weights, thesis.weights)
    assert [len(points.theta) for points in thesis.inference.points] == [1, 1, 1]
    parts = [alone(sea, hypothesis).predictive.sf(5) for hypothesis in TAILS.values()]
    assert default.predictive.sf(5) == pytest.approx(default.weights.values @ parts)


@pytest.mark.parametrize(
    "make",
    [klw.Stacking, klw.Regularized, klw.Harris, klw.PlugIn, klw.PseudoBMA, klw.SpikeAndSlab],
)
def test_components_change_the_predictive_and_not_the_weights(make):
    full, wide = (klw.weigh(GAINS, MEAN, make(components=c), rng=1) for c in ("full", "integrated"))
    assert_array_equal(full.weights, wide.weights)
    fits = stats.norm(0, np.sqrt(np.mean(GAINS**2))), stats.norm(GAINS.mean(), GAINS.std())
    for fit, parts in (full, fits), (wide, (student_at_zero(GAINS), student(GAINS))):
        expected = fit.weights.values @ [part.sf(120) for part in parts]
        assert fit.predictive.sf(120) == pytest.approx(expected, rel=1e-3)
    with pytest.raises(ValueError, match="components"):
        make(components="integral")


def test_a_bounded_sample_never_gives_an_infinite_divergence():
    truth = klw.GEV(mu=0, sigma=1, xi=-0.4)
    for seed in range(5):
        x = stats.genextreme.rvs(0.4, size=20, random_state=seed)
        fit = klw.weigh(x, {"Weibull": TAILS["Weibull"]}, rng=seed)
        assert 0 < klw.kl_divergence(truth, fit.predictive) < 1


def literal_scores(x):
    rests = [np.delete(x, j) for j in range(len(x))]
    pairs = zip(x, rests, strict=True)
    return np.array([[student_at_zero(r).logpdf(z), student(r).logpdf(z)] for z, r in pairs])


def test_held_out_scores_are_those_of_the_other_rows_also_for_an_outlier():
    x = np.unique(np.append(GAINS, 200))
    assert_allclose(held_out_scores(klw.Problem(x, MEAN)), literal_scores(x), atol=0.02)


def test_held_out_gev_scores_match_literal_refits():
    x = np.unique(example("fox_wright"))
    scores = held_out_scores(klw.Problem(x, TAILS))
    for j in (0, 1, 15, -2, -1):
        literal = [alone(np.delete(x, j), h).predictive.logpdf(x[j]) for h in TAILS.values()]
        assert_allclose(scores[j], literal, atol=0.02)


def test_the_scoring_methods_match_their_definitions():
    scores = literal_scores(GAINS)
    rng = np.random.default_rng(0)
    totals = 15 * rng.dirichlet(np.ones(15), 20_000) @ scores
    counts = rng.multinomial(15, np.full(15, 1 / 15), 20_000)
    grid = np.linspace(0, 1, 201)
    objective = counts @ np.log(np.exp(scores) @ [grid, 1 - grid])
    expected = {
        klw.PseudoBMA: special.softmax(totals, axis=1)[:, 0].mean(),
        klw.IntegratedStacking: grid[objective.argmax(axis=1)].mean(),
    }
    for make, weight in expected.items():
        fit = klw.weigh(GAINS, MEAN, make(n_resamples=20_000), rng=1)
        assert fit.weights[0] == pytest.approx(weight, abs=4 * 2**0.5 * fit.mcse[0].item())


def test_one_row_without_a_score_does_not_rule_a_hypothesis_out():
    x = np.linspace(-3, 3, 60)
    nearly_separated = {"x": x, "y": (x > 0) ^ (abs(x) < 0.1)}
    slopes = [klw.Binomial(n=1), klw.Binomial(n=1, p=klw.linear("x"))]
    assert klw.weigh("y", slopes, klw.PseudoBMA(), data=nearly_separated, rng=1).weights[1] > 0.99

    lone = {"g": [*"a" * 7, *"b" * 7, "c"], "y": GAINS + np.repeat([0, 400, 0], [7, 7, 1])}
    groups = [klw.Normal(), klw.Normal(mu=klw.linear("g"))]
    fit = klw.weigh("y", groups, klw.PseudoBMA(), data=lone, rng=1)
    assert fit.weights[1] > 0.99
    assert fit.diagnostics["skipped_rows"] == 1


def test_an_improper_posterior_of_a_scipy_family_is_reported():
    fit = alone([1] * 8, klw.Scipy("geom"))
    with pytest.warns(klw.PosteriorWarning, match="the fit alone"):
        assert fit.predictive.ppf(0.5) == 1


def test_a_hypothesis_with_nothing_free_is_its_own_component():
    assert alone(GAINS / 40, SHIFT["null"]).predictive.sf(3) == pytest.approx(stats.norm.sf(3))
