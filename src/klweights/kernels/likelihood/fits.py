"""Fits and leave-one-out refits over a block of resamples, by Newton's method."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..jit import algebra, kernel, routine
from ..lanes import TILE, as_floats, first_vector
from ..memory import offset, padded, pointer, scratch
from .leave_one_out import leave_one_out, leave_one_out_size
from .model import (
    N_BLOCKS,
    Data,
    KernelModel,
    count_columns,
    count_tiles,
    quadratic_size,
    with_pointers,
)
from .scan import fit_at, global_maximum, scan_at, scan_size


class Block(NamedTuple):
    """Resamples, with the design's columns after the first in place of the covariates."""

    values: ndarray
    columns: ndarray  # (column, row)
    index: ndarray  # type: ignore[assignment]
    counts: ndarray
    sizes: ndarray


def allocate(model: KernelModel, width: int, *, with_hold_out: bool) -> ndarray:
    """Memory for a scan, for one resample's rows and blocks of work, and for the refits."""
    for_rows = count_tiles(width) * TILE * (2 + count_columns(model.layout))
    for_blocks = N_BLOCKS * quadratic_size(model.layout.n_free) * TILE
    for_refits = leave_one_out_size(model) if with_hold_out else 0
    return np.empty(scan_size(model) + TILE + for_rows + for_blocks + for_refits)


@routine
def _gather(block: Block, resample: int, data: Data) -> None:
    index = pointer(block.index[resample])
    counts = pointer(block.counts[resample])
    values = pointer(block.values)
    for j in range(data.size):
        data.x[j] = values[index[j]]
        data.counts[j] = counts[j]
    n_cells = count_tiles(data.size) * TILE
    for j in range(data.size, n_cells):
        data.x[j] = data.x[0]
        data.counts[j] = 0.0
    n_columns = 1 + block.columns.shape[0]
    for column in range(1, n_columns):
        covariate = pointer(block.columns[column - 1])
        for j in range(n_cells):
            cells = as_floats(offset(data.design, j // TILE * n_columns + column))
            cells[j % TILE] = covariate[index[j if j < data.size else 0]]


@algebra
def _fit_block(
    model: KernelModel,
    starts: ndarray,
    block: Block,
    scores: ndarray,
    every_copy: bool,
    tolerance: float,
    work: ndarray,
    fits: ndarray,
) -> None:
    layout = model.layout
    scan = scan_at(model, pointer(work))
    maximum = fit_at(scan, model.n_nodes)
    n_tiles = count_tiles(block.index.shape[1])
    n_columns = count_columns(layout)
    x = first_vector(offset(pointer(work), scan_size(model)))
    counts = offset(x, n_tiles)
    design = offset(counts, n_tiles)
    blocks = offset(design, n_tiles * n_columns)
    for_refits = as_floats(offset(blocks, N_BLOCKS * quadratic_size(layout.n_free)))
    stiffness = scratch(for_refits, 1)
    stiffness[0] = 0.0
    for tile in range(n_tiles):
        design[tile * n_columns] = 1.0
    for b in range(block.index.shape[0]):
        data = Data(
            x=as_floats(x),
            counts=as_floats(counts),
            design=design,
            size=padded(block.sizes[b]),
            work=blocks,
            stiffness=stiffness,
        )
        _gather(block, b, data)
        found = global_maximum(model, data, scan_at(model, pointer(starts)), scan)
        for k in range(layout.n_coefficients):
            estimate = maximum.point[k] if k < layout.n_free else model.lower[k]
            fits[b, layout.position[k]] = estimate if found else np.nan
        fits[b, layout.n_coefficients] = maximum.value[0]
        error = 0.0
        if scores.size and found:
            error = leave_one_out(
                model, data, scan, for_refits, every_copy, tolerance, pointer(scores[b])
            )
        elif scores.size:
            for j in range(data.size):
                scores[b, j] = np.nan
        fits[b, layout.n_coefficients + 1] = error


@kernel
def fit_resamples(
    model: KernelModel,
    starts: ndarray,
    block: Block,
    scores: ndarray,
    every_copy: bool,
    tolerance: float,
    work: ndarray,
    fits: ndarray,
) -> None:
    """Fill each row of `fits` with the coefficients, the maximum and the error of the scores.

    `scores` may be empty. A fit that does not exist is NaN. The last resample's scan is left at
    the start of `work`, to serve as `starts`.
    """
    _fit_block(with_pointers(model), starts, block, scores, every_copy, tolerance, work, fits)
