"""The contract that every method keeps."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate
from support import TAILS, example

import klweights as klw

METHODS = [
    klw.Bootstrap(n_resamples=200),
    klw.Bootstrap(n_resamples=200, leave_out="all"),
    klw.Bootstrap(n_resamples=200, components="resampled"),
    klw.Bootstrap(n_resamples=200, m="n"),
    klw.Bootstrap(n_resamples=200, m=5, components="resampled"),
    klw.Bootstrap(n_resamples=200, components="integrated"),
    klw.IntegratedStacking(n_resamples=200),
    klw.PseudoBMA(n_resamples=200),
    klw.Stacking(),
    klw.Regularized(),
    klw.Regularized(m="n", n_resamples=60),
    klw.Harris(n_resamples=200),
    klw.Harris(n_resamples=200, parametric=True),
    klw.Akaike(),
    klw.Akaike("aicc"),
    klw.Akaike("bic"),
    klw.PlugIn(),
    klw.FixedWeights(),
    klw.SpikeAndSlab(),
    klw.SpikeAndSlab(components="full"),
]
PROBLEMS = {
    "tails": (example("uccle_day"), TAILS),
    "mean": (example("darwin"), {"0": klw.Normal(mu=0), "+": klw.Normal(mu=klw.above(0))}),
    "counts": (example("discoveries"), {"2.7": klw.Poisson(mu=2.7), "free": klw.Poisson()}),
}
pytestmark = pytest.mark.parametrize("method", METHODS, ids=repr)
problems = pytest.mark.parametrize(("x", "hypotheses"), PROBLEMS.values(), ids=PROBLEMS)


@problems
def test_weights_lie_on_the_simplex(method, x, hypotheses):
    fit = klw.weigh(x, hypotheses, method, rng=1)
    assert list(fit.weights.hypothesis) == list(hypotheses)
    assert fit.weights.min() >= 0
    assert fit.weights.sum() == pytest.approx(1, abs=1e-12)
    assert (fit.mcse >= 0).all()
    assert_allclose(
        [np.exp(part.log_weights).sum() for part in fit.inference.points], fit.weights, atol=1e-9
    )
    assert_allclose(fit.replicates.sum("hypothesis"), 1)
    if len(fit.replicates) and "penalty" not in fit.diagnostics:
        assert_allclose(fit.replicates.mean("resample"), fit.weights, atol=1e-8)


@problems
def test_the_seed_reproduces_the_result(method, x, hypotheses):
    first = klw.weigh(x, hypotheses, method)
    again = klw.weigh(x[::-1], hypotheses, method, rng=first.seed, n_jobs=1)
    assert_array_equal(first.weights, again.weights)
    pair = [
        klw.weigh(x, hypotheses, method, rng=np.random.default_rng(5)).weights for _ in range(2)
    ]
    assert_array_equal(*pair)


@problems
def test_pickling(method, x, hypotheses):
    fit = klw.weigh(x, hypotheses, pickle.loads(pickle.dumps(method)), rng=1)
    copy = pickle.loads(pickle.dumps(fit))
    assert_array_equal(copy.weights, fit.weights)
    assert_array_equal(copy.mcse, fit.mcse)
    assert_array_equal(copy.predictive.logpdf(x), fit.predictive.logpdf(x))
    assert copy.estimates == fit.estimates


@problems
def test_the_order_of_hypotheses_does_not_matter(method, x, hypotheses):
    backwards = klw.weigh(x, dict(reversed(hypotheses.items())), method, rng=1)
    assert_allclose(
        backwards.weights[::-1], klw.weigh(x, hypotheses, method, rng=1).weights, rtol=0, atol=1e-12
    )


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e150, 0), (1e-150, 0)]
)
def test_units_and_offset_do_not_matter(method, scale, shift):
    mean = {"null": klw.Normal(mu=0), "effect": klw.Normal()}
    for x, before, after in [
        (example("portpirie"), TAILS, TAILS),
        (example("darwin"), mean, mean | {"null": klw.Normal(mu=shift)}),
    ]:
        expected = klw.weigh(x, before, method, rng=1).weights
        assert_allclose(
            klw.weigh(scale * x + shift, after, method, rng=1).weights, expected, rtol=0, atol=1e-6
        )


@problems
def test_the_predictive_is_a_distribution(method, x, hypotheses):
    predictive = klw.weigh(x, hypotheses, method, rng=1).predictive
    q = np.array([1e-6, 0.1, 0.5, 0.99, 1 - 1e-6])
    levels = predictive.ppf(q)
    if predictive.discrete:
        assert predictive.pmf(np.arange(200)).sum() == pytest.approx(1)
        assert (predictive.cdf(levels) >= q).all()
        assert (predictive.cdf(levels - 1) < q).all()
        assert predictive.pmf(np.arange(200)) @ np.arange(200) == pytest.approx(predictive.mean())
    else:
        pieces = integrate.tanhsinh(predictive.pdf, levels[:-1], levels[1:], maxlevel=6).integral
        assert_allclose(pieces, np.diff(q), atol=1e-5)
        assert_allclose(predictive.cdf(levels), q, rtol=1e-9)
        assert_allclose(predictive.sf(predictive.isf(q)), q, rtol=1e-9)
    share = (predictive.rvs(4000, rng=2) <= levels[2]).mean()
    assert share == pytest.approx(predictive.cdf(levels[2]), abs=0.03)
