"""The decorators that all compiled code uses."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import codegen, compiler
from numba.extending import register_jitable

from parlour.core.errors import ParlourError

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and an allocation fails to compile.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _LinkedLibrary(codegen.JITCodeLibrary):
    """It is only linked into kernels, so to optimise it and make its machine code is time lost."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:  # Numba would store the address of an environment in that code.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class HelperCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


HELPER_OPTIONS = OPTIONS | {"pipeline_class": HelperCompiler}


def jit(function: Function, **options: Any) -> Function:
    """Mark a function that only compiled code calls."""
    vars(function)["jit_options"] = options  # For the cache.
    return cast(Function, register_jitable(**HELPER_OPTIONS | options)(function))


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
