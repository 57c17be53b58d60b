"""A digest of a method or a truth that is the same in every process, and changes when its behaviour may."""

import functools
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..hypothesis import Hypothesis

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_MAX_DEPTH = 40


def fingerprint(value: object) -> str:
    """It covers the user's own code, and the values and functions that the code refers to. Libraries count by name."""
    return hashlib.sha256(_Walk().text(value).encode(errors="backslashreplace")).hexdigest()[:32]


@functools.cache
def _is_library(module_name: str | None) -> bool:
    package = (module_name or "__main__").partition(".")[0]
    if package == "__main__":
        return False
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in ("klweights", *sys.stdlib_module_names) or path.startswith(_LIBRARY_FOLDERS)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, str]] = {}  # holds each object, so that its id is not reused
        self._depth = 0

    def text(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str | bytes):
            return repr(value).removesuffix(".0")
        if id(value) not in self._seen and self._depth < _MAX_DEPTH:
            self._seen[id(value)] = value, "cycle"
            self._depth += 1
            parts = ",".join(map(self.text, self._parts(value)))
            self._depth -= 1
            self._seen[id(value)] = value, hashlib.sha256(parts.encode(errors="backslashreplace")).hexdigest()
        return self._seen.get(id(value), (value, "deep"))[1]

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case list() | tuple():
                return ["list", *value]
            case set() | frozenset():
                return ["set", *sorted(map(self.text, value))]
            case Mapping():
                return ["dict", *value.items()]
            case np.ndarray():
                content = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
                return [value.shape, str(value.dtype), content]
            case ModuleType():
                return [value.__name__]
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
            case FunctionType() | type() if _is_library(value.__module__):
                return [value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)]
            case FunctionType():
                return self._function_parts(value)
            case type():
                own = {name: item for name, item in vars(value).items() if name[0] != "_" or callable(item)}
                return [value.__bases__, own]
            case MethodType():
                return [value.__func__, value.__self__]
            case property():
                return [value.fget]
        return self._object_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        names = sorted(set(_names(function.__code__)))
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        for cell in function.__closure__ or ():
            try:
                used.append(cell.cell_contents)
            except ValueError:  # not yet assigned
                used.append(None)
        for module in [item for item in used if isinstance(item, ModuleType) and not _is_library(item.__name__)]:
            used += [vars(module)[name] for name in names if name in vars(module)]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, used]

    def _object_parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if isinstance(value, Hypothesis):
            return [kind, repr(value)]
        if is_dataclass(kind):
            return [kind, [getattr(value, field.name, None) for field in fields(kind)]]
        if hasattr(value, "__wrapped__"):  # a cached or compiled function
            return [kind, value.__wrapped__]
        # These change with use: a random state, and what SciPy's random variables and pandas cache.
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return [kind]
        if hasattr(value, "iccdf"):
            return [kind.__name__, repr(value)]
        if hasattr(value, "to_numpy") and hasattr(value, "axes"):
            return [kind, value.to_numpy(), [list(axis) for axis in value.axes]]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a file, a lock or the like
            return [kind]
        return [kind, reduced if isinstance(reduced, str) else reduced[1:3]]
