"""What the plots read from a comparison or a single result."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy import ndarray

from ..core.inference import NotApplicable
from ..core.weight_kinds import WeightKind
from ..data.labels import listed
from ..io.restore import result
from ..results.datatree import method_labels, subtree, values_in
from ..text.method_text import method_label
from ..weighing import Weighing
from .styles import Style, method_styles
from .text import plain

type Data = xr.DataTree | Weighing | Results
type Labels = str | Sequence[str] | None

_ROUNDING = 2.0**-53  # a smaller share is lost when added to 1
_MOST_CHOICES = 40  # that a message lists in full


@dataclass(eq=False)
class Result:
    """One method's numbers. `fit` is rebuilt on use, so drawing weights needs no families."""

    label: str
    style: Style
    names: list[str]
    weights: ndarray
    replicates: ndarray | None
    probability: ndarray | None
    rows: tuple[ndarray, ndarray] | None
    diagnostics: dict[str, Any]
    has_covariates: bool
    inclusion: dict[str, float]  # by term
    rebuild: Callable[[], Weighing] | None  # None without a predictive

    def __post_init__(self) -> None:
        if self.replicates is not None:  # where one share has rounded to 1, the others count as 0
            self.replicates = np.where(self.replicates < _ROUNDING, 0.0, self.replicates)

    @cached_property
    def fit(self) -> Weighing:
        assert self.rebuild is not None
        return self.rebuild()

    @property
    def m(self) -> int:
        return int(self.diagnostics.get("m", 1))

    @property
    def has_spread(self) -> bool:
        """Whether it holds a posterior or resamples."""
        return self.style.bayesian or self.replicates is not None

    @property
    def chance(self) -> ndarray:
        """Each replicate's probability."""
        assert self.replicates is not None
        if self.probability is not None:
            return self.probability
        return np.full(len(self.replicates), 1 / len(self.replicates))


class Results(tuple[Result, ...]):
    """Results already read, which the panels of one figure share."""


class Need(NamedTuple):
    """What a plot needs of a method."""

    met_by: Callable[[Result], bool]
    text: str


PREDICTIVE = Need(
    lambda each: each.rebuild is not None and (each.has_covariates or each.fit.problem.x.ndim == 1),
    "a predictive distribution of one-dimensional values",
)
COVARIATES = Need(
    lambda each: each.rebuild is not None and each.has_covariates, "hypotheses with covariates"
)


def _by_term(inclusion: xr.DataArray | None) -> dict[str, float]:
    if inclusion is None:
        return {}
    return dict(zip(inclusion["term"].values.tolist(), inclusion.values.tolist(), strict=True))


def _from_weighing(fit: Weighing) -> Result:
    label = method_label(fit.method)
    inference = fit.inference
    bayesian = [label] if inference.is_bayesian else []
    has_covariates = fit.problem.covariates is not None
    return Result(
        label=label,
        style=method_styles({label: repr(fit.method)}, bayesian)[label],
        names=fit.problem.names,
        weights=inference.weights,
        replicates=inference.replicates,
        probability=inference.resample_probability,
        rows=inference.rows,
        diagnostics=fit.diagnostics,
        has_covariates=has_covariates,
        inclusion=_by_term(fit.inclusion if has_covariates else None),
        rebuild=(lambda: fit) if inference.points else None,
    )


def _from_node(tree: xr.DataTree, label: str, style: Style, row: xr.Dataset) -> Result:
    """One method of a comparison, given its row of the comparison's table."""
    node = subtree(tree, label)
    replicates = values_in(node, "resamples", "weight")
    matrix = values_in(node, "rows", "log_density")
    counts = values_in(node, "rows", "count")
    if "models" in tree.children and "posterior" in node.children:
        replicates = values_in(node, "posterior", "weight")[0]
    elif "models" in tree.children:
        matrix = values_in(tree, "models", "elpd_i").T
        counts = np.ones(len(matrix))
    return Result(
        label=label,
        style=style,
        names=row["hypothesis"].values.tolist(),
        weights=row["weight"].values,
        replicates=replicates,
        probability=values_in(node, "resamples", "probability"),
        rows=None if matrix is None else (matrix, counts),
        diagnostics=json.loads(node.attrs.get("diagnostics", "{}")),
        has_covariates="inclusion" in row,
        inclusion=_by_term(row.get("inclusion")),
        rebuild=partial(result, tree, label) if "points" in node.children else None,
    )


def _from_tree(tree: xr.DataTree) -> list[Result]:
    table = tree.children["comparison"].dataset
    labels = method_labels(tree)
    texts = {}
    for label in labels:
        method = json.loads(subtree(tree, label).attrs.get("method", "{}"))
        texts[label] = method.get("text", "")
    is_bayesian = table["kind"].values == WeightKind.POSTERIOR
    styles = method_styles(texts, table["procedure"].values[is_bayesian].tolist())
    return [
        _from_node(tree, label, styles[label], table.isel(procedure=i))
        for i, label in enumerate(labels)
    ]


def choose_labels(given: Labels, known: Sequence[str], what: str = "methods") -> list[str]:
    """The labels given, or all that are known."""
    if given is None:
        labels = list(known)
    elif isinstance(given, str):
        labels = [given]
    else:
        labels = list(dict.fromkeys(given))
    if not labels or any(label not in known for label in labels):
        choices = ", ".join(map(repr, known)) if len(known) <= _MOST_CHOICES else listed(known)
        raise ValueError(f"Choose among the {what} {choices}, not {given!r}.")
    return labels


def read(data: Data, methods: Labels = None, need: Need | None = None) -> Results:
    """The methods named, which must all meet the need; or by default those that do."""
    kind = data.attrs.get("kind") if isinstance(data, xr.DataTree) else None
    if isinstance(data, Results):
        every = list(data)
    elif isinstance(data, Weighing):
        every = [_from_weighing(data)]
    elif kind == "weighing":
        every = [_from_weighing(result(data))]
    elif kind in ("comparison", "model comparison"):
        every = _from_tree(data)
    else:
        raise TypeError(
            "Expected what weigh, compare or compare_models returns, "
            f"not this {type(data).__name__}."
        )
    by_label = {each.label: each for each in every}
    chosen = [by_label[label] for label in choose_labels(methods, list(by_label))]
    if need is None:
        return Results(chosen)
    lacking = [each.label for each in chosen if not need.met_by(each)]
    if lacking and (methods is not None or len(lacking) == len(chosen)):
        raise NotApplicable(
            f"This plot needs {need.text}, so it does not apply to {', '.join(map(repr, lacking))}."
        )
    return Results(each for each in chosen if each.label not in lacking)


def value_label(results: Results) -> str:
    return plain(results[0].fit.problem.sample.name or "Value")


def featured(results: Sequence[Result]) -> list[Result]:
    """The first method that resamples and the first posterior: a panel has room for two bands."""
    resampling = [each for each in results if each.replicates is not None]
    bayesian = [each for each in results if each.style.bayesian]
    return resampling[:1] + bayesian[:1]


def beside_posterior(results: Sequence[Result]) -> list[Result]:
    """The featured ones. If none resamples, the first that is not Bayesian takes that place."""
    chosen = featured(results)
    if any(not each.style.bayesian for each in chosen):
        return chosen
    return [each for each in results if not each.style.bayesian][:1] + chosen
