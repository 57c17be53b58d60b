"""From the options' text to hypotheses, methods and data, all checked before any long work."""

import dataclasses
import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..core.covariates import covariate_names, stated_factors
from ..core.inference import Method
from ..core.sample import trials_column
from ..data.labels import check_labels
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.named import check_hypotheses
from ..hypotheses.subsets import subsets
from ..io.atomic_write import check_output
from ..io.reading import Column, read_column, read_columns, read_named
from ..text.exports import built_in, exported_from
from ..text.method_text import method_label, settable_fields
from ..text.parsing import parse_call, parse_hypothesis

_GEV = ("Gumbel=GEV(xi=0)", "Frechet=GEV(xi=above(0))", "Weibull=GEV(xi=below(0))")
_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_CALL_START = re.compile(r"\s*[^\W\d]\w*\s*(\(|$)")


def _split_name(text: str) -> tuple[str | None, str]:
    """Split at the last = outside brackets, so that a name may hold one too."""
    depth = 0
    for at in reversed(range(len(text))):
        depth += (text[at] == ")") - (text[at] == "(")
        if text[at] == "=" and depth == 0 and _CALL_START.match(text, at + 1):
            return text[:at].strip() or None, text[at + 1 :]
    return None, text


def _named[T](
    texts: Sequence[str], parse: Callable[[str], T], default: Callable[[T], str], what: str
) -> dict[str, T]:
    named = {}
    for name, text in map(_split_name, texts):
        value = parse(text)
        name = name or default(value)
        if name in named:
            raise ValueError(
                f"Another {what} is named {name!r} too: "
                f"give each its own name, as in NAME={text.strip()}."
            )
        named[name] = value
    check_labels(named, what)
    return named


def _subsets(text: str) -> dict[str, Hypothesis]:
    name, values, keywords = parse_call(text, "Normal(mu=['wt', 'hp'])")
    if values or (family := built_in("families", name)) is None:
        raise ValueError(
            "--subsets takes a family with a list of terms: \"Normal(mu=['wt', 'hp'])\"."
        )
    return subsets(family, **keywords)


def hypotheses(texts: list[str] | None, terms: str | None, *, gev: bool) -> dict[str, Hypothesis]:
    if terms is not None:
        if texts or gev:
            raise ValueError("--subsets states all of the hypotheses, so leave out -H and --gev.")
        return _subsets(terms)
    if not texts and not gev:
        raise ValueError(
            "State the hypotheses with --gev, or with -H, "
            'as in -H "null=Normal(mu=0)" -H "effect=Normal()".'
        )
    gev_texts = _GEV if gev else ()
    named = _named([*gev_texts, *(texts or ())], parse_hypothesis, repr, "hypothesis")
    return check_hypotheses(named)


def _settings_taken(method: Any, shared: dict[str, Any]) -> dict[str, Any]:
    """Those of the shared settings that this method, or its class, has."""
    names = [field.name for field in settable_fields(method)]
    return {name: shared[name] for name in names if name in shared}


def _parse_method(text: str, shared: dict[str, Any]) -> Method:
    name, values, settings = parse_call(text, "Bootstrap(m=n, n_resamples=2000)", bare_words=True)
    if (kind := built_in("methods", name)) is None:
        raise ValueError(
            f"Unknown method {name!r}: choose from {', '.join(exported_from('methods'))}."
        )
    fields = [field.name for field in settable_fields(kind)]
    if values or settings.keys() - set(fields):
        raise ValueError(
            f"Cannot read {text!r}: {kind.__name__} takes, by name, {', '.join(fields)}."
        )
    for field in settable_fields(kind):
        if isinstance(field.default, bool) and settings.get(field.name, False) not in (True, False):
            raise ValueError(f"Cannot read {text!r}: {field.name} must be True or False.")
    return kind(**(_settings_taken(kind, shared) | settings))


def methods(
    texts: list[str] | None, resamples: int | None, engine: str | None, n_hypotheses: int
) -> dict[str, Method]:
    """The methods by label.

    `resamples` and `engine` apply to each that has that setting and does not state it.
    """
    given = {"n_resamples": resamples, "engine": engine and str(engine)}
    shared = {name: value for name, value in given.items() if value is not None}
    if texts:
        parse = partial(_parse_method, shared=shared)
        default_label = partial(method_label, implied=shared)
        chosen = _named(texts, parse, default_label, "method")
        if engine and not any(hasattr(method, "engine") for method in chosen.values()):
            warnings.warn("--engine has no effect without -M SpikeAndSlab.", stacklevel=1)
        return chosen
    from ..comparison.methods import default_engine, default_methods

    defaults: dict[str, Any] = default_methods(default_engine(n_hypotheses))
    return {
        label: dataclasses.replace(method, **_settings_taken(method, shared))
        for label, method in defaults.items()
    }


def _period(word: str) -> float:
    try:
        period = float(word)
    except ValueError:
        period = math.nan
    if not 1 < period < math.inf:
        raise ValueError(
            f"--return-periods takes numbers above 1, as in 10,100, but one is {word!r}."
        )
    return period


def periods(texts: list[str] | None, named: dict[str, Hypothesis]) -> list[float]:
    if texts and any(hypothesis.family.event_shape for hypothesis in named.values()):
        raise ValueError(
            "--return-periods needs one-dimensional values, but these hypotheses are about vectors."
        )
    words = re.findall(r"[^,\s]+", " ".join(texts or ()))
    return [_period(word) for word in words]


def check_outputs(file: str, save: str | None, plot: str | None = None) -> None:
    if plot is not None and Path(plot).suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(
            f"The name of the plot must end in {', '.join(_PLOT_SUFFIXES)}, but it is {plot!r}."
        )
    source = "/dev/stdin" if file == "-" else file  # standard input may be redirected from a file
    targets = [check_output(path, [source]) for path in (save, plot) if path is not None]
    if len(set(targets)) < len(targets):
        raise ValueError("--save and --plot name the same file.")


class Data(NamedTuple):
    column: Column
    x: Any
    options: dict[str, Any]  # `data` and `counts`, for `weigh` and `compare`


def _check_columns(columns: list[str], shape: tuple[int, ...], *, has_others: bool) -> None:
    if shape and len(columns) != shape[0]:
        raise ValueError(
            f"The hypotheses have {shape[0]} components, so give --column {shape[0]} time(s)."
        )
    if not shape and len(columns) > 1:
        raise ValueError("These hypotheses are about one column, so give --column once.")
    if has_others and not columns:
        raise ValueError("With covariates or counts, name the column of values with --column.")


def read(
    file: str,
    columns: list[str] | None,
    counts: str | None,
    named: dict[str, Hypothesis],
    **options: Any,
) -> Data:
    columns = columns or []
    listed = list(named.values())
    shape = listed[0].family.event_shape
    others = list(
        dict.fromkeys(filter(None, [*covariate_names(listed), trials_column(listed), counts]))
    )
    _check_columns(columns, shape, has_others=bool(others))
    if not others:
        column = (
            read_columns(file, columns, **options)
            if shape
            else read_column(file, *columns, **options)
        )
        return Data(column, column.values, {})
    column, frame = read_named(file, columns, others, stated_factors(listed), **options)
    data = dict(zip(column.names, column.values.T, strict=True)) | {
        k: frame[k].to_numpy() for k in others
    }
    return Data(
        column, list(column.names) if shape else column.name, {"data": data, "counts": counts}
    )


def _value(word: str) -> float | str:
    """A number, unless it is a code such as 0151."""
    try:
        return word if re.fullmatch(r"0\d+", word) else float(word)
    except ValueError:
        return word


def at(
    texts: list[str] | None, named: dict[str, Hypothesis], *, has_periods: bool
) -> dict[str, list[Any]] | None:
    """The covariates at which return levels are wanted."""
    values: dict[str, list[Any]] = {}
    for name, _, words in (text.partition("=") for text in texts or ()):
        values.setdefault(name.strip(), []).extend(
            _value(word.strip()) for word in words.split(",")
        )
    needed = covariate_names(list(named.values())) if has_periods else []
    if values and not needed:
        raise ValueError("--at is for the --return-periods of hypotheses with covariates.")
    if sorted(values) != needed or any("" in own for own in values.values()):
        wanted = " ".join(f"--at {name}=VALUE" for name in needed)
        raise ValueError(f"Return levels depend on the covariates: give {wanted}.")
    return values or None
