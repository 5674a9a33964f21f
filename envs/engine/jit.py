"""The decorators for compiled code.

A *kernel* is a compiled function that Python calls. Only compiled code calls a *helper*.
"""

import dis
import functools
import re
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import codegen, compiler, errors
from numba.extending import register_jitable

from parlour.core.errors import ParlourError

from .cache import digest, with_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and an allocation fails to compile.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": False}
_PACKAGE = __name__.partition(".")[0]


class _KernelCompiler(compiler.Compiler):
    """Gives each function's machine code a name that depends on the types of its arguments.

    Numba names a record type by a counter that starts again in each process. Without this, two
    games' cached kernels could have the same name, and one would run in place of the other.
    """

    def compile_extra(self, function: Any) -> Any:
        outside = function.__globals__, None, function.__defaults__, function.__closure__
        renamed = FunctionType(function.__code__, *outside)
        # Loading cached code imports each function's module, and a user's may not be importable.
        renamed.__module__ = __name__
        renamed.__qualname__ = f"{digest(function.__module__, self.state.args)}.{function.__name__}"
        return super().compile_extra(renamed)


class _HelperLibrary(codegen.JITCodeLibrary):
    """Does not optimise a helper or generate its machine code.

    That work is done again inside each kernel that calls the helper, so here it would be wasted.
    These methods are private to Numba. docs/results.md gives the compile time that this saves.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:  # Numba would write an address into the machine code that we skip.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


_helpers: dict[tuple[Any, ...], Any] = {}


class _HelperCompiler(_KernelCompiler):
    """Compiles a helper once for each signature, even if its callers have different options."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if (key := (function, state.args, state.flags.forceinline)) not in _helpers:
            state.library = _HelperLibrary(state.targetctx.codegen(), function.__qualname__)
            try:
                _helpers[key] = super().compile_extra(function)
            except (errors.NumbaError, KeyError) as error:
                if str(function.__module__).partition(".")[0] == _PACKAGE:
                    raise
                raise _error_in_game(function, error) from error
        return _helpers[key]._replace(metadata={})  # Numba needs empty metadata for timings.


def _error_in_game(function: Any, error: Any) -> ParlourError:
    """A short error with the user's line. Numba's own adds a long message for every caller."""
    if isinstance(error, KeyError):  # Numba's error for an unknown field has no location.
        uses = (step for step in dis.get_instructions(function) if step.argval in error.args)
        line = next((use.positions.lineno for use in uses if use.positions), None)
        reason = f"a record has no field {error}"
    else:
        line = error.loc and error.loc.line
        reason = re.sub(r"\x1b\[\d*m|Failed in nopython .*\n", "", str(error)).split("\n\nFile")[0]
    code = function.__code__
    place = f"{code.co_filename}, line {line or code.co_firstlineno}"
    return ParlourError(f"{place}: Numba cannot compile {function.__name__}: {reason.strip()}")


HELPER_OPTIONS = OPTIONS | {"pipeline_class": _HelperCompiler}


def jit(function: Function, **options: Any) -> Function:
    """Mark a function that only compiled code calls."""
    vars(function)["jit_options"] = options  # They are a part of the cache's key.
    return cast(Function, register_jitable(**HELPER_OPTIONS | options)(function))


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    vars(function)["jit_options"] = options
    settings = OPTIONS | {"nogil": True, "pipeline_class": _KernelCompiler} | options
    return cast(Function, with_cache(numba.njit(**settings)(function)))


inlined = functools.partial(jit, forceinline=True)
"""Like `jit`, for a function so short that a call would cost as much as its body."""
brief_kernel = functools.partial(kernel, nogil=False)
"""Like `kernel`, but it holds the GIL, so that no other thread sees its work half done."""


def _refuse(*_arguments: Any) -> NoReturn:
    raise ParlourError("the engine cannot run uncompiled: unset NUMBA_DISABLE_JIT")
