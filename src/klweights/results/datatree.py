"""One method's result as a DataTree. docs/results.md gives the layout."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy import ndarray

from ..core.coefficients import coefficient_names
from ..core.predictive import Points
from ..core.problem import Problem
from ..core.result import MethodResult
from ..data.arrays import are_whole
from ..hypotheses.hypothesis import Hypothesis
from ..text.method_text import method_settings, to_json
from .arviz_groups import arviz_groups, data_dims
from .versions import library_versions

_UNSAFE = re.compile(r"^[^\w]|[/%\x00-\x1f\x7f]|\s\Z")


def _percent_encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def node_name(label: str) -> str:
    """A label as a node's name: what a path or netCDF cannot hold is percent-encoded."""
    name = _UNSAFE.sub(_percent_encoded, label)
    return f"_{name}" if name.startswith(("%", "_")) else name


def data_nodes(problem: Problem) -> dict[str, xr.Dataset]:
    """`observed_data` and, if there are any, `covariates`."""
    sample = problem.sample
    observed = xr.Dataset({"x": (data_dims(problem.x), problem.x.copy())})
    nodes = {"observed_data": observed.assign_attrs({"column": sample.name} if sample.name else {})}
    if sample.covariates is not None:
        table = sample.covariates.table
        variables = {
            "value": (("row", "column"), table.values.copy()),
            "row_index": ("observation", np.copy(sample.rows)),
        }
        nodes["covariates"] = xr.Dataset(
            variables, {"column": list(table.names)}, {"levels": to_json(table.levels)}
        )
    return nodes


def _hypothesis_settings(hypothesis: Hypothesis) -> dict[str, str]:
    return {"text": repr(hypothesis), "module": type(hypothesis.family).__module__}


def run_attrs(kind: str, problem: Problem, seed: int) -> dict[str, Any]:
    """What the root of every tree of weighed hypotheses says about its run."""
    hypotheses = {name: _hypothesis_settings(h) for name, h in problem.hypotheses.items()}
    return {
        "kind": kind,
        "hypotheses": to_json(hypotheses),
        "n": problem.n,
        "n_omitted": problem.n_omitted,
        "seed": str(seed),
        "versions": to_json(library_versions()),
    }


def _side_by_side(problem: Problem, thetas: Sequence[ndarray]) -> tuple[ndarray, dict[str, Any]]:
    """The hypotheses' (row, coefficient) arrays in turn, with NaN for others' coefficients."""
    places = {name: i for i, name in enumerate(coefficient_names(problem.designs))}
    wide = np.full((sum(map(len, thetas)), len(places)), np.nan)
    start = 0
    for design, theta in zip(problem.designs, thetas, strict=True):
        wide[start : start + len(theta), [places[name] for name in design.names]] = theta
        start += len(theta)
    return wide, {"parameter": list(places)}


def fits_dataset(problem: Problem) -> xr.Dataset:
    """Each hypothesis's maximum of the likelihood, and where it lies."""
    estimates, coords = _side_by_side(
        problem, [theta[None] for theta in problem.reported_estimates]
    )
    variables = {
        "log_likelihood": ("hypothesis", problem.log_likelihood),
        "estimate": (("hypothesis", "parameter"), estimates),
    }
    return xr.Dataset(variables, {"hypothesis": problem.names, **coords})


def _points_dataset(problem: Problem, points: Sequence[Points]) -> xr.Dataset:
    _, thetas, log_weights = zip(*points, strict=True)
    sizes = [len(theta) for theta in thetas]
    wide, coords = _side_by_side(problem, thetas)
    variables = {
        "theta": (("point", "parameter"), wide),
        "log_weight": ("point", np.concatenate(log_weights)),
        "hypothesis_index": ("point", np.repeat(np.arange(len(points), dtype=np.int16), sizes)),
    }
    return xr.Dataset(variables, coords)


def _resamples_dataset(weighing: MethodResult) -> xr.Dataset:
    problem = weighing.problem
    resamples = xr.Dataset({"weight": weighing.replicates})
    if (estimates := weighing.inference.resample_estimates) is not None:
        wide, coords = _side_by_side(problem, estimates)
        by_resample = wide.reshape(problem.k, -1, wide.shape[1]).swapaxes(0, 1)
        resamples["estimate"] = xr.DataArray(
            by_resample, coords, ("resample", "hypothesis", "parameter")
        )
    return resamples


def to_datatree(weighing: MethodResult) -> xr.DataTree:
    """All of a result, as a tree that ArviZ reads and netCDF can hold. `result` is the inverse."""
    problem = weighing.problem
    inference = weighing.inference
    weights = fits_dataset(problem).assign(
        weight=weighing.weights.copy(), mcse=weighing.mcse.copy()
    )
    if weighing.log_evidence is not None:
        weights["log_evidence"] = weighing.log_evidence.copy()
    if problem.covariates is not None:
        weights["inclusion"] = weighing.inclusion.copy()
    attrs = run_attrs("weighing", problem, weighing.seed) | {
        "method": to_json(method_settings(weighing.method)),
        "meaning": weighing.inference.kind.meaning,
        "diagnostics": to_json(weighing.diagnostics),
        "components": inference.components,
        "component_notes": to_json(weighing.component_notes),
    }
    nodes: dict[str, Any] = {
        "/": xr.Dataset(attrs=attrs),
        "weights": weights,
        **data_nodes(problem),
    }
    nodes |= arviz_groups(weighing)
    if problem.discrete:  # ArviZ tells counts from measurements by their type
        for group in {"observed_data", "posterior_predictive"} & nodes.keys():
            if are_whole(nodes[group]["x"].values):
                nodes[group] = nodes[group].astype(np.int64, keep_attrs=True)
    if inference.points:
        nodes["points"] = _points_dataset(problem, inference.points)
    if inference.replicates is not None:
        nodes["resamples"] = _resamples_dataset(weighing)
    if inference.rows is not None:
        matrix, counts = inference.rows
        variables = {
            "log_density": (("row", "hypothesis"), matrix.copy()),
            "count": ("row", counts.copy()),
        }
        nodes["rows"] = xr.Dataset(variables, {"hypothesis": problem.names})
    nodes |= {f"pymc/{node_name(name)}": fit for name, fit in inference.subtrees.items()}
    return xr.DataTree.from_dict(nodes)


def method_labels(tree: xr.DataTree) -> list[str]:
    """The labels of a comparison's methods."""
    return tree.children["comparison"].dataset["procedure"].values.tolist()


def stated_hypotheses(tree: xr.DataTree) -> dict[str, str]:
    """Each hypothesis's text, by name."""
    return {name: entry["text"] for name, entry in json.loads(tree.attrs["hypotheses"]).items()}


def values_in(node: xr.DataTree, group: str, name: str) -> Any:
    """A variable of a child of the node, or None if either is absent."""
    found = node.children[group].variables.get(name) if group in node.children else None
    return None if found is None else found.values


def subtree(tree: xr.DataTree, label: str | None = None) -> xr.DataTree:
    """One method's part of a comparison, by its label, which a lone method does not need."""
    kind = tree.attrs.get("kind") if isinstance(tree, xr.DataTree) else None
    if kind == "weighing" and label is None:
        return tree
    if kind not in ("comparison", "model comparison"):
        raise TypeError("Expected a tree from compare(), or one from to_datatree() with no label.")
    labels = method_labels(tree)
    if label is None and len(labels) == 1:
        label = labels[0]
    left_out = json.loads(tree.attrs["left_out"])
    if label in left_out:
        raise ValueError(f"{label!r} was left out of this comparison: {left_out[label]}")
    if label not in labels:
        raise ValueError(
            f"Choose one of the methods {', '.join(map(repr, labels))}, not {label!r}."
        )
    return tree.children["methods"].children[node_name(str(label))]
