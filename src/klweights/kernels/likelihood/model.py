"""A model and its rows, as the kernels see them.

Each parameter's link is a sum of coefficients times columns of a design, whose column 0 holds
ones. Without covariates that is the only column.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import add, formula, routine
from ..lanes import TILE
from ..links import Link
from ..memory import offset, pointer
from .densities import count_terms, triangle

NONE = -1  # in place of an index
LOCATION, SCALE, RATE, SHAPE = range(4)
_ROLES = {"location": LOCATION, "scale": SCALE, "rate": RATE, "shape": SHAPE}


class Layout(NamedTuple):
    """Where each coefficient acts. The free ones come first, and only they have terms."""

    n_parameters: int
    n_coefficients: int
    n_free: int
    link: Any  # of each parameter
    # For each coefficient:
    position: Any  # among the model's own
    parameter: Any
    role: Any  # its parameter's
    column: Any
    # Each term in the coefficients is one in the parameters, times two columns.
    source: Any
    first_column: Any
    second_column: Any


def lay_out(
    *,
    roles: Sequence[str],
    links: Sequence[Link],
    slope_parameters: Sequence[int],
    is_free: Sequence[bool],
) -> Layout:
    """For an intercept per parameter, followed by slopes that each have a column."""
    p = len(roles)
    q = sum(is_free)
    position = np.argsort(np.logical_not(is_free), kind="stable")
    parameter = np.array([*range(p), *slope_parameters])[position]
    column = np.maximum(position - p + 1, 0)
    a, b = np.tril_indices(q)
    smaller, larger = np.sort([parameter[a], parameter[b]], axis=0)
    return Layout(
        n_parameters=p,
        n_coefficients=len(position),
        n_free=q,
        link=np.array(links, np.intp),
        position=position,
        parameter=parameter,
        role=np.array([_ROLES[role] for role in roles])[parameter],
        column=column,
        source=np.r_[0, 1 + parameter[:q], 1 + p + triangle(larger) + smaller],  # type: ignore[arg-type]
        first_column=np.r_[0, column[:q], column[a]],
        second_column=np.r_[np.zeros(1 + q, np.intp), column[b]],
    )


class TieRule(NamedTuple):
    """No maximum exists if a value from `low` to `high` has this share of the sample."""

    share: float
    low: float
    high: float
    at_minimum: bool  # only the smallest value counts


class Limits(NamedTuple):
    """What a parameter with slopes keeps to in every row, on the scale of its link."""

    parameter: int  # NONE if no parameter has limits
    low: float
    high: float


class KernelModel(NamedTuple):
    sum_terms: int  # the addresses of the family's callbacks
    each_terms: int
    layout: Layout
    lower: Any  # of each coefficient, on the link scale
    upper: Any
    nodes: Any
    n_nodes: int
    scanned: int  # the coefficient that the nodes are values of
    ties: TieRule
    limits: Limits
    is_discrete: bool


@formula
def with_pointers(model: KernelModel) -> KernelModel:
    """Python gives arrays, and pointers are cheaper to index and to pass on."""
    layout = model.layout
    layout = Layout(
        n_parameters=layout.n_parameters,
        n_coefficients=layout.n_coefficients,
        n_free=layout.n_free,
        link=pointer(layout.link),
        position=pointer(layout.position),
        parameter=pointer(layout.parameter),
        role=pointer(layout.role),
        column=pointer(layout.column),
        source=pointer(layout.source),
        first_column=pointer(layout.first_column),
        second_column=pointer(layout.second_column),
    )
    return KernelModel(
        sum_terms=model.sum_terms,
        each_terms=model.each_terms,
        layout=layout,
        lower=pointer(model.lower),
        upper=pointer(model.upper),
        nodes=pointer(model.nodes),
        n_nodes=model.n_nodes,
        scanned=model.scanned,
        ties=model.ties,
        limits=model.limits,
        is_discrete=model.is_discrete,
    )


@formula
def count_columns(layout: Layout) -> int:
    return 1 + layout.n_coefficients - layout.n_parameters


class Data(NamedTuple):
    """Pointers to one resample's rows, by rising value. Rows of count 0 fill the last tile."""

    x: Any
    counts: Any
    design: Any  # a vector for each (tile, column)
    size: int
    work: Any  # see `work_block`
    stiffness: Any  # one float: that of the penalty beyond `Limits`, or 0 to clip to them instead


@formula
def rows_in_tile(data: Data, tile: int) -> int:
    return min(TILE, data.size - tile * TILE)


@routine
def sample_size(data: Data) -> float:
    n = 0.0
    for j in range(data.size):
        n = add(n, data.counts[j])
    return n


class Quadratic(NamedTuple):
    """Pointers to a point and the terms there, which follow it in memory: floats, or vectors."""

    point: Any
    value: Any
    gradient: Any
    hessian: Any


@formula
def quadratic_size(n_free: int) -> int:
    return n_free + count_terms(n_free)


@formula
def quadratic_at(start: Any, n_free: int) -> Quadratic:
    value = offset(start, n_free)
    return Quadratic(start, value, offset(value, 1), offset(value, 1 + n_free))


@formula
def count_tiles(size: int) -> int:
    return (size + TILE - 1) // TILE


# The blocks of a resample's work: two for sums over its tiles, and three for a tile's refits.
EACH_BLOCK, TOTALS_BLOCK, OWN_BLOCK, REST_BLOCK, SPARE_BLOCK, N_BLOCKS = range(6)


@formula
def work_block(data: Data, number: int, n_free: int) -> Any:
    """Room for a `Quadratic` of vectors, which would overflow a thread's stack."""
    return offset(data.work, number * quadratic_size(n_free))
