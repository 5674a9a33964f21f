"""The decorators that all compiled code uses, and the cache behind them."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and an allocation fails to compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit(function: Function) -> Function:
    """Mark a function that only compiled code calls."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `jit`, for a function on the hot path whose call costs as much as its body."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # With nowhere to write, each process compiles.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def unchecked(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel without Numba's look at its arguments, which must have the examples' types."""
    return compiled.compile(tuple(map(numba.typeof, examples)))


@functools.cache
def _digest(folder: Path) -> str:
    """A kernel may call on the engine, and on the other files of its own folder."""
    paths = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    sources = b"".join(path.read_bytes() for path in paths)
    settings = f"{__name__} {numba.__version__} {numba.config.BOUNDSCHECK}"
    return hashlib.sha256(sources + settings.encode()).hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    print("parlour: compiling the engine (first use only)...", file=sys.stderr, flush=True)


class _Locator(caching.UserWideCacheLocator):
    """Numba notices edits to a function's own file only, so the folder stands for its callees."""

    def get_cache_path(self) -> str:
        root = numba.config.CACHE_DIR or user_cache_path("parlour")
        return str(Path(root, _digest(Path(self._py_file).parent)))

    def get_source_stamp(self) -> None:
        """With no file time, two installs of one release share a cache."""


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce_compiling()
        return compiled
