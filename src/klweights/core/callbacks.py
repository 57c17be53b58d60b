"""Call a user's function with the data."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from .problem import Problem


def call_with_sample(
    function: Callable[..., Any], problem: Problem, *more: Any, **options: Any
) -> Any:
    """`function(x, *more)`, with those of the options, and of `data`, that it names."""
    taken = signature(function).parameters
    options = {name: value for name, value in options.items() if name in taken}
    if "data" in list(taken)[1 + len(more) :]:
        columns = problem.sample.columns()
        if trials := problem.listed[0].trials:
            columns[trials] = np.ones(problem.n)
        if columns or taken["data"].default is taken["data"].empty:
            options["data"] = columns
    return function(problem.x.copy(), *more, **options)
