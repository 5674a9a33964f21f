"""Compiled code on disk: a file for each kernel and signature, named by all that it depends on.

Numba's own cache notices edits to a function's own file only, and its index can pair a signature
with the wrong code when two processes compile for different games at once.
"""

import contextlib
import functools
import hashlib
import importlib.resources
import inspect
import os
import pickle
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


# The engine extends Numba with types and operators, which a kernel uses without naming them.
_ENGINE = digest(
    *sorted(
        file.read_bytes()
        for file in importlib.resources.files(__package__).iterdir()
        if file.name.endswith(".py")
    )
)


class KernelCache(caching.NullCache):
    """A kernel compiles again after a change to the engine, or to anything that it can reach."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        if folder := _folder():
            with contextlib.suppress(OSError):
                path = folder / self._file_name(sig, target_context)
                stored = path.read_bytes()
                checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(code).digest():
                    with contextlib.suppress(OSError):  # A read-only cache still serves.
                        path.touch()
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if folder := _folder():
            code, partial = serialize.dumps(cres._reduce()), folder / f"{secrets.token_hex(8)}.nbp"
            with contextlib.suppress(OSError):  # With nowhere to write, each process compiles.
                partial.write_bytes(hashlib.sha256(code).digest() + code)
                partial.replace(folder / self._file_name(sig, cres.target_context))
                _drop_least_used(folder)

    def _file_name(self, sig: Any, context: Any) -> str:
        code = list(_reachable(self._function, str(sig), set()))
        processor = context.codegen().magic_tuple()
        tools = sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK
        return f"{self._function.__name__}-{digest(_ENGINE, code, str(sig), processor, tools)}.nbc"


def _reachable(value: Any, signature: str, seen: set[Any]) -> Iterator[object]:
    """A constant's value; or a function's bytecode, and then the same for all that it names."""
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
    """What a function takes from outside. A hook also takes the code of the rule set in play."""
    names = [name for code in _code_in(function.__code__) for name in code.co_names]
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    for value in named:  # It grows, so `package.module.name` is followed too.
        if isinstance(value, ModuleType) and _is_ours(value.__name__):
            members = [vars(value)[name] for name in names if name in vars(value)]
            named += [new for new in members if not any(new is old for old in named)]
    implementations = getattr(function, "implementations", {})
    return (
        *named,
        *(function.__defaults__ or ()),
        *(cell.cell_contents for cell in function.__closure__ or ()),
        *(code for rule_set, code in implementations.items() if rule_set in signature),
    )


def _code_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_in(constant)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


def _folder() -> Path | None:
    """None where there is no home folder, as in some containers, or it cannot be written."""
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
