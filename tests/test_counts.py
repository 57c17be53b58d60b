"""Counts: batches of trials, a single count, and huge means."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import klweights as klw


def coin(n):
    return {"fair": klw.Binomial(n=n, p=0.5), "biased": klw.Binomial(n=n)}


def exact_bayes_factor(successes, trials):
    """One trial's information about the logit is 1/4 at p = 1/2, so the slab's width is 2."""

    def integrand(logit):
        ratio = stats.binom.logpmf(successes, trials, [special.expit(logit), 0.5]) @ [1, -1]
        return np.exp(ratio) * stats.norm.pdf(logit, scale=2)

    return integrate.quad(
        integrand, -20, 20, points=special.logit(successes / trials) + np.linspace(-0.2, 0.2, 9)
    )[0]


@pytest.mark.parametrize(
    ("n", "x"),
    [
        (1, [1] * 5120 + [0] * 4880),
        (100, [51] * 80 + [52] * 20),
        (5000, [2500, 2620]),
        (10_000, [5120]),
        (10, [2]),
    ],
    ids=["singly", "hundreds", "halves", "one count", "ten trials"],
)
def test_batching_trials_changes_no_bayes_factor(n, x):
    null, effect = klw.weigh(x, coin(n), klw.SpikeAndSlab()).log_evidence.values
    assert np.exp(effect - null) == pytest.approx(exact_bayes_factor(sum(x), n * len(x)), rel=1e-6)


@pytest.mark.parametrize(
    "method",
    [
        klw.Bootstrap(),
        klw.Bootstrap(m=2, n_resamples=np.inf),
        klw.Bootstrap(indices=[[0]]),
        klw.Stacking(),
        klw.Regularized(),
        klw.Harris(),
        klw.Akaike("bic"),
    ],
    ids=repr,
)
def test_methods_that_need_several_values_decline_one_count(method):
    with pytest.raises(klw.NotApplicable, match=r"One count|at least 2"):
        klw.weigh([2], coin(10), method)


def test_one_count_can_be_compared_drawn_and_saved(tmp_path):
    with pytest.warns(klw.LeftOutWarning):
        tree = klw.compare([2], coin(10), klw.default_methods("quadrature"))
    klw.save(tree, tmp_path / "one.nc")
    assert list(klw.summary(klw.load(tmp_path / "one.nc")).index) == ["Akaike", "SpikeAndSlab"]
    assert klw.plot_overview(tree).axes
    level = klw.result(tree, "Akaike").return_levels(10)["return_level"]
    assert level == stats.betabinom(10, 2, 8).isf(0.1)


@pytest.mark.parametrize("mean", [1e11, 1e15])
@pytest.mark.parametrize("family", [klw.Poisson, lambda mu: klw.Scipy("poisson", mu=mu)])
def test_quantiles_of_huge_counts_follow_cornish_and_fisher(family, mean):
    q = np.array([0.001, 0.3, 0.5, 0.99])
    z = special.ndtri(q)
    predictive = klw.Predictive.of(family(mu=mean))
    expected = z * mean**0.5 + (z**2 - 1) / 6
    assert predictive.ppf(q) - mean == pytest.approx(expected, abs=1)
    assert predictive.isf(1 - q) - mean == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("mean", [3, 2e5, 1e8])
def test_far_poisson_tails_are_sums_of_probabilities(mean):
    predictive = klw.Predictive.of(klw.Poisson(mu=mean))
    level = predictive.isf(1e-20)
    beyond = predictive.pmf(level + np.arange(1, 100 + 10 * mean**0.5)).sum()
    assert predictive.sf(level) == pytest.approx(beyond, rel=1e-8, abs=0)
    assert beyond <= 1e-20 < beyond + predictive.pmf(level)


def test_a_huge_gamma_shape_has_normal_tails():
    predictive = klw.Predictive.of(klw.Gamma(alpha=1e14, beta=1e7))
    assert predictive.cdf(1e7 - 6) == pytest.approx(special.ndtr(-6), rel=1e-4, abs=0)
    assert predictive.ppf(special.ndtr(-6)) == pytest.approx(1e7 - 6, abs=1e-4)
