"""Values that pile up at the minimum, which no continuous family describes."""

import numpy as np
from numpy import ndarray

_N_NEIGHBOURS = 5
_LEAST_PILE = 4
_LEAST_SHARE = 0.03
_EXCESS = 3  # times the most ties among the next values: rounding leaves fewer
# On a coarse grid, a falling density piles up in the first step. Zeros get no such benefit.
_COARSE_STEPS = 25  # the most that the neighbours then span
_COARSE_EXCESS = 8


def refuse_pile_at_minimum(x: ndarray) -> None:
    values, counts = np.unique(x, return_counts=True)
    if len(counts) <= _N_NEIGHBOURS:
        return
    is_coarse = values[_N_NEIGHBOURS] - values[0] <= _COARSE_STEPS * np.diff(values).min()
    excess = _COARSE_EXCESS if is_coarse and values[0] != 0 else _EXCESS
    most_ties = counts[1 : 1 + _N_NEIGHBOURS].max()
    if counts[0] >= max(_LEAST_PILE, _LEAST_SHARE * len(x), excess * most_ties + 1):
        share = 1 - counts[0] / len(x)
        raise ValueError(
            f"{counts[0]} of the {len(x):,} values are {values[0]:g}, the least, as for dry years "
            "or a detection limit. A continuous family would bend its far tail to fit that pile. "
            f"Weigh the values above it alone, and for a return period T ask for {share:.3g} T."
        )
