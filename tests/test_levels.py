from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import SHIFT, TAILS, example, normal_with_t, table

import klweights as klw
from klweights.core.predictive import Points

PERIODS = np.array([1.5, 10, 1000])
CALIBRATED = ["return_level", "lower", "upper"]


def calibrated(x, hypotheses, periods, **options):
    levels = klw.weigh(x, hypotheses, klw.Akaike()).return_levels(periods, **options)
    return levels[CALIBRATED].to_dataarray().values.squeeze()


@pytest.mark.parametrize(
    "method",
    [None, klw.Bootstrap(m="n", n_resamples=100), klw.Harris(n_resamples=100), klw.PlugIn()],
)
def test_methods_share_the_level_and_show_their_own_beside_it(method):
    sea = example("portpirie")
    fit = klw.weigh(sea, TAILS, method, rng=1)
    levels = fit.return_levels(PERIODS)
    assert_allclose(levels[CALIBRATED].to_dataarray(), calibrated(sea, [klw.GEV()], PERIODS), 1e-3)
    assert fit.predictive.sf(levels.mixture.values) == pytest.approx(1 / PERIODS)
    assert_allclose(
        levels["fit[Gumbel]"], stats.gumbel_r(*stats.gumbel_r.fit(sea)).isf(1 / PERIODS)
    )
    assert all(variable.meaning for variable in levels.values())
    assert "years" in levels.attrs["period"]


def test_normal_levels_are_students_and_their_intervals_the_noncentral_t():
    x = example("darwin")
    n, mean, sd = len(x), x.mean(), x.std(ddof=1)
    level, *ends = calibrated(x, [klw.Normal(mu=0), klw.Normal()], PERIODS, level=0.9)
    assert_allclose(level, stats.t(n - 1, mean, sd * np.sqrt(1 + 1 / n)).isf(1 / PERIODS), 1e-3)
    pivot = stats.nct(n - 1, np.sqrt(n) * stats.norm.isf(1 / PERIODS))
    exact = mean + sd / np.sqrt(n) * pivot.ppf([[0.05], [0.95]])
    assert_allclose((ends - exact) / np.ptp(exact, axis=0), 0, atol=0.02)


def test_gev_levels_against_a_plain_grid():
    x = example("uccle_day")
    axes = np.linspace(19, 38, 50), np.geomspace(4, 22, 50), np.linspace(-0.5, 1.3, 120)
    mu, sigma, xi = (axis.ravel() for axis in np.meshgrid(*axes))
    members = stats.genextreme(-xi, mu, sigma)
    mass = np.exp(members.logpdf(x[:, None]).sum(axis=0))
    level, *ends = calibrated(x, TAILS, 100)
    assert np.average(members.sf(level), weights=mass) == pytest.approx(0.01, rel=0.01)
    shares = [np.average(members.isf(0.01) < end, weights=mass) for end in ends]
    assert shares == pytest.approx([0.025, 0.975], abs=0.004)


def test_a_regression_has_the_prediction_limit_of_least_squares():
    cars = table("cars")
    hypotheses = [klw.Normal(), klw.Normal(mu=klw.linear("wt"))]
    levels = klw.weigh("mpg", hypotheses, klw.Akaike(), data=cars).return_levels(50, at={"wt": 5})
    line, covariance = np.polyfit(cars.wt, cars.mpg, 1, cov=True)
    variance = np.sum((cars.mpg - np.polyval(line, cars.wt)) ** 2) / 30
    spread = np.sqrt(variance + np.array([5, 1]) @ covariance @ [5, 1])
    exact = np.polyval(line, 5) + spread * stats.t.isf(0.02, 30)
    assert levels.return_level.item() == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    ("x", "period", "most"),
    [(np.append(example("portpirie"), 2.5), 100, 4.85), (example("phoenix"), 1000, 123)],
)
def test_a_minor_hypothesis_does_not_decide_the_far_tail(x, period, most):
    levels = klw.weigh(x, TAILS, rng=1).return_levels(period)
    assert levels.lower < levels.return_level < min(levels.upper, most) < levels.mixture


@pytest.mark.parametrize("method", [klw.Akaike(), klw.SpikeAndSlab()])
def test_only_a_stated_bound_narrows_an_interval(method):
    def upper(widest):
        fit = klw.weigh(example("nueces"), [klw.GEV(xi=0), klw.GEV(xi=widest)], method)
        return fit.return_levels(100).upper.item()

    assert upper(klw.between(0, 1)) < 2e6 < 1e7 < upper(klw.above(0))


def test_a_given_weight_of_zero_leaves_a_hypothesis_out():
    sea = example("portpirie")
    levels = klw.weigh(sea, TAILS, klw.FixedWeights([1, 0, 0])).return_levels(PERIODS)
    assert_allclose(levels[CALIBRATED].to_dataarray(), calibrated(sea, [klw.GEV(xi=0)], PERIODS))


def test_the_interval_spans_each_plausible_family():
    x, families = example("fox_wright"), [klw.Gamma(), klw.Weibull()]
    alone = np.array([calibrated(x, [family], 100) for family in families])
    level, *ends = calibrated(x, families, 100)
    assert alone[:, 0].min() < level < alone[:, 0].max()
    assert ends == pytest.approx([alone[:, 1].min(), alone[:, 2].max()])


def test_dry_years_are_refused_and_the_remedy_works():
    flows = example("orestimba")
    with pytest.raises(ValueError, match=r"12 of the 82 values are 0.*0\.854 T"):
        klw.weigh(flows, TAILS)
    with pytest.raises(ValueError, match="dry years"):
        klw.weigh(flows, [klw.Normal()]).return_levels(100)
    _, lower, upper = calibrated(flows[flows > 0], [klw.Gamma(), klw.Weibull()], 85.4)
    assert lower < 13_800 < upper  # Bulletin 17C


def test_rounding_is_no_pile():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = np.round(rng.gumbel(size=50) * rng.uniform(1, 5))
        falling = np.ceil(10 * rng.weibull(0.6, 50))
        for values in (x, falling):
            assert klw.weigh(values, [klw.GEV(xi=0)], klw.Akaike()).problem.n == 50


def test_counts_have_whole_levels():
    x = example("discoveries")
    levels = klw.weigh(x, [klw.Poisson(mu=3), klw.Poisson()], rng=1).return_levels(PERIODS)
    assert (levels.to_dataarray() % 1 == 0).all()
    assert_allclose(levels.return_level, stats.nbinom(x.sum(), 100 / 101).isf(1 / PERIODS))


@dataclass
class NormalPosterior:
    """Nodes of N(1, 0.2²) for the effect, and this much probability on the null."""

    null: float

    def infer(self, problem, rng):
        mu = np.linspace(0, 2, 81)
        density = stats.norm.pdf(mu, 1, 0.2)
        points = [
            Points(SHIFT["null"].family, np.array([[0.0, 1.0]]), np.log([self.null])),
            Points(
                SHIFT["effect"].family,
                np.c_[mu, np.ones(81)],
                np.log((1 - self.null) * density / density.sum()),
            ),
        ]
        return klw.Inference(
            np.array([self.null, 1 - self.null]), points, kind="posterior probability"
        )


def test_posterior_interval_keeps_a_spike():
    levels = klw.weigh([0.0, 1.0], SHIFT, NormalPosterior(0.5)).return_levels(PERIODS)
    assert levels.interval == "posterior credible"
    assert levels.lower.values == pytest.approx(stats.norm.isf(1 / PERIODS))
    assert (levels.upper - levels.lower).values == pytest.approx(
        stats.norm.ppf(0.95, 1, 0.2), abs=1e-3
    )


@pytest.mark.parametrize("periods", [1, [10, 0.5], [], [np.nan], np.inf, [[2, 3]]])
def test_bad_periods(periods):
    with pytest.raises(ValueError, match="period"):
        klw.weigh([0.0, 1.0], SHIFT, klw.Akaike()).return_levels(periods)


def test_quadrature_gives_the_conjugate_interval():
    x = normal_with_t(30, 12.0)
    levels = klw.weigh(x, SHIFT, klw.SpikeAndSlab()).return_levels(2)
    expected = stats.norm.interval(0.95, x.sum() / 31, 31**-0.5)
    assert [levels.lower.item(), levels.upper.item()] == pytest.approx(expected, abs=0.1 * 31**-0.5)
