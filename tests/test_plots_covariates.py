"""What the plots of hypotheses with covariates draw, against numbers computed another way."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import ROOT
from test_plots import (
    assert_tidy,
    band,
    figure_of,
    histograms,
    legend_texts,
    line,
    no_display,  # noqa: F401
    svg_texts,
)

import klweights as klw

NEW_PLOTS = [klw.plot_response, klw.plot_coefficients, klw.plot_inclusion, klw.plot_overview]
METHODS = {
    "Bootstrap": klw.Bootstrap(n_resamples=100),
    "Akaike": klw.Akaike(),
    "Bayes": klw.SpikeAndSlab(),
}
ARMS = {"same": klw.Binomial(n="trials"), "differ": klw.Binomial(n="trials", p=klw.linear("arm"))}


def table(name):
    return pd.read_csv(ROOT / "examples" / f"{name}.csv")


def compare(response, hypotheses, data, methods=METHODS):
    options = {"rng": 1, "folds": None, "classical": False, "progress": False}
    return klw.compare(response, hypotheses, methods, data=data, **options)


def segments(ax, label):
    (found,) = [each for each in ax.collections if label in each.get_label()]
    return np.array(found.get_segments())


def spikes(ax):
    """The masses of a parameter's spikes, by value."""
    drawn = [each.get_xydata() for each in ax.figure.axes[-1].lines]
    return dict(points[1] for points in drawn if len(points))


@pytest.fixture(scope="module")
def teeth():
    return compare("len", klw.subsets(klw.Normal, mu=["supp", "dose"]), table("teeth"))


@pytest.fixture(scope="module")
def no_events():
    data = {"arm": ["A", "B", "C"], "wins": [0, 9, 0], "trials": [30, 30, 30]}
    return compare("wins", ARMS, data)


@pytest.mark.parametrize("plot", NEW_PLOTS)
def test_each_plot_is_tidy(plot, teeth, no_events):
    assert_tidy(figure_of(plot(teeth)))
    assert_tidy(figure_of(plot(no_events)))


def test_groups_have_the_quantiles_of_the_mixture():
    plants = table("plants")
    hypotheses = {"same": klw.Normal(), "differ": klw.Normal(mu=klw.linear("group"))}
    fit = klw.weigh("weight", hypotheses, klw.Akaike(), data=plants)
    ax = klw.plot_response(fit, ci_prob=0.8)
    means = plants.groupby("group")["weight"].mean()
    sigmas = (
        plants["weight"].std(ddof=0),
        (plants["weight"] - plants["group"].map(means)).std(ddof=0),
    )

    def quantile(q, mean):
        parts = stats.norm([plants["weight"].mean(), mean], sigmas)
        return optimize.brentq(lambda z: fit.weights.values @ parts.cdf(z) - q, 0, 10)

    expected = np.array([[quantile(q, mean) for q in (0.1, 0.5, 0.9)] for mean in means])
    assert segments(ax, "80% predictive")[:, :, 1] == pytest.approx(expected[:, [0, 2]])
    assert line(ax, "Akaike").get_ydata() == pytest.approx(expected[:, 1])
    assert [text.get_text() for text in ax.get_xticklabels()] == list(means.index)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("group", "weight")
    places, values = line(ax, "Data").get_data()
    assert list(means.index[places.round().astype(int)]) == list(plants["group"])
    assert list(values) == list(plants["weight"])


@pytest.mark.parametrize(("at", "level"), [(None, "OJ"), ({"supp": "VC"}, "VC")])
def test_a_line_is_least_squares_at_the_held_level(at, level):
    data = table("teeth").iloc[1:]  # leaves OJ the commonest
    fit = klw.weigh("len", [klw.Normal(mu=klw.linear("supp + dose"))], klw.Akaike(), data=data)
    ax = klw.plot_response(fit, "dose", at, ci_prob=0.9)
    design = np.c_[np.ones(len(data)), data["supp"] == level, data["dose"]]
    beta, squares, *_ = np.linalg.lstsq(design, data["len"])
    doses, centre = line(ax, "Akaike").get_data()
    assert centre == pytest.approx(beta[0] + beta[1] + beta[2] * doses)
    expected = stats.norm(centre[-1], np.sqrt(squares[0] / len(data))).interval(0.9)
    assert band(ax, "90% predictive")[2.0] == pytest.approx(expected)
    assert ax.get_xlabel() == f"dose\nat supp={level}"
    held, others = line(ax, "Data"), line(ax, "At other levels")
    assert list(held.get_ydata()) == list(data["len"][data["supp"] == level])
    assert list(others.get_ydata()) == list(data["len"][data["supp"] != level])
    assert others.get_alpha() < held.get_alpha()


def test_the_default_axis_has_the_greatest_inclusion_and_is_not_held():
    cars = table("cars")
    fit = klw.weigh("mpg", klw.subsets(klw.Normal, mu=["drat", "wt"]), klw.Akaike(), data=cars)
    assert klw.plot_response(fit).get_xlabel() == f"wt\nat drat={cars['drat'].median():g}"
    assert klw.plot_response(fit, at={"wt": 3}).get_xlabel() == "drat\nat wt=3"


@pytest.mark.parametrize(("formula", "n_places"), [("C(dose)", 3), ("C(dose > 0.7)", 50)])
def test_numbers_are_groups_only_if_they_are_the_levels(formula, n_places):
    hypotheses = [klw.Normal(mu=klw.linear(formula))]
    fit = klw.weigh("len", hypotheses, klw.Akaike(), data=table("teeth"))
    assert len(line(klw.plot_response(fit), "Akaike").get_xdata()) == n_places


def test_counts_have_their_mean_and_poisson_quantiles():
    data = table("warpbreaks")
    fit = klw.weigh("breaks", [klw.Poisson(mu=klw.linear("tension"))], klw.Akaike(), data=data)
    ax = klw.plot_response(fit, ci_prob=0.9)
    means = data.groupby("tension")["breaks"].mean().to_numpy()
    assert line(ax, "Akaike").get_ydata() == pytest.approx(means)
    assert (
        pytest.approx(np.array(stats.poisson(means).interval(0.9)))
        == segments(ax, "predictive")[:, :, 1].T
    )


def test_trials_have_shares_and_the_interval_of_a_beta_posterior():
    data = {"arm": ["A", "B"], "wins": [1200, 1500], "trials": [100_000, 100_000]}
    fit = klw.weigh("wins", [ARMS["differ"]], klw.Bootstrap(n_resamples=200), data=data, rng=1)
    ax = klw.plot_response(fit, ci_prob=0.9)
    assert line(ax, "Observed share").get_ydata() == pytest.approx([0.012, 0.015])
    expected = stats.beta([1200, 1500], [98_800, 98_500]).ppf([[0.05], [0.95]])
    error = segments(ax, "90% calibrated")[:, :, 1].T - expected
    assert abs(error / np.ptp(expected, axis=0)).max() < 0.02
    assert ax.get_ylabel() == "wins per trial"


def test_binary_outcomes_are_binned_along_a_number():
    x = np.arange(100.0)
    y = np.random.default_rng(1).random(100) < x / 100
    hypothesis = klw.Binomial(n=1, p=klw.linear("x"))
    fit = klw.weigh("y", {"h": hypothesis}, klw.Akaike(), data={"x": x, "y": y}, rng=1)
    ax = klw.plot_response(fit)
    centres, shares = line(ax, "Observed share").get_data()
    assert centres == pytest.approx(x.reshape(5, 20).mean(axis=1))
    assert shares == pytest.approx(y.reshape(5, 20).mean(axis=1))
    grid, chances = line(ax, "Akaike").get_data()
    beta = fit.estimates["h"]
    assert chances == pytest.approx(special.expit(beta["p[Intercept]"] + beta["p[x]"] * grid))


def test_a_large_sample_is_thinned_but_keeps_its_small_group():
    groups = np.repeat(["large", "small"], [99_990, 10])
    data = {"g": groups, "y": np.random.default_rng(1).normal(size=len(groups))}
    fit = klw.weigh("y", [klw.Normal(mu=klw.linear("g"))], klw.Akaike(), data=data)
    places, values = line(klw.plot_response(fit), "Data (1,010 of 100,000, at random)").get_data()
    assert sorted(values[places > 0.5]) == sorted(data["y"][-10:])


def test_a_band_of_very_many_points_is_that_of_them_all():
    hypotheses = [klw.Normal(), klw.Normal(mu=klw.linear("group"))]
    method = klw.SpikeAndSlab(n_points=3000)
    fit = klw.weigh("weight", hypotheses, method, data=table("plants"), rng=1)
    predictive = fit.predictive.at({"group": "trt2"})
    assert predictive.n_points > 10_000
    drawn = segments(klw.plot_response(fit, ci_prob=0.9), "predictive")[2, :, 1]
    assert predictive.cdf(drawn) == pytest.approx([0.05, 0.95], abs=0.002)


def test_coefficients_have_their_estimates_and_intervals(teeth):
    data = table("teeth")
    ax = klw.plot_coefficients(teeth, var_names="mu[dose]", ci_prob=0.8)
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert names == ["none", "supp", "dose", "supp + dose"]
    regression = stats.linregress(data["dose"], data["len"])
    assert line(ax, "Estimate").get_xydata() == pytest.approx(
        np.c_[[regression.slope] * 2, [2, 3]]  # the design is balanced
    )
    assert line(ax, "Fixed or absent").get_xydata().tolist() == [[0, 0], [0, 1]]
    fits = klw.subtree(teeth, "Bootstrap")["resamples"]["estimate"]
    slopes = np.sort(fits.sel(hypothesis="dose", parameter="mu[dose]"))
    low, high = segments(ax, "80% bootstrap")[0, :, 0]
    assert slopes[9] <= low <= slopes[10]
    assert slopes[89] <= high <= slopes[90]
    points = klw.subtree(teeth, "Bayes")["points"].dataset
    own = points.isel(point=points["hypothesis_index"].values == 3)
    masses = special.softmax(own["log_weight"].values)
    values = own["theta"].sel(parameter="mu[dose]").values
    below = [masses[values <= end].sum() for end in segments(ax, "80% credible")[-1, :, 0]]
    assert below == pytest.approx([0.1, 0.9], abs=masses.max())


def test_a_group_with_no_events_is_infinite_and_two_have_no_difference(no_events):
    with_events, without, _ = klw.plot_coefficients(no_events)
    assert with_events.get_title() == "p[arm[B]]"
    assert with_events.get_xlabel() == "Units of logit(p)"
    arrows = [each for each in with_events.lines if each.get_marker() == ">"]
    assert [len(each.get_xdata()) for each in arrows] == [2, 1, 0]  # interval, estimate, legend
    assert with_events.get_xlim()[1] < 100
    assert np.isnan(line(without, "Estimate").get_xdata()).all()
    ax = klw.plot_parameter(no_events, var_name="p[arm[B]]", methods="Bootstrap")
    weights = klw.result(no_events, "Bootstrap").weights.values
    assert list(spikes(ax).values()) == pytest.approx(weights[weights > 0])
    assert [text.get_text() for text in ax.texts] == ["∞"]


def test_inclusion_sums_the_weights(teeth):
    ax = klw.plot_inclusion(teeth)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["supp", "dose"]
    for label in METHODS:
        _, supp, dose, both = klw.result(teeth, label).weights.values
        assert line(ax, label).get_xdata() == pytest.approx([supp + both, dose + both])


def test_a_missing_coefficient_is_a_spike_at_zero(teeth):
    ax = klw.plot_parameter(teeth, var_name="mu[supp[VC]]", methods="Bootstrap")
    none, supp, dose, both = klw.result(teeth, "Bootstrap").weights.values
    assert spikes(ax) == pytest.approx({0: none + dose})
    heights, edges, _ = histograms(ax)[0]
    assert heights @ np.diff(edges) == pytest.approx(supp + both)


def test_fits_on_the_boundary_of_an_order_are_a_spike():
    order = klw.linear("group", where="group[trt1] < group[ctrl] < group[trt2]")
    method = klw.Bootstrap(n_resamples=200)
    fit = klw.weigh("weight", [klw.Normal(mu=order)], method, data=table("plants"), rng=1)
    place = fit.problem.designs[0].names.index("mu[group[trt1]]")
    share = np.mean(abs(fit.inference.resample_estimates[0][:, place]) < 1e-9)
    assert share > 0.02
    assert spikes(klw.plot_parameter(fit, var_name="mu[group[trt1]]")) == pytest.approx({0: share})


def test_densities_and_return_levels_at_given_covariates():
    method = klw.Bootstrap(n_resamples=30)
    hypotheses = {"h": klw.GEV(mu=klw.linear("year"))}
    fit = klw.weigh("sea_level", hypotheses, method, data=table("fremantle"), rng=1)
    beta = fit.estimates["h"]
    mu = beta["mu[Intercept]"] + 2030 * beta["mu[year]"]
    truth = stats.genextreme(-beta["xi"], mu, beta["sigma"])
    ax = klw.plot_predictive(fit, at={"year": 2030})
    grid, density = ax.lines[0].get_data()
    assert density == pytest.approx(truth.pdf(grid))
    assert np.ptp(truth.cdf(ax.get_xlim())) > 0.99
    assert (histograms(ax), ax.get_xlabel()) == ([], "sea_level\nat year=2030")
    ax = klw.plot_return_levels(fit, at={"year": 2030})
    periods, levels = ax.lines[0].get_data()
    assert levels == pytest.approx(truth.isf(1 / periods))
    assert "Observed" not in legend_texts(ax.figure)


def test_of_many_hypotheses_the_heaviest_are_shown_and_the_plot_says_so():
    rng = np.random.default_rng(1)
    data = {f"x{i}": rng.normal(size=60) for i in range(7)}
    hypotheses = klw.subsets(klw.Normal, mu=list(data))
    fit = klw.weigh("y", hypotheses, klw.Akaike(), data=data | {"y": rng.normal(size=60)})
    heaviest = set(fit.weights.to_series().nlargest(10).index)
    axes = klw.plot_weights(fit)
    assert {ax.get_title() for ax in axes} == heaviest
    assert axes[0].figure.get_suptitle() == "The 10 heaviest of 128 hypotheses"
    ax = klw.plot_coefficients(fit, var_names="sigma", ax=plt.subplots()[1])
    assert {text.get_text() for text in ax.get_yticklabels()} == heaviest
    assert "10 heaviest of 128" in ax.get_xlabel()
    assert klw.plot_weights(fit, hypotheses="none").figure.get_suptitle() == ""
    assert_tidy(klw.plot_overview(fit))


def test_the_overview_has_the_panels_for_covariates(teeth):
    titles = [ax.get_title() for ax in klw.plot_overview(teeth).axes]
    assert titles[4:8] == ["Data and predictions", "Terms", "mu[supp[VC]]", "mu[dose]"]
    assert "Against the ECDF" not in titles


def test_twelve_awkward_groups_in_a_loaded_tree(tmp_path):
    levels = ["_é$a^$", *(f"A rather long name of group {i}" for i in range(11))]
    data = {"année": np.repeat(levels, 8), "$y$": np.random.default_rng(1).normal(size=96)}
    hypotheses = [klw.Normal(), klw.Normal(mu=klw.linear("année"))]
    klw.save(compare("$y$", hypotheses, data), tmp_path / "tree.nc")
    tree = klw.load(tmp_path / "tree.nc")
    for plot in NEW_PLOTS:
        assert_tidy(figure_of(plot(tree)))
    texts = {text.strip() for text in svg_texts(klw.plot_response(tree).figure)}
    assert {"_é$a^$", "année", "$y$"} <= texts


@pytest.mark.parametrize(
    ("plot", "options", "cause"),
    [
        (klw.plot_predictive, {}, "pass at={'dose': ..., 'supp': ...}"),
        (klw.plot_return_levels, {}, "pass at="),
        (klw.plot_predictive, {"at": {"dose": 1}}, "need a value of 'supp'"),
        (klw.plot_ecdf, {}, "use plot_response, or goodness_of_fit"),
        (klw.plot_response, {"covariate": "age"}, "among the covariates 'dose', 'supp'"),
        (klw.plot_response, {"at": {"age": 1}}, "at names 'age'"),
        (klw.plot_response, {"at": {"dose": [1, 2]}}, "one value of 'dose'"),
        (klw.plot_response, {"at": {"supp": "tea"}}, "no level 'tea'"),
        (klw.plot_response, {"covariate": "dose", "at": {"dose": 1}}, "leave it out of at"),
        (klw.plot_coefficients, {"var_names": "mu[age]"}, "among the coefficients"),
        (klw.plot_parameter, {"var_name": "mu"}, r"among the parameters .*'mu\[Intercept\]'"),
    ],
)
def test_a_refusal_names_its_remedy_and_leaves_no_figure(teeth, plot, options, cause):
    with pytest.raises(ValueError, match=cause):
        plot(teeth, **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("plot", NEW_PLOTS[:3])
def test_the_plots_need_covariates(plot):
    with pytest.raises(ValueError, match=r"needs hypotheses with .*covariates"):
        plot(klw.weigh([0, 1, 3], [klw.Normal()], klw.Akaike()))
