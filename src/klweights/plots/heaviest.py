"""The hypotheses to show, where there is no room for all."""

import numpy as np

from .results import Labels, Results, choose_labels

_N_HEAVIEST = 10


def choose_hypotheses(results: Results, given: Labels, room: int = _N_HEAVIEST) -> list[str]:
    """Those given, or all that there is room for, or else the ten that any method weighs most."""
    names = results[0].names
    if given is not None or len(names) <= room:
        return choose_labels(given, names, "hypotheses")
    largest_weights = np.max([each.weights for each in results], axis=0)
    heaviest = np.argsort(-largest_weights, kind="stable")[:_N_HEAVIEST]
    return [names[i] for i in sorted(heaviest)]


def heaviest_note(results: Results, shown: list[str], given: Labels = None) -> str:
    """Empty unless some hypotheses were left out unasked."""
    k = len(results[0].names)
    if given is not None or len(shown) == k:
        return ""
    return f"The {len(shown)} heaviest of {k:,} hypotheses"
