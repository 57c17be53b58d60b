"""`compare`: several methods on the same data and hypotheses."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy import ndarray

from ..core.inference import Inference, Method, NotApplicable
from ..core.problem import Problem
from ..core.replicates import summarise
from ..core.seeds import as_seed
from ..diagnostics.classical.evidence import evidence_for
from ..hypotheses.named import Hypotheses, check_hypotheses
from ..limits import check_count
from ..methods.akaike import Akaike
from ..methods.bootstrap import DEFAULT_METHOD, Bootstrap
from ..methods.function import as_method
from ..methods.harris import Harris
from ..methods.regularized import Regularized
from ..methods.spike_and_slab import SpikeAndSlab
from ..methods.stacking import Stacking
from ..results.datatree import data_nodes, fits_dataset, node_name, run_attrs, to_datatree
from ..results.labelled_methods import check_methods
from ..results.report import covariate_notes
from ..text.method_text import method_label, to_json
from ..weighing import Weighing
from .scores import held_out_scores
from .tables import weights_table

MAX_FOLDS = 10_000
_MOST_SAMPLED = 8  # hypotheses: PyMC takes seconds for each


class LeftOutWarning(UserWarning):
    """A method does not apply, so the comparison has no row for it."""


def default_engine(n_hypotheses: int) -> Literal["quadrature", "pymc"]:
    return "pymc" if n_hypotheses <= _MOST_SAMPLED else "quadrature"


def default_methods(engine: Literal["quadrature", "pymc"] = "pymc") -> dict[str, Method]:
    """The methods that `compare` runs by default, by label. `engine` is for `SpikeAndSlab`."""
    return {
        "Bootstrap": Bootstrap(),
        "Bootstrap integrated": DEFAULT_METHOD,
        "Bootstrap m=n": Bootstrap(m="n"),
        "Regularized": Regularized(),
        "Stacking": Stacking(),
        "Harris": Harris(),
        "Akaike": Akaike(),
        "SpikeAndSlab": SpikeAndSlab(engine=engine),
    }


def _labelled(methods: Any) -> Any:
    """Methods in a list are labelled by their text."""
    if not isinstance(methods, list | tuple):
        return methods
    labelled = {method_label(method): method for method in map(as_method, methods)}
    if len(labelled) < len(methods):
        raise ValueError("Two methods have the same text: give them labels, in a dict.")
    return labelled


def _spread(inference: Inference) -> ndarray:
    """The standard deviation of each weight over the resamples, or NaN where there are none."""
    if inference.replicates is None:
        return np.full(len(inference.weights), np.nan)
    return summarise(inference.replicates, inference.resample_probability).sd


def _run(
    problem: Problem, methods: dict[str, Method], seed: int
) -> tuple[dict[str, Weighing], dict[str, str]]:
    fits = {}
    left_out = {}
    for label, method in methods.items():
        try:
            fits[label] = Weighing.run(problem, method, seed)
        except NotApplicable as error:
            left_out[label] = str(error)
    if not fits:
        raise NotApplicable(f"No method applies: {next(iter(left_out.values()))}")
    for label, reason in left_out.items():
        warnings.warn(f"{label!r} is left out: {reason}", LeftOutWarning, stacklevel=3)
    return fits, left_out


def compare(
    x: Any,
    hypotheses: Hypotheses,
    methods: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    data: Any = None,
    counts: Any = None,
    rng: Any = None,
    folds: int | None = 10,
    classical: bool = True,
    nan_policy: str = "raise",
    n_jobs: int = -1,
    progress: bool = True,
) -> xr.DataTree:
    """Weigh the same hypotheses by several methods, and score each method on held-out values.

    Each method's weights are those of `weigh` with the same seed, whatever other methods are run.
    One that does not apply is left out, with a warning and its reason in the tree. `summary` and
    `describe` show the tree, and `result` takes one method out of it.

    The held-out score is elpd = Σ_j log h(x_j; data outside the fold of j), where h is the
    predictive of the whole method, run anew. A difference in elpd, over n, estimates minus the
    difference in expected KL divergence.

    Parameters
    ----------
    x, hypotheses, data, counts, rng, nan_policy, n_jobs, progress
        As in `weigh`.
    methods
        A dict of labels to methods; `default_methods()` by default, with PyMC for up to eight
        hypotheses. Those in a list are labelled by their text.
    folds
        The number of folds; n or more leaves out one value at a time, and None or 0 turns the
        scores off.
    classical
        Add the classical evidence against a point null, where there is one.
    """
    engine = default_engine(len(check_hypotheses(hypotheses)))
    given = default_methods(engine) if methods is None else _labelled(methods)
    labelled = check_methods(given, if_empty="There must be at least one method.")
    problem = Problem.of_user_data(
        x,
        hypotheses,
        data=data,
        counts=counts,
        nan_policy=nan_policy,
        n_jobs=n_jobs,
        progress=progress,
    )
    seed = as_seed(rng)
    if problem.n == 1:  # nothing can be held out
        folds = None
    if folds:
        if isinstance(folds, Integral) and folds > problem.n:
            folds = problem.n
        check_count("folds", folds, 2, MAX_FOLDS)
    problem.require_fits()
    fits, left_out = _run(problem, labelled, seed)
    table = weights_table(
        list(fits),
        problem.names,
        [fit.inference.kind.value for fit in fits.values()],
        weight=[fit.inference.weights for fit in fits.values()],
        mcse=[fit.mcse_values for fit in fits.values()],
        sd=[_spread(fit.inference) for fit in fits.values()],
    )
    table.update(fits_dataset(problem))
    if problem.covariates is not None:
        table["inclusion"] = xr.concat([fit.inclusion for fit in fits.values()], "procedure")
    if folds:
        scores = held_out_scores(problem, fits, folds, seed)
        table = table.assign(scores.data_vars).assign_attrs(scores.attrs)
    attrs = run_attrs("comparison", problem, seed) | {"left_out": to_json(left_out)}
    if notes := list(covariate_notes(problem)):
        attrs["notes"] = to_json(notes)
    nodes: dict[str, Any] = {"comparison": table, **data_nodes(problem)}
    if classical:
        try:
            nodes["classical"] = evidence_for(problem, seed)
        except NotApplicable as error:
            attrs["no_classical"] = str(error)
    nodes |= {f"methods/{node_name(label)}": to_datatree(fit) for label, fit in fits.items()}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **nodes})
