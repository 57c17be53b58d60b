"""Tests, intervals, studies and the command line, for hypotheses with covariates."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from support import ARMS, GROUPS, ROOT, TRENDS, table

import klweights as klw
from klweights import linear
from klweights.cli import run

TWO = {"same": klw.Normal(), "differ": klw.Normal(mu=linear("g"))}


def evidence(column, hypotheses, data):
    found = klw.classical_evidence(column, hypotheses, data=data, n_resamples=20, rng=1)
    return found.to_dataframe()


def test_two_groups_give_the_t_test_and_three_the_f_test():
    teeth = table("teeth")
    oj, vc = (teeth.len[teeth.supp == supp] for supp in ("OJ", "VC"))
    for where, side in (
        (None, "two-sided"),
        ("supp[VC] < supp[OJ]", "less"),
        ("supp[VC] > supp[OJ]", "greater"),
    ):
        row = evidence("len", [klw.Normal(), klw.Normal(mu=linear("supp", where))], teeth).iloc[0]
        exact = stats.ttest_ind(vc, oj, alternative=side)
        assert_allclose([row.statistic, row.p_value], exact[:2], rtol=1e-6)
    plants = table("plants")
    row = evidence("weight", GROUPS, plants).loc["same against different"]
    exact = stats.f_oneway(*(group.weight for _, group in plants.groupby("group")))
    assert_allclose([row.statistic, row.p_value], exact[:2])


def test_weighted_least_squares_has_the_t_test():
    cars = table("cars")
    sigma = linear("offset(log(hp))")
    row = evidence(
        "mpg", [klw.Normal(sigma=sigma), klw.Normal(mu=linear("qsec"), sigma=sigma)], cars
    )
    (slope, _), covariance = np.polyfit(cars.qsec, cars.mpg, 1, w=1 / cars.hp, cov=True)
    assert row.p_value.item() == pytest.approx(
        2 * stats.t.sf(abs(slope) / covariance[0, 0] ** 0.5, 30)
    )


def test_a_likelihood_interval_of_a_slope():
    cars = table("cars")
    row = evidence("mpg", [klw.Normal(), klw.Normal(mu=linear("wt"))], cars).iloc[0]
    line = stats.linregress(cars.wt, cars.mpg)
    reach = line.stderr * np.sqrt(30 * np.expm1(stats.chi2.ppf(0.95, 1) / 32))
    assert row.parameter == "mu[wt]"
    assert_allclose([row.lower, row.estimate, row.upper], line.slope + np.array([-reach, 0, reach]))


def test_an_order_has_the_p_value_of_simulation():
    plants = table("plants")
    row = evidence("weight", GROUPS, plants).loc["same against ordered"]
    z = np.random.default_rng(0).normal(size=(400_000, 3, 10))
    means = z.mean(axis=2)
    averages = {(i, j): means[:, i : j + 1].mean(axis=1) for j in range(3) for i in range(j + 1)}
    isotonic = [
        np.max([np.min([averages[i, j] for j in range(k, 3)], 0) for i in range(k + 1)], 0)
        for k in range(3)
    ]
    explained = np.var(isotonic, axis=0) / z.var(axis=(1, 2))
    observed = plants.groupby("group").weight.mean().var(ddof=0) / plants.weight.var(ddof=0)
    assert row.p_value == pytest.approx((explained > observed).mean(), abs=4e-4)


def test_two_proportions_give_the_g_test_also_with_no_events():
    for wins in ([120, 150], [0, 4]):
        data = {"arm": ["A", "B"], "wins": wins, "trials": [1000, 1000]}
        row = evidence("wins", ARMS, data).iloc[0]
        cells = [wins, 1000 - np.array(wins)]
        exact = stats.chi2_contingency(cells, correction=False, lambda_="log-likelihood")
        assert row.p_value == pytest.approx(exact.pvalue, rel=1e-6)
    assert (row.estimate, row.upper) == (np.inf, np.inf)
    assert 0 < row.lower < 1


def test_opposite_trends_are_one_two_sided_test():
    signs = {name: klw.GEV(mu=linear("year", f"year {name} 0")) for name in "<>"}
    found = evidence("sea_level", {"steady": klw.GEV(), **signs}, table("fremantle"))
    assert found.index.tolist() == ["steady against < or >"]
    assert found.p_value.item() == pytest.approx(
        stats.chi2.sf(2 * (49.9128 - 43.5666), 1), rel=1e-3
    )


@pytest.mark.parametrize("kind", ["continuous", "rounded", "counts"])
def test_goodness_of_fit_has_its_size(kind):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 30)
    hypotheses = [(klw.Poisson if kind == "counts" else klw.Normal)(mu=linear("x"))]
    p_values = []
    for _ in range(60):
        y = rng.poisson(np.exp(2 * x)) if kind == "counts" else 3 * x + rng.normal(size=30)
        step = 0.5 if kind == "rounded" else None
        fit = klw.weigh(
            np.round(2 * y) / 2 if step else y, hypotheses, klw.Akaike(), data={"x": x}, rng=rng
        )
        p_values.append(klw.goodness_of_fit(fit, n_resamples=9, resolution=step)["p_value"].values)
    assert_allclose(np.mean(p_values, axis=0), 0.55, atol=3.5 * 0.287 / np.sqrt(60))


def test_goodness_of_fit_sees_overdispersion_and_uses_each_rows_predictive():
    fit = klw.weigh(
        "breaks", [klw.Poisson(mu=linear("tension"))], klw.Akaike(), data=table("warpbreaks"), rng=1
    )
    assert (klw.goodness_of_fit(fit, n_resamples=49)["p_value"] == 0.02).all()
    cars = table("cars")
    fit = klw.weigh("mpg", [klw.Normal(mu=linear("wt"))], klw.Akaike(), data=cars, rng=1)
    residuals = cars.mpg - np.polyval(np.polyfit(cars.wt, cars.mpg, 1), cars.wt)
    places = stats.norm.cdf(residuals / residuals.std(ddof=0))
    expected = (
        32**0.5 * stats.kstest(places, "uniform").statistic,
        stats.cramervonmises(places, "uniform").statistic,
    )
    assert_allclose(klw.goodness_of_fit(fit, n_resamples=2, resolution=0)["statistic"], expected)


def gev_at(estimates, year, soi):
    mu = estimates.get("mu", estimates.get("mu[Intercept]"))
    mu += estimates.get("mu[year]", 0) * year + estimates.get("mu[soi]", 0) * soi
    return stats.genextreme(-estimates["xi"], mu, estimates["sigma"])


def test_levels_and_ratios_at_given_covariates():
    fit = klw.weigh(
        "sea_level", TRENDS, klw.Bootstrap(n_resamples=200), data=table("fremantle"), rng=1
    )

    def chance(x, year):
        return fit.weights.values @ [gev_at(own, year, 0).sf(x) for own in fit.estimates.values()]

    levels = fit.return_levels([10, 100], at={"year": [1950, 2030], "soi": 0})
    assert levels["return_level"].dims == ("year", "period")
    assert chance(levels["mixture"].sel(year=2030, period=100).item(), 2030) == pytest.approx(0.01)
    assert (
        (levels["lower"] < levels["return_level"]) & (levels["return_level"] < levels["upper"])
    ).all()
    rows = fit.return_levels([10, 100], at=pd.DataFrame({"soi": [0, 0], "year": [1950, 2030]}))
    assert_allclose(rows["upper"], levels["upper"])

    ratio = fit.probability_ratio(1.7, at={"year": 2030, "soi": 0}, versus={"year": 1950, "soi": 0})
    assert ratio["probability_ratio"] == pytest.approx(chance(1.7, 2030) / chance(1.7, 1950))
    assert 1 < ratio["lower"] < ratio["probability_ratio"] < ratio["upper"]


def test_a_risk_ratio_has_the_interval_of_a_large_sample():
    data = {"arm": ["A", "B"], "wins": [1200, 1500], "trials": [10_000, 10_000]}
    exact = stats.contingency.relative_risk(1500, 10_000, 1200, 10_000).confidence_interval()
    for method in (klw.SpikeAndSlab(), klw.Akaike(), klw.Bootstrap()):
        fit = klw.weigh("wins", ARMS, method, data=data, rng=1)
        ratio = fit.probability_ratio(0, at={"arm": "B"}, versus={"arm": "A"})
        assert_allclose([ratio["lower"], ratio["upper"]], exact, rtol=0.015)


def test_expected_kl_of_a_regression_is_the_mean_over_the_design():
    """With σ known, the plug-in's KL is half the mean squared error of the fitted means."""
    x = np.array([0, 0, 1, 2, 5.0])
    truth = klw.Normal(mu=linear("x + z", "Intercept = 1, x = 0.5, z = 0.3"), sigma=1)
    scenario = klw.Scenario(truth, [klw.Normal(mu=linear("x"), sigma=1)], 10, {"x": x, "z": x**2})
    runs = klw.simulate(
        {"s": scenario}, {"plug": klw.PlugIn()}, m=[1, "n"], quantiles=0.9, n_replicates=3, rng=1
    )
    replicate = klw.replay(runs, {"s": scenario}, "s", 2)
    x = replicate.data["x"]
    errors = np.polyval(np.polyfit(x, replicate.x, 1), x) - (1 + 0.5 * x + 0.3 * x**2)
    assert_allclose(runs["kl"][0, 0, 2], np.mean(errors**2) / 2 * np.array([1, 10]), rtol=1e-5)
    assert runs["exceedance"][0, 0, 2] == pytest.approx(
        special.ndtr(-errors - special.ndtri(0.9)).mean()
    )


def test_kl_for_several_future_rows_against_plain_simulation():
    truth = klw.Poisson(mu=linear("0 + g", "g[a] = 1, g[b] = 1.5"))
    scenario = klw.Scenario(
        truth, [klw.Poisson(), klw.Poisson(mu=linear("g"))], 12, {"g": list("ab")}
    )
    runs = klw.simulate({"s": scenario}, {"equal": klw.FixedWeights()}, m=8, n_replicates=1, rng=1)
    y = klw.replay(runs, {"s": scenario}, "s", 0).x
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=(200_000, 8))
    means = np.exp([1, 1.5])[groups]
    future = rng.poisson(means)
    fitted = (y.mean(), y.reshape(-1, 2).mean(axis=0)[groups])
    log_h = np.logaddexp(
        *(stats.poisson.logpmf(future, mean).sum(axis=1) for mean in fitted)
    ) - np.log(2)
    expected = np.mean(stats.poisson.logpmf(future, means).sum(axis=1) - log_h)
    assert runs["kl"].item() == pytest.approx(expected, abs=0.01)


def test_a_design_of_trials_is_one_of_single_trials():
    truth = klw.Binomial(n="trials", p=linear("0 + arm", "arm[A] = -1, arm[B] = 0"))
    scenario = klw.Scenario(truth, ARMS, design={"arm": ["A", "B"], "trials": [30, 90]})
    runs = klw.simulate({"s": scenario}, {"own": klw.FixedWeights([0, 1])}, n_replicates=1, rng=1)
    x = klw.replay(runs, {"s": scenario}, "s", 0).x
    true, fitted = special.expit([-1, 0]), np.array([x[:30].mean(), x[30:].mean()])
    each = special.rel_entr(true, fitted) + special.rel_entr(1 - true, 1 - fitted)
    assert runs["kl"].item() == pytest.approx(each @ [0.25, 0.75])


def test_a_checkpoint_tells_designs_apart_and_workers_agree(tmp_path):
    def study(groups, **options):
        scenario = klw.Scenario(stats.t(9), TWO, 12, {"g": list(groups)})
        return klw.simulate({"s": scenario}, {"a": klw.Akaike()}, n_replicates=4, rng=1, **options)

    assert study("ab", checkpoint=tmp_path, n_jobs=2)["kl"].equals(study("ab", n_jobs=1)["kl"])
    with pytest.raises(ValueError, match="'s'"):
        study("abb", checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((klw.Normal(mu=0, sigma=1), TWO, 10), "pass design="),
        ((klw.Normal(mu=0, sigma=1), TWO, 9, {"g": list("ab")}), "multiple of the design's 2 rows"),
        ((klw.Normal(mu=linear("g"), sigma=1), TWO, 8, {"g": list("ab")}), "fix every coefficient"),
        ((klw.Normal(mu=0, sigma=1), TWO, None, {"g": list("ab")}), "more than the 2 rows"),
    ],
)
def test_a_bad_design_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        klw.Scenario(*arguments)


def command(capsys, *arguments):
    status = run(list(map(str, arguments)))
    out, err = capsys.readouterr()
    return json.loads(out) if status == 0 else err


def test_the_command_line_gives_the_librarys_numbers(capsys):
    hypotheses = [word for name, h in TRENDS.items() for word in ("-H", f"{name}={h}")]
    options = ["-c", "sea_level", "--resamples", 30, "--seed", 1, "--json", "--return-periods", 50]
    arguments = "weigh", ROOT / "examples" / "fremantle.csv", *hypotheses, *options
    assert "--at soi=VALUE --at year=VALUE" in command(capsys, *arguments)
    found = command(capsys, *arguments, "--at", "year=1950,2030", "--at", "soi=0")
    fit = klw.weigh(
        "sea_level", TRENDS, klw.Bootstrap(n_resamples=30), data=table("fremantle"), rng=1
    )
    assert found["weights"] == pytest.approx(fit.weights.to_series().to_dict())
    assert found["inclusion"] == pytest.approx(fit.inclusion.to_series().to_dict())
    level = fit.return_levels([50], at={"year": 2030, "soi": 0})["return_level"].item()
    assert found["return_levels"]["levels"][1]["return_level"] == pytest.approx(level)


def test_the_command_line_reads_only_the_named_columns(capsys, tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text(
        "Größe;body mass;n;note\n1,5;a;2;?\n2,5;a;1;3\n4;b;3;\n7,5;b;1;x\n3;;1;\n", "cp1252"
    )
    options = ["-c", "größe", "--counts", "n", "-M", "Akaike", "--folds", 0, "--json"]
    found = command(capsys, "compare", path, "--subsets", "Normal(mu=['body mass'])", *options)
    assert found["n_skipped"] == 1
    assert found["estimates"]["body mass"]["mu[body mass[b]]"] == pytest.approx(19.5 / 4 - 5.5 / 3)


def test_the_command_line_takes_numbers_and_words_as_levels(capsys, tmp_path):
    path = tmp_path / "doses.csv"
    path.write_text("y,u\n1,0\n2,0\n4,10\n7,10\n3,20\n9,20\n5,control\n")
    arguments = "weigh", path, "-c", "y", "-M", "Akaike", "--json", "-H"
    assert "put it in C()" in command(capsys, *arguments, "h=Normal(mu=linear('u'))")
    found = command(capsys, *arguments, "h=Normal(mu=linear('C(u)'))")
    assert found["estimates"]["h"]["mu[u[control]]"] == pytest.approx(3.5)
