"""One method's full result, from its tree."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import numpy as np
import xarray as xr

from ..core.covariates import Covariates
from ..core.inference import Inference
from ..core.predictive import Points
from ..core.problem import Problem
from ..core.sample import Sample
from ..core.weight_kinds import WeightKind
from ..data.labels import without_addresses
from ..data.table import Table
from ..hypotheses.design import Design
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.named import Hypotheses, check_hypotheses
from ..results.datatree import stated_hypotheses, subtree, values_in
from ..text.method_text import rebuild_method
from ..text.parsing import parse_hypothesis
from ..weighing import Weighing
from .saved_family import SavedFamily


@dataclass(frozen=True, eq=False, repr=False)
class RestoredWeighing(Weighing):
    """A result taken from a tree. Nothing in it is computed again."""

    tree: xr.DataTree

    @property
    def versions(self) -> dict[str, str]:
        """Of the libraries that computed it."""
        return json.loads(self.tree.attrs["versions"])

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        return dict(self.inference.diagnostics)

    @cached_property
    def component_notes(self) -> dict[str, str]:
        return json.loads(self.tree.attrs.get("component_notes", "{}"))

    def to_datatree(self) -> xr.DataTree:
        tree = self.tree.copy(deep=True)
        tree.name = None
        return tree


def _label(node: str) -> str:
    return unquote(node.removeprefix("_"))


def _coefficients_of(array: xr.DataArray, designs: list[Design]) -> list[list[int]]:
    """For each hypothesis, the places of its coefficients along the array's last axis."""
    places = {name: i for i, name in enumerate(array["parameter"].values.tolist())}
    return [[places[name] for name in design.names] for design in designs]


def _rebuild_sample(node: xr.DataTree, named: dict[str, Hypothesis]) -> Sample:
    observed = node.children["observed_data"].dataset
    x = observed["x"].values.astype(float)
    x.flags.writeable = False
    sample = Sample(
        x, name=observed.attrs.get("column", ""), n_omitted=int(node.attrs["n_omitted"])
    )
    if "covariates" not in node.children or not any(h.formulas for h in named.values()):
        return sample
    saved = node.children["covariates"].dataset
    levels = {name: tuple(own) for name, own in json.loads(saved.attrs["levels"]).items()}
    table = Table(tuple(saved["column"].values.tolist()), saved["value"].values, levels)
    rows = saved["row_index"].values
    return sample._replace(covariates=Covariates(table, np.bincount(rows), named), rows=rows)


def _match_hypotheses(node: xr.DataTree, given: Hypotheses) -> dict[str, Hypothesis]:
    """The hypotheses given, under the saved names and in the saved order."""
    saved = stated_hypotheses(node)
    # Those given in a list are named by their text, which may hold an address.
    by_name = {without_addresses(name): h for name, h in check_hypotheses(given).items()}
    texts = {name: without_addresses(repr(hypothesis)) for name, hypothesis in by_name.items()}
    saved_texts = {without_addresses(name): without_addresses(saved[name]) for name in saved}
    if texts != saved_texts:
        raise ValueError("These are not the hypotheses that were weighed.")
    return {name: by_name[without_addresses(name)] for name in saved}


def _rebuild_hypotheses(node: xr.DataTree) -> dict[str, Hypothesis]:
    saved = json.loads(node.attrs["hypotheses"])
    rebuilt = {}
    reasons = {}
    for name, entry in saved.items():
        try:
            rebuilt[name] = parse_hypothesis(entry["text"], module=entry["module"])
        except ValueError as error:
            reasons[name] = str(error)
    x = node.children["observed_data"].dataset["x"]
    discrete = next(iter(rebuilt.values())).family.discrete if rebuilt else x.dtype.kind == "i"
    for name, reason in reasons.items():
        estimates = node["weights"]["estimate"].sel(hypothesis=name).dropna("parameter")
        family = SavedFamily(
            saved[name]["text"],
            estimates["parameter"].values.tolist(),
            reason=reason,
            discrete=discrete,
            event_shape=x.shape[1:],
        )
        rebuilt[name] = Hypothesis(family, {})
    return {name: rebuilt[name] for name in saved}


def _rebuild_inference(node: xr.DataTree, problem: Problem) -> Inference:
    def values(group: str, name: str) -> Any:
        found = values_in(node, group, name)
        return None if found is None else found.copy()

    points = []
    estimates = None
    if "points" in node.children:
        index = values("points", "hypothesis_index")
        log_weights = values("points", "log_weight")
        theta = node["points"].to_dataset()["theta"]
        places = enumerate(_coefficients_of(theta, problem.designs))
        points = [
            Points(h.family, theta.values[index == i].take(own, axis=1), log_weights[index == i])
            for h, (i, own) in zip(problem.listed, places, strict=True)
        ]
    if values_in(node, "resamples", "estimate") is not None:
        every = node["resamples"].to_dataset()["estimate"]
        places = enumerate(_coefficients_of(every, problem.designs))
        estimates = [every.values[:, i].take(own, axis=1) for i, own in places]
    fits = node.children["pymc"].children if "pymc" in node.children else {}
    rows = None
    if "rows" in node.children:
        rows = (values("rows", "log_density"), values("rows", "count"))
    return Inference(
        weights=values("weights", "weight"),
        points=points,
        mcse=values("weights", "mcse"),
        replicates=values("resamples", "weight"),
        resample_estimates=estimates,
        resample_probability=values("resamples", "probability"),
        log_evidence=values("weights", "log_evidence"),
        rows=rows,
        diagnostics=json.loads(node.attrs["diagnostics"]),
        subtrees={_label(name): fit.copy() for name, fit in fits.items()},
        kind=WeightKind.with_meaning(node.attrs["meaning"]),
        components=node.attrs.get("components", "own"),
    )


def result(
    tree: xr.DataTree, label: str | None = None, *, hypotheses: Hypotheses | None = None
) -> Weighing:
    """One method's full result from a tree, also a loaded one, as `weigh` returned it.

    Parameters
    ----------
    tree
        From `compare`, `Weighing.to_datatree` or `load`.
    label
        The method's label in a comparison.
    hypotheses
        For those that `parse_hypothesis` cannot rebuild from their text. Without them the result
        has all its numbers, but its predictive cannot be evaluated.
    """
    node = subtree(tree, label)
    if node.attrs.get("kind") != "weighing":
        raise ValueError(
            "A comparison of fitted models holds weights only: use summary() or subtree()."
        )
    named = _rebuild_hypotheses(node) if hypotheses is None else _match_hypotheses(node, hypotheses)
    problem = Problem(_rebuild_sample(node, named), named, n_jobs=-1, progress=True)
    fits = node["weights"].to_dataset()
    places = _coefficients_of(fits["estimate"], problem.designs)
    estimates = list(map(np.take, fits["estimate"].values, places))
    problem.restore_fits(estimates, fits["log_likelihood"].values)
    return RestoredWeighing(
        problem=problem,
        method=rebuild_method(json.loads(node.attrs["method"])),
        seed=int(node.attrs["seed"]),
        inference=_rebuild_inference(node, problem),
        tree=node.copy(),
    )
