"""The decorators that all compiled code uses."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import register_jitable

from parlour.core.errors import ParlourError

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and an allocation fails to compile.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Function) -> Function:
    """Mark a function that only compiled code calls."""
    return _jitable(function, **OPTIONS)


def inlined(function: Function) -> Function:
    """Like `jit`, for a function on the hot path whose call costs as much as its body."""
    return _jitable(function, forceinline=True, **OPTIONS)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    return _dispatcher(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, so that no other thread sees its work half done."""
    return _dispatcher(function, nogil=False)


def _jitable(function: Function, **options: Any) -> Function:
    vars(function)["jit_options"] = options  # For the cache.
    return cast(Function, register_jitable(**options)(function))


def _dispatcher(function: Function, nogil: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    options = vars(function)["jit_options"] = {"nogil": nogil, **OPTIONS}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def _refuse(*_arguments: Any) -> NoReturn:
    raise ParlourError("the engine cannot run uncompiled: unset NUMBA_DISABLE_JIT")
