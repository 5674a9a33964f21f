"""Compiled code on disk: a file for each kernel and signature, named by all that it depends on.

Numba's own cache notices edits to a function's own file only, and its index can pair a signature
with the wrong code when two processes compile for different games at once.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_path

MOST_BYTES = 200_000_000


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def source_digest(folder: Path) -> str:
    return digest(*(path.read_bytes() for path in sorted(folder.glob("*.py"))))


@functools.cache
def _announce_compiling() -> None:
    print("parlour: compiling the engine (first use only)...", file=sys.stderr, flush=True)


def _folder() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "parlour") if chosen else user_cache_path("parlour")


def _drop_least_used() -> None:
    files = [(path.stat(), path) for path in _folder().rglob("*.nb?")]
    total = 0
    for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += facts.st_size
        if total > MOST_BYTES:
            path.unlink()


class KernelCache(caching.NullCache):
    """A kernel may call on the engine, its own folder, and the rule set of its arguments.

    A rule set's source is part of its record type, and so of the signature.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        folders = Path(__file__).parent, Path(inspect.getfile(function)).parent
        self._name = function.__name__
        self._source = function.__module__, *map(source_digest, folders)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self._path(sig, target_context)
        try:
            parts = pickle.loads(path.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce_compiling()
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return compiler.CompileResult._rebuild(target_context, *parts)

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.target_context)
        partial = path.with_name(f"{secrets.token_hex(8)}.nbp")
        with contextlib.suppress(OSError):  # With nowhere to write, each process compiles.
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(serialize.dumps(cres._reduce()))
            partial.replace(path)
            _drop_least_used()

    def _path(self, sig: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        tools = sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK
        return _folder() / f"{self._name}-{digest(self._source, str(sig), processor, tools)}.nbc"
