"""Values that pile up at the minimum, which no continuous family describes."""

import numpy as np
from numpy import ndarray

_N_NEIGHBOURS = 5
_LEAST_PILE = 4
_LEAST_SHARE = 0.03
_EXCESS = 3  # times the most ties among the next values: rounding leaves fewer


def refuse_pile_at_minimum(x: ndarray) -> None:
    values, counts = np.unique(x, return_counts=True)
    if len(counts) <= _N_NEIGHBOURS:
        return
    least = max(
        _LEAST_PILE, _LEAST_SHARE * len(x), _EXCESS * counts[1 : 1 + _N_NEIGHBOURS].max() + 1
    )
    if counts[0] >= least:
        share = 1 - counts[0] / len(x)
        raise ValueError(
            f"{counts[0]} of the {len(x):,} values are {values[0]:g}, the least, as for dry years "
            "or a detection limit. A continuous family would bend its far tail to fit that pile. "
            f"Weigh the values above it alone, and for a return period T ask for {share:.3g} T."
        )
