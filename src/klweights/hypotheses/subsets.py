"""A hypothesis for each subset of some terms."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..formulas.linear import linear
from ..formulas.terms import Factor, parse_terms, term_label
from .hypothesis import Hypothesis

MAX_TERMS = 10


class _Candidate(NamedTuple):
    parameter: str
    text: str
    label: str
    factors: frozenset[Factor]


def _candidate(parameter: str, text: str) -> _Candidate:
    if not isinstance(text, str):
        raise TypeError(f"Each term of {parameter} must be text, not {text!r}.")
    text = str(text)
    is_formula = "`" in text or re.search(r" [+*] |^\w+\(", text)
    if not is_formula and not re.fullmatch(r"[\w.:]+", text):
        text = f"`{text}`"  # a column's name with spaces or signs
    terms = parse_terms(text)
    if len(terms) != 2 or terms[0]:
        raise ValueError(f"Each entry of {parameter} must be one term, but one is {text!r}.")
    return _Candidate(parameter, text, term_label(terms[1]), frozenset(terms[1]))


def _listed(terms: Any) -> list[str]:
    return sorted(terms) if isinstance(terms, set | frozenset) else list(terms)


def _has_its_margins(chosen: Sequence[_Candidate], every: Sequence[_Candidate]) -> bool:
    """Without them, an interaction would depend on the covariates' origins."""
    return all(
        margin in chosen
        for term in chosen
        for margin in every
        if margin.parameter == term.parameter and margin.factors < term.factors
    )


def subsets(
    family: Callable[..., Hypothesis], /, *, always: Sequence[str] = (), **stated: Any
) -> dict[str, Hypothesis]:
    """A hypothesis for each subset of up to ten terms, named by its terms or "none".

    A parameter that is given a list of terms is linear in each subset of them. Any other is stated
    as in the family's own call. An interaction comes only with those of its parts that are listed.
    A result's `inclusion` is each term's summed weight.

    Parameters
    ----------
    always
        Terms that every hypothesis has, as it has any offset. One that is in no list goes to the
        first parameter that has one.

    Examples
    --------
    >>> import klweights as klw
    >>> list(subsets(klw.Normal, mu=["wt", "hp"]))
    ['none', 'wt', 'hp', 'wt + hp']
    """
    if not callable(family):
        raise TypeError(f"subsets takes a family without brackets, such as Normal, not {family!r}.")
    lists = {
        name: _listed(terms)
        for name, terms in stated.items()
        if np.iterable(terms) and not isinstance(terms, str)
    }
    every = [_candidate(name, text) for name, terms in lists.items() for text in terms]
    if len({(term.parameter, term.factors) for term in every}) < len(every):
        raise ValueError("A term is listed twice.")
    kept = set()
    for text in [always] if isinstance(always, str) else always:
        term = _candidate(next(iter(lists), ""), text)
        kept.add(term.factors)
        if not any(term.factors == other.factors for other in every):
            every.insert(len(kept) - 1, term)
    kept |= {term.factors for term in every if any(f.role == "offset" for f in term.factors)}
    optional = [term for term in every if term.factors not in kept]
    if not 0 < len(optional) <= MAX_TERMS:
        raise ValueError(
            f"subsets takes a list of from 1 to the limit of {MAX_TERMS} terms, "
            f'as in mu=["wt", "hp"], not {len(optional)}.'
        )

    empty = "(none)" if any(term.label == "none" for term in optional) else "none"
    hypotheses = {}
    for size in range(len(optional) + 1):
        for subset in itertools.combinations(optional, size):
            chosen = [term for term in every if term in subset or term not in optional]
            if not _has_its_margins(chosen, every):
                continue
            texts = {name: [t.text for t in chosen if t.parameter == name] for name in lists}
            formulas = {name: linear(" + ".join(own) or "1") for name, own in texts.items()}
            labels = (f"{t.parameter}[{t.label}]" if len(lists) > 1 else t.label for t in subset)
            hypotheses[" + ".join(labels) or empty] = family(**(stated | formulas))
    return hypotheses
