"""The named hypotheses that are weighed together."""

from collections.abc import Mapping, Sequence

from ..data.labels import check_labels
from ..limits import MAX_HYPOTHESES
from .hypothesis import Hypothesis

type Hypotheses = Mapping[str, Hypothesis] | Sequence[Hypothesis]


def check_hypotheses(hypotheses: Hypotheses) -> dict[str, Hypothesis]:
    """Hypotheses that can be weighed together. Those in a list are named by their own text."""
    if isinstance(hypotheses, Mapping):
        named = dict(hypotheses)
    elif isinstance(hypotheses, list | tuple):
        named = {repr(hypothesis): hypothesis for hypothesis in hypotheses}
        if len(named) < len(hypotheses):
            raise ValueError("A hypothesis is listed twice.")
    else:
        raise TypeError(
            f"hypotheses must be a dict of names to hypotheses, not {type(hypotheses).__name__}."
        )
    if not 0 < len(named) <= MAX_HYPOTHESES:
        raise ValueError(
            f"There must be from 1 to the limit of {MAX_HYPOTHESES:,} hypotheses, "
            f"not {len(named):,}."
        )
    check_labels(named, "hypothesis")
    for name, hypothesis in named.items():
        if not isinstance(hypothesis, Hypothesis):
            raise TypeError(
                f"{name!r} must be a hypothesis, such as Normal(mu=0), not {hypothesis!r}."
            )
    kinds = {hypothesis.family.discrete: name for name, hypothesis in named.items()}
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds[True]!r} is discrete and {kinds[False]!r} is continuous, "
            "so they cannot be mixed."
        )
    if len({hypothesis.family.event_shape for hypothesis in named.values()}) > 1:
        raise ValueError(
            "The hypotheses describe values of different dimensions, so they cannot be mixed."
        )
    return named
