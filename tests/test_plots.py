"""What the plots draw is checked against the numbers, and their text against the figure's edges."""

import io
import itertools
import math
from xml.etree import ElementTree

import arviz as az
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.patches import StepPatch
from matplotlib.text import Text
from scipy import stats
from support import SHIFT, TAILS, example, normal_with_t

import klweights as klw
from klweights.plots.marginal import Marginal
from klweights.plots.simplex import CORNERS

PLOTS = [
    klw.plot_weights,
    klw.plot_simplex,
    klw.plot_parameter,
    klw.plot_predictive,
    klw.plot_ecdf,
    klw.plot_return_levels,
    klw.plot_objective,
    klw.plot_penalty_curve,
    klw.plot_overview,
]
AWKWARD = ["_é/$a^$", "<b>[x]", r"\$5 $"]


@pytest.fixture(autouse=True)
def no_display():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def compare(x, hypotheses, methods):
    return klw.compare(x, hypotheses, methods, rng=1, folds=None, classical=False, progress=False)


@pytest.fixture(scope="module")
def tree():
    return compare(example("portpirie"), TAILS, klw.default_methods(engine="quadrature"))


def figure_of(drawn):
    return np.ravel(drawn)[0].figure


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label() == label]
    return found


def band(ax, label):
    """The lower and upper ends of a shaded area, by x."""
    (found,) = [each for each in ax.collections if label in each.get_label()]
    points = found.get_paths()[0].vertices
    return {
        x: (points[points[:, 0] == x, 1].min(), points[points[:, 0] == x, 1].max())
        for x in points[:, 0]
    }


def histograms(ax):
    return [patch.get_data() for patch in ax.patches if isinstance(patch, StepPatch)]


def legend_texts(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def assert_tidy(figure):
    """Every axis is labelled, and all text lies inside the figure and clear of other text."""
    boxes = {}
    draw = Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text() and text.get_rotation() % 90 == 0:
            boxes[text] = text.get_window_extent(renderer).padded(-1)
        draw(text, renderer)

    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.canvas.draw() if figure.canvas.manager else figure.savefig(
            io.BytesIO(), format="raw"
        )
    assert len(boxes) > 5
    assert [
        text
        for text, box in boxes.items()
        if not all(figure.bbox.contains(*at) for at in box.corners())
    ] == []
    assert [
        (a, b) for a, b in itertools.combinations(boxes, 2) if boxes[a].overlaps(boxes[b])
    ] == []
    for ax in figure.axes:
        assert ax.get_xlabel() or not (ax.axison and ax.xaxis.get_visible())
        assert ax.get_ylabel() or not ax.axison or not ax.get_subplotspec().is_first_col()


@pytest.mark.parametrize("plot", PLOTS)
def test_each_plot_is_tidy_and_changes_nothing(plot, tree):
    settings = dict(mpl.rcParams)
    before = tree.copy(deep=True)
    assert_tidy(figure_of(plot(tree)))
    assert dict(mpl.rcParams) == settings
    assert tree.identical(before)


def test_weights_and_posteriors_are_where_the_numbers_say(tree):
    for ax, name in zip(klw.plot_weights(tree), TAILS, strict=True):
        marks = [each for each in ax.lines if len(each.get_xdata()) == 1]
        assert ax.get_title() == name
        assert [mark.get_xdata()[0] for mark in marks] == list(
            tree["comparison"]["weight"].sel(hypothesis=name)
        )
        assert [mark.get_ydata()[0] for mark in marks] == list(ax.get_yticks())
        assert [mark.get_marker() for mark in marks] == ["o"] * 7 + ["D"]
    assert {"Weight", "Posterior probability", "Shares of each resample's mixture (m > 1)"} < {
        *legend_texts(ax.figure)
    }


@pytest.mark.parametrize("n_resamples", [300, math.inf])
def test_spikes_and_histogram_hold_the_replicates_with_their_probabilities(n_resamples):
    fit = klw.weigh(
        [-0.6, -0.1, 0.3, 0.5, 0.9, 1.7], SHIFT, klw.Bootstrap(n_resamples=n_resamples), rng=1
    )
    values = fit.replicates.values[:, 0]
    chance = (
        fit.replicates["probability"].values if n_resamples == math.inf else np.full(300, 1 / 300)
    )
    ax = klw.plot_weights(fit, hypotheses="null")
    spikes = {
        each.get_xdata()[0]: np.ptp(each.get_ydata())
        for each in ax.lines
        if len(each.get_xdata()) == 2
    }
    ((tops, edges, base),) = histograms(ax)
    total = spikes[0] + spikes[1] + (tops - base).max()
    for end in (0, 1):
        assert spikes[end] / total == pytest.approx(chance[values == end].sum())
        assert f"{chance[values == end].sum():.0%}" in [text.get_text() for text in ax.texts]
    masses = np.array(
        [chance[(values > a) & (values < b)].sum() for a, b in itertools.pairwise(edges)]
    )
    assert (tops - base) / (tops - base).sum() == pytest.approx(masses / masses.sum())


def test_simplex(tree):
    ax = klw.plot_simplex(tree)
    to_weights = np.linalg.inv(np.c_[CORNERS, np.ones(3)])
    for label, weights in tree["comparison"]["weight"].to_pandas().iterrows():
        assert [*line(ax, label).get_xydata()[0], 1] @ to_weights == pytest.approx(weights.values)
    replicates = klw.result(tree, "Bootstrap").replicates.values
    points, piles = ax.collections[-2:]
    at_corner = (replicates == 1).mean(axis=0)
    drawn = points.get_offsets().data
    assert piles.get_sizes() / piles.get_sizes().sum() == pytest.approx(at_corner / at_corner.sum())
    assert np.c_[drawn, np.ones(len(drawn))] @ to_weights == pytest.approx(
        replicates[replicates.max(axis=1) < 1]
    )


@pytest.mark.parametrize("label", ["Bootstrap", "Bootstrap m=n", "Harris", "SpikeAndSlab"])
def test_spike_and_area_add_up_to_one(tree, label):
    ax = klw.plot_parameter(tree, methods=label, xlim=(-0.6, 0.7))
    spikes = {
        each.get_xdata()[0]: each.get_ydata()[1]
        for right in ax.figure.axes[1:]
        for each in right.lines
    }
    assert spikes.get(0, 0) >= float(klw.result(tree, label).weights[0]) - 1e-12
    if label == "SpikeAndSlab":
        area = np.trapezoid(*ax.lines[1].get_xydata().T[::-1])
    else:
        heights, edges, _ = histograms(ax)[0]
        area = heights @ np.diff(edges)
    assert area + sum(spikes.values()) == pytest.approx(1, abs=0.005)


def test_posterior_density_is_the_conjugate_one():
    fit = klw.weigh(x := normal_with_t(30, 2), SHIFT, klw.SpikeAndSlab())
    grid, density = klw.plot_parameter(fit).lines[1].get_xydata().T
    exact = float(fit.weights[1]) * stats.norm.pdf(grid, x.sum() / 31, 31**-0.5)
    assert density == pytest.approx(exact, abs=0.01 * exact.max())


def test_a_coarse_quadrature_shows_no_false_peaks(tree):
    fine = klw.weigh(example("portpirie"), TAILS, klw.SpikeAndSlab(n_points=20_000))
    curves = [
        klw.plot_parameter(data, methods=label, xlim=(-0.4, 0.4)).lines[1].get_ydata()
        for data, label in ((tree, "SpikeAndSlab"), (fine, None))
    ]
    assert curves[0] == pytest.approx(curves[1], abs=0.05 * curves[1].max())


def test_draws_are_smoothed_within_their_bounds():
    draws = abs(np.random.default_rng(1).normal(size=20_000))
    grid = np.linspace(-1, 4, 400)
    density = Marginal(draws, np.full(20_000, 0.5 / 20_000), (0, np.inf)).density(grid)
    assert density == pytest.approx(0.5 * stats.halfnorm.pdf(grid), abs=0.02)


def test_densities_and_cdfs_are_scipys():
    fit = klw.weigh(x := example("darwin"), {"free": klw.Normal()}, klw.Akaike())
    truth = stats.norm(x.mean(), x.std())
    ax = klw.plot_predictive(fit)
    grid, density = line(ax, "Akaike").get_xydata().T
    heights, edges, _ = histograms(ax)[0]
    assert density == pytest.approx(truth.pdf(grid))
    assert heights == pytest.approx(np.histogram(x, edges, density=True)[0])
    for difference in (False, True):
        ax = klw.plot_ecdf(fit, ci_prob=0.95, difference=difference)
        grid, cdf = line(ax, "Akaike").get_xydata().T
        assert cdf - line(ax, "ECDF").get_ydata() == pytest.approx(
            truth.cdf(grid) - stats.ecdf(x).cdf.evaluate(grid)
        )
    # The 5% point of Kolmogorov's statistic for n = 15, from Miller's (1956) table.
    assert max(high for _, high in band(ax, "95% band").values()) == pytest.approx(
        0.33760, abs=1e-5
    )


@pytest.mark.parametrize("scale", [1, 100])
def test_counts_are_drawn_as_masses(scale):
    x = np.random.default_rng(1).poisson(3 * scale, 80)
    ax = klw.plot_predictive(klw.weigh(x, {"free": klw.Poisson()}, klw.Akaike()))
    centres, masses = ax.lines[0].get_xydata().T
    width = round(np.diff(ax.lines[0].get_xdata())[0])
    values = centres[:, None] + np.arange(width) - (width - 1) / 2
    assert (ax.lines[0].get_linestyle(), width > 1) == ("None", scale > 1)
    assert masses == pytest.approx(stats.poisson.pmf(values, x.mean()).sum(axis=1))
    assert [bar.get_height() for bar in ax.patches] == pytest.approx(
        [np.isin(x, row).mean() for row in values]
    )


def test_far_outliers_are_counted():
    fit = klw.weigh([*normal_with_t(50, 0), 1e6], {"t": klw.StudentT(nu=1)}, klw.Akaike())
    ax = klw.plot_predictive(fit)
    assert "Data (1 of 51 beyond the axis)" in legend_texts(ax.figure)
    assert ax.get_xlim()[1] < 10


def test_return_levels(tree):
    ax = klw.plot_return_levels(tree, periods=[100, 10], ci_prob=0.9)
    for label, curve, interval in (
        ("Bootstrap", "Calibrated level", "Its 90% interval"),
        ("SpikeAndSlab", "SpikeAndSlab", "SpikeAndSlab"),
    ):
        levels = klw.result(tree, label).return_levels([10, 100], level=0.9)
        assert line(ax, label).get_ydata() == pytest.approx(levels["mixture"].values)
        assert line(ax, curve).get_ydata() == pytest.approx(levels["return_level"].values)
        assert band(ax, interval)[100] == pytest.approx(
            (levels["lower"].values[1], levels["upper"].values[1])
        )
    assert list(line(ax, "Observed").get_xydata()[0]) == [66, example("portpirie").max()]
    assert not klw.plot_return_levels(tree, intervals=[]).collections


def test_objective_is_the_literal_profile():
    x = normal_with_t(20, 0.5)
    means = np.array([-0.7, 0.1, 0.9])
    fit = klw.weigh(
        x, {str(mu): klw.Normal(mu=mu, sigma=1) for mu in means}, klw.Regularized(penalties=[0.5])
    )
    shares, drawn = (
        line(klw.plot_objective(fit, hypothesis="0.1"), "Regularized(penalties=(0.5,))")
        .get_xydata()
        .T
    )

    def best(share):
        split = np.linspace(0, 1, 2001)
        w = np.c_[(1 - share) * split, np.full(2001, share), (1 - share) * (1 - split)]
        return (
            np.log(w @ stats.norm.pdf(x, means[:, None])).sum(axis=1)
            + 0.5 * stats.entropy(w, axis=1)
        ).max() / 20

    literal = np.array([best(share) for share in shares])
    assert drawn == pytest.approx(literal - literal.max(), abs=1e-6)
    assert shares[drawn.argmax()] == fit.weights[1]


@pytest.mark.parametrize("name", TAILS)
def test_objective_peaks_at_the_marked_weight_despite_ties(tree, name):
    curves = klw.plot_objective(tree, hypothesis=name).lines
    assert [curve.get_label() for curve in curves] == ["Bootstrap m=n", "Regularized", "Stacking"]
    assert all(curve.get_ydata().max() < 1e-9 for curve in curves)


def test_penalty_curve_with_a_penalty_of_zero():
    fit = klw.weigh(normal_with_t(20, 2), SHIFT, klw.Regularized(penalties=[10, 0, 0.1]))
    ax = klw.plot_penalty_curve(fit)
    scores = np.array(fit.diagnostics["cv_scores"])
    assert ax.lines[0].get_xydata() == pytest.approx(
        np.c_[[0, 0.1, 10], scores[[1, 2, 0]] - scores.max()]
    )
    assert ax.lines[1].get_xdata()[0] == fit.diagnostics["penalty"]
    assert ax.get_xlim()[0] < 0


@pytest.fixture(scope="module")
def study():
    """At n = 10, "b" is once infinite; at n = 30, "c" once fails."""
    kl = np.random.default_rng(1).exponential(size=(2, 3, 3, 8))
    kl[0, 1, 1, 0] = np.inf
    kl[1, 2, 2, 0] = np.nan
    coords = {
        "n": [10, 30],
        "xi": [-0.2, 0, 0.2],
        "procedure": ["Harris", "b", "c"],
        "replicate": range(8),
    }
    return xr.Dataset({"kl": (tuple(coords), kl), "failed": (tuple(coords), np.isnan(kl))}, coords)


def marks(ax):
    drawn = [each for strip in ax.child_axes for each in strip.lines if each.get_marker() in "^vx"]
    return sorted((each.get_marker(), x) for each in drawn for x in each.get_xdata())


def test_expected_kl_marks_what_is_not_finite(study):
    axes = klw.plot_expected_kl(study)
    assert [(ax.child_axes[0].get_title(), marks(ax)) for ax in axes] == [
        ("n = 10", [("^", 0)]),
        ("n = 30", [("x", 0.2)]),
    ]
    assert [text.get_text() for text in axes[0].child_axes[0].texts] == ["12%"]
    assert line(axes[1], "b").get_ydata() == pytest.approx(study["kl"].values[1, :, 1].mean(axis=1))
    assert_tidy(figure_of(axes))
    ax = klw.plot_expected_kl(study.sel(n=10), reference="b")
    assert marks(ax) == [("^", 0), ("v", 0), ("v", 0)]
    assert_tidy(ax.figure)


def test_differences_are_paired(study):
    for data, options in ((study, {"reference": "Harris"}), (klw.expected_kl(study, "Harris"), {})):
        ax = klw.plot_expected_kl(data.sel(n=30), methods="b", ci_prob=0.95, **options)
        paired = study["kl"].values[1, 0, 1] - study["kl"].values[1, 0, 0]
        assert band(ax, ax.collections[1].get_label())[-0.2] == pytest.approx(
            stats.norm.interval(0.95, paired.mean(), stats.sem(paired))
        )


def test_a_simulated_study_with_named_scenarios(tree):
    scenarios = {
        name: klw.Scenario(klw.Normal(mu=i, sigma=1), SHIFT, 10) for i, name in enumerate(AWKWARD)
    }
    methods = {"bayes": klw.SpikeAndSlab(), "_aic": klw.Akaike()}
    runs = klw.simulate(scenarios, methods, n_replicates=4, rng=1, n_jobs=1, progress=False)
    ax = klw.plot_expected_kl(runs)
    other = klw.plot_ecdf(tree)
    assert line(ax, "bayes").get_ydata() == pytest.approx(runs["kl"].values[:, 0].mean(axis=1))
    assert (line(ax, "bayes").get_marker(), line(ax, " _aic").get_color()) == (
        "D",
        line(other, "Akaike").get_color(),
    )
    assert {*AWKWARD, "_aic"} <= svg_texts(ax.figure)
    assert_tidy(ax.figure)


def svg_texts(figure):
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.StringIO(), format="svg")
    return {
        "".join(node.itertext()).strip()
        for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")
    }


def test_names_stay_text_also_in_a_loaded_tree(tmp_path):
    methods = [klw.Bootstrap(n_resamples=20), klw.Regularized(), klw.SpikeAndSlab()]
    labels = [f"{name}m" for name in AWKWARD]
    made = compare(
        example("portpirie"),
        dict(zip(AWKWARD, TAILS.values(), strict=True)),
        dict(zip(labels, methods, strict=True)),
    )
    klw.save(made, tmp_path / "a.nc")
    again = klw.load(tmp_path / "a.nc")
    assert {*AWKWARD, *labels, f"Weight π of {AWKWARD[0]}"} <= svg_texts(klw.plot_overview(again))
    assert {*AWKWARD, *labels} <= svg_texts(klw.plot_simplex(again).figure)
    assert set(labels) <= svg_texts(klw.plot_ecdf(again, ax=plt.subplots()[1]).figure)


def test_ten_hypotheses_twelve_methods_and_long_names():
    means = {
        f"A hypothesis with a rather long name, number {i}": klw.Normal(mu=i / 10, sigma=1)
        for i in range(10)
    }
    kinds = [
        klw.Bootstrap(n_resamples=30),
        klw.Harris(n_resamples=30),
        klw.Stacking(),
        klw.SpikeAndSlab(),
    ]
    many = compare(
        normal_with_t(20, 2),
        means,
        {f"A method with a long label, number {i}": kinds[i % 4] for i in range(12)},
    )
    assert_tidy(klw.plot_overview(many))
    curves = klw.plot_ecdf(many).lines[:12]
    assert (
        len(
            {(to_hex(each.get_color()), each.get_linestyle(), each.get_marker()) for each in curves}
        )
        == 12
    )


def test_long_names_around_the_simplex():
    names = {
        f"The {name} tail, which has a very long name indeed": each for name, each in TAILS.items()
    }
    long = compare(example("portpirie"), names, [klw.Bootstrap(n_resamples=50), klw.Regularized()])
    assert_tidy(klw.plot_simplex(long).figure)
    assert_tidy(klw.plot_overview(long))


def test_a_method_keeps_its_colour(tree):
    alone = klw.plot_predictive(klw.result(tree, "Bootstrap m=n")).lines[0]
    chosen = line(klw.plot_objective(tree, methods="Bootstrap m=n"), "Bootstrap m=n")
    curves = klw.plot_predictive(tree).lines
    assert alone.get_color() == chosen.get_color() == curves[2].get_color()
    assert len({(to_hex(curve.get_color()), curve.get_linestyle()) for curve in curves}) == 8


def test_arviz_style_is_followed(tree):
    with plt.style.context("arviz-variat"):
        ax = klw.plot_ecdf(tree)
        assert to_hex(ax.lines[0].get_color()) == to_hex("C0")
        assert "95% band of the ECDF" in legend_texts(ax.figure)
        assert_tidy(figure_of(klw.plot_weights(tree)))


def test_overview_has_the_panels_that_apply_and_leaves_pyplot_alone():
    counts = compare(
        example("discoveries"), {"3": klw.Poisson(mu=3), "free": klw.Poisson()}, [klw.Akaike()]
    )
    page = klw.plot_overview(counts)
    assert [ax.get_title() for ax in page.axes] == [
        "3",
        "free",
        "Predictive distributions",
        "Against the ECDF",
    ]
    assert page._repr_png_().startswith(b"\x89PNG")
    assert not plt.get_fignums()


def test_fitted_models_and_vectors():
    y = normal_with_t(30, 1)
    models = {
        str(mu): az.from_dict({"log_likelihood": {"y": stats.norm.logpdf(y, mu)[None, None]}})
        for mu in (0, 0.4, 1)
    }
    fitted = klw.compare_models(models, n_resamples=50, rng=1)
    assert [ax.get_title() for ax in klw.plot_overview(fitted).axes] == [*models, "Objective", ""]
    vectors = {"zero": klw.MvNormal(mu=[0, 0], cov=np.eye(2)), "free": klw.MvNormal(cov=np.eye(2))}
    fit = klw.weigh(y.reshape(15, 2), vectors, klw.Bootstrap(n_resamples=50), rng=1)
    assert klw.plot_parameter(fit, var_name="mu[1]").get_xlabel() == "Parameter mu[1]"
    for data in (fitted, fit):
        with pytest.raises(ValueError, match="needs a predictive distribution of one-dimensional"):
            klw.plot_predictive(data)


def test_a_large_sample_makes_a_small_file():
    fit = klw.weigh(
        np.random.default_rng(1).gumbel(size=100_000), {"Gumbel": klw.GEV(xi=0)}, klw.Akaike()
    )
    klw.plot_overview(fit).savefig(file := io.BytesIO(), format="pdf")
    assert file.tell() < 200_000


@pytest.mark.parametrize(
    ("plot", "options", "cause"),
    [
        (klw.plot_weights, {"methods": ["absent"]}, "among the methods 'Bootstrap'"),
        (klw.plot_weights, {"hypotheses": []}, "among the hypotheses"),
        (klw.plot_simplex, {"replicates": "Akaike"}, "a method that resamples"),
        (klw.plot_parameter, {"var_name": "nu"}, "among the parameters 'xi'"),
        (klw.plot_parameter, {"methods": "Stacking"}, "does not apply to 'Stacking'"),
        (klw.plot_objective, {"methods": "Bootstrap"}, "one objective"),
        (klw.plot_penalty_curve, {"methods": "Harris"}, "chooses a penalty"),
        (klw.plot_ecdf, {"ci_prob": 95}, "ci_prob must be between"),
        (klw.plot_predictive, {"xlim": (2, 1)}, "rising order"),
        (klw.plot_return_levels, {"periods": [1]}, "above 1"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_figure(tree, plot, options, cause):
    with pytest.raises(ValueError, match=cause):
        plot(tree, **options)
    assert not plt.get_fignums()


def test_the_wrong_kind_of_input(tree, study):
    with pytest.raises(ValueError, match="exactly three hypotheses"):
        klw.plot_simplex(klw.weigh([0, 1, 2], SHIFT, klw.Akaike()))
    with pytest.raises(ValueError, match="3 panel"):
        klw.plot_weights(tree, ax=plt.subplots()[1])
    for plot, data in ((klw.plot_weights, study), (klw.plot_expected_kl, tree)):
        with pytest.raises(TypeError, match="Expected what"):
            plot(data)
