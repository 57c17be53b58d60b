"""How kernels are compiled, cached and linked."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, event
from numba.extending import register_jitable

# No reference counting, and of fastmath only fused multiply-add: -inf and NaN are real values here.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
DOUBLES = types.CPointer(types.float64)
CALLBACK = types.void(DOUBLES, DOUBLES, types.intp, DOUBLES)
LANES = 8  # rows are padded to a multiple of this, so that vector loops leave no scalar remainder


intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # its callers pass no context


def contiguous(values: Any) -> np.ndarray:
    """The one kind of float array that kernels are compiled for."""
    return np.require(values, float, ["C", "W"])


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def formula[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code inline a plain function. It stays callable from Python."""
    register_jitable(forceinline=True, **OPTIONS)(function)
    return function


def routine[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code call a function that is too large to inline."""
    register_jitable(**OPTIONS)(function)
    return function


formula(padded)


@functools.cache
def _digest(folder: str) -> str:
    sources = sorted((Path(__file__).parents[1] / folder).glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


def _cached(compiled: Any, function: Any, family: type | None) -> Any:
    """Cache on disk under a hash of the sources, as numba misses edits to code inlined from other files."""
    if family and not family.__module__.startswith("klweights."):
        return compiled
    tag = f"{family.__name__}_{_digest('families')}_" if family else ""
    function.__qualname__ = f"{function.__name__}_{tag}{_digest('kernels')}"
    with contextlib.suppress(RuntimeError):  # no writable cache folder
        compiled.enable_caching()
    return compiled


def kernel(function: Callable[..., Any], family: type | None = None) -> Callable[..., Any]:
    """Compile an entry point from Python on its first call."""
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, **OPTIONS}
    return _cached(numba.njit(**options)(function), function, family)


def callback(function: Callable[..., None], family: type) -> Any:
    """Compile a function for `call`. Kernels that take its address are compiled once for all families."""
    from numba.core.ccallback import CFunc

    compiled = _cached(CFunc(function, (CALLBACK.args, types.void), locals={}, options=OPTIONS), function, family)
    compiled.compile()
    return compiled


@intrinsic
def call(context: Any, address: Any, first: Any, second: Any, size: Any, work: Any) -> Any:
    """Call the `callback` at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        prototype = ir.FunctionType(ir.VoidType(), [context.get_value_type(kind) for kind in CALLBACK.args])
        builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), arguments[1:])

    return types.void(types.intp, *CALLBACK.args), emit


@intrinsic
def pointer(context: Any, array: Any) -> Any:
    """The start of a contiguous array. Indexing it needs no check for negative indices, which blocks vectorising."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def offset(context: Any, start: Any, count: Any) -> Any:
    """The pointer `count` elements further on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.gep(builder, *arguments)

    return start(start, types.intp), emit


@intrinsic
def add(context: Any, total: Any, term: Any) -> Any:
    """`total + term` in a sum that the compiler may reorder, and so vectorise."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc", "contract", "nsz"))

    return types.float64(types.float64, types.float64), emit


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and str(started.data["dispatcher"].py_func.__module__).startswith("klweights."):
            self.said = True
            print("klweights: compiling kernels on first use; this takes some seconds.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
