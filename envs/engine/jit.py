"""The decorators that all compiled code uses."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import register_jitable

from parlour.core.errors import ParlourError

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and an allocation fails to compile.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Function, **options: Any) -> Function:
    """Mark a function that only compiled code calls."""
    vars(function)["jit_options"] = options  # For the cache.
    return cast(Function, register_jitable(**OPTIONS, **options)(function))


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    vars(function)["jit_options"] = options
    dispatcher = numba.njit(**{"nogil": True, **OPTIONS, **options})(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


inlined = functools.partial(jit, forceinline=True)
"""For a function on the hot path whose call costs as much as its body."""
brief_kernel = functools.partial(kernel, nogil=False)
"""It keeps the GIL, so that no other thread sees its work half done."""


def _refuse(*_arguments: Any) -> NoReturn:
    raise ParlourError("the engine cannot run uncompiled: unset NUMBA_DISABLE_JIT")
