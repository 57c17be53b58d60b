"""The values at which covariates are held, from the user's `at`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.predictive import Predictive
from ..data.labels import listed
from ..data.table import column_names, find_name, label_text
from .results import Results
from .text import plain

_MOST_NAMED = 6


def read_at(at: Any, known: Sequence[str]) -> dict[str, Any]:
    """One value for each of some columns, from a dict or a table of one row."""
    if not hasattr(at, "keys") and not hasattr(at, "columns"):
        raise TypeError(f"at must be a dict of covariates' values, not {type(at).__name__}.")
    held = {}
    for given in column_names(at):
        if (name := find_name(known, given)) is None:
            raise ValueError(f"at names {given!r}, but the covariates are {listed(known)}.")
        values = np.ravel(at[given]).tolist()
        if len(values) != 1:
            raise ValueError(f"at takes one value of {name!r}, not {len(values):,}.")
        held[name] = values[0]
    return held


def predictives_at(results: Results, at: Any) -> tuple[list[Predictive], dict[str, Any]]:
    """Each method's predictive, and the values that it is given."""
    problem = results[0].fit.problem
    known = [] if problem.covariates is None else list(problem.covariates.table.names)
    if known and at is None:
        example = ", ".join(f"{name!r}: ..." for name in known)
        raise ValueError(
            f"The hypotheses have covariates: pass at={{{example}}}, or use plot_response."
        )
    if trials := problem.listed[0].trials:
        known.append(trials)
    held = {} if at is None else read_at(at, known)
    return [each.fit.predictive.at(held) for each in results], held


def _value_text(value: Any) -> str:
    if not isinstance(value, float):
        return label_text(value)
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.7g}"


def with_held(label: str, held: Mapping[str, Any]) -> str:
    """An axis's label, and under it the values of the covariates."""
    if not held:
        return label
    named = [f"{name}={_value_text(value)}" for name, value in held.items()]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED - 1 :] = [f"and {len(named) - _MOST_NAMED + 1} more"]
    return f"{label}\n{plain('at ' + ', '.join(named), 44)}"
