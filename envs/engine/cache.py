"""The disk cache of compiled code. Each kernel and signature has a file, named by a hash.

Numba's own cache only notices edits to the file that defines a kernel. Also, its index can pair a
signature with the wrong code when two processes compile for different games at the same time.
"""

import contextlib
import functools
import hashlib
import importlib.resources
import inspect
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_path

MOST_BYTES = 200_000_000
_CHECKSUM_BYTES = 32
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


# Every key includes the engine's whole source, because a kernel uses the engine's own types and
# operators without referring to them by name.
_ENGINE = digest(
    *sorted(
        file.read_bytes()
        for file in importlib.resources.files(__package__).iterdir()
        if file.name.endswith(".py")
    )
)


def with_cache(dispatcher: Any) -> Any:
    """Give a Numba function this cache. Numba has no public way to replace its own."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher


class _KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        code = load(self._file_name(sig, target_context))
        return code and compiler.CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: Any, cres: Any) -> None:
        store(self._file_name(sig, cres.target_context), serialize.dumps(cres._reduce()))

    def _file_name(self, sig: Any, context: Any) -> str:
        target = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        key = digest(source_key(self._function, str(sig)), target)
        return f"{self._function.__name__}-{key}.nbc"


def source_key(function: Callable[..., Any], signature: str) -> str:
    """A digest of the engine, of all the code that the function can reach, and of the compilers."""
    code = list(_reachable(function, signature, set()))
    return digest(_ENGINE, code, signature, sys.implementation.cache_tag, numba.__version__)


def load(name: str) -> bytes | None:
    """Read a cached file. If it is missing or damaged, announce compilation and return None."""
    if folder := _folder():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(code).digest():
                with contextlib.suppress(OSError):  # A read-only cache is still useful.
                    (folder / name).touch()
                return code
    _announce_compiling()
    return None


def store(name: str, code: bytes) -> None:
    """Write a file atomically. Its name must match `*.nb?`, or it is never evicted."""
    if folder := _folder():
        partial = folder / f"{secrets.token_hex(8)}.nbp"
        with contextlib.suppress(OSError):  # If nothing can be written, each process compiles.
            partial.write_bytes(hashlib.sha256(code).digest() + code)
            partial.replace(folder / name)
            _drop_least_used(folder)


def _reachable(value: Any, signature: str, seen: set[Any]) -> Iterator[object]:
    """Yield a constant's value, or a function's bytecode and everything that it refers to."""
    value = inspect.unwrap(value)
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, type | ModuleType):
        yield value.__name__, getattr(value, "_fields", ())
    elif isinstance(value, tuple):
        for item in value:
            yield from _reachable(item, signature, seen)
    elif not inspect.isfunction(value):
        yield value
    else:
        yield value.__module__, value.__qualname__, getattr(value, "jit_options", None)
        if value not in seen and _is_ours(value.__module__):
            seen.add(value)
            for code in _code_in(value.__code__):
                constants = [item for item in code.co_consts if not isinstance(item, CodeType)]
                yield code.co_code, code.co_names, code.co_varnames, constants
            yield from _reachable(_named_by(value, signature), signature, seen)


def _named_by(function: Any, signature: str) -> tuple[Any, ...]:
    """A function's globals, defaults and closure. For a hook, also this game's implementation."""
    names = [name for code in _code_in(function.__code__) for name in code.co_names]
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    for value in named:  # The list grows, so that `package.module.name` is followed too.
        if isinstance(value, ModuleType) and _is_ours(value.__name__):
            members = [vars(value)[name] for name in names if name in vars(value)]
            named += [new for new in members if not any(new is old for old in named)]
    implementations = getattr(function, "implementations", {})
    return (
        *named,
        *(function.__defaults__ or ()),
        *(cell.cell_contents for cell in function.__closure__ or ()),
        *(code for mark, code in implementations.items() if re.search(rf"\b{mark}\b", signature)),
    )


def _code_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_in(constant)


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


def _folder() -> Path | None:
    """The cache's folder, or None if it cannot be created or the user has no home folder."""
    chosen = numba.config.CACHE_DIR
    try:
        folder = Path(chosen, "parlour") if chosen else user_cache_path("parlour")
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder


@functools.cache
def _announce_compiling() -> None:
    folder = _folder()
    kept = folder and os.access(folder, os.W_OK)
    later = "they are kept for later runs" if kept else "set NUMBA_CACHE_DIR to keep them"
    message = f"parlour: compiling the engine's parts for this game and task ({later})..."
    print(message, file=sys.stderr, flush=True)


def _drop_least_used(folder: Path) -> None:
    files = [(path.stat(), path) for path in folder.rglob("*.nb?")]
    total = 0
    for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += facts.st_size
        if total > MOST_BYTES:
            path.unlink()
