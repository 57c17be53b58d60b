"""The names that users give to hypotheses, methods, models and scenarios."""

import re
from collections.abc import Iterable

_UNSAVABLE = re.compile("[\0\ud800-\udfff]")  # Python keeps undecodable bytes as lone surrogates
_ADDRESS = re.compile(r" at 0x\w+")
_MOST_LISTED = 12


def listed(names: Iterable[object]) -> str:
    """Names in quotes, for a message of one line."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - _MOST_LISTED:,} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + more or "none"


def check_savable(text: str) -> None:
    if found := _UNSAVABLE.search(text):
        what = "a NUL character" if found[0] == "\0" else "bytes that are not valid text"
        raise ValueError(f"The name {text!r} holds {what}, which no saved file could keep.")


def check_labels(labels: Iterable[object], what: str) -> None:
    """Refuse before the work what `save` would refuse after it."""
    for label in labels:
        if not isinstance(label, str) or not label:
            raise TypeError(f"A {what}'s name must be text and not empty, but one is {label!r}.")
        check_savable(label)


def variable_name(coefficient: str) -> str:
    """As xarray and PyMC can hold it: they read / and :: as the parts of a path."""
    return coefficient.replace("/", "∕").replace("::", "∶∶")


def without_addresses(text: str) -> str:
    """A `repr` that is the same in every process."""
    return _ADDRESS.sub("", text)


# `sel` and `isel` take these as their own options, and would silently select nothing.
XARRAY_KEYWORDS = frozenset({"indexers", "method", "tolerance", "drop", "missing_dims"})
