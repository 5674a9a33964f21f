"""Reading users' files within size limits, and writing files atomically."""

import contextlib
import errno
import json
import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from pydantic import ValidationError

from .errors import ParlourError, printable, quote

PathLike: TypeAlias = str | os.PathLike[str]
MEGABYTE = 1_000_000
_MOST_SEARCHED = 200 * MEGABYTE  # The largest policy file. Its `pattern` is at the file's end.


def read_bytes(path: PathLike, what: str, limit: int) -> bytes:
    label = f"{what} {quote(os.fspath(path))}"
    try:
        with Path(path).open("rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            too_big = max(len(data), os.fstat(file.fileno()).st_size) > limit
    except OSError as error:
        raise ParlourError(f"cannot read {label}: {error.strerror}") from None
    except ValueError:
        raise ParlourError(f"cannot read {label}: not a file name") from None
    if too_big:
        raise ParlourError(f"{label} is over the limit of {limit // MEGABYTE} MB")
    return data


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace a file in one step, so that a crash or a second writer cannot leave it half written.

    A link is followed, a file keeps its mode, and a pipe or a device is written to directly.
    For a path that the user chose, use `FileKind.write`.
    """
    with _writing(path) as target:
        if target is None:
            with Path(path).open("ab") as stream:
                stream.write(data)
            return
        with _partial_file(target) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).replace(target)


def check_writable(path: PathLike) -> None:
    """Raise the error that writing this file would raise. This creates the file's folder."""
    with _writing(path) as target, _partial_file(target) if target else contextlib.nullcontext():
        pass


class FileKind(NamedTuple):
    """A file format that Parlour writes. Writing it never overwrites a file of another format.

    The file's contents decide its format, not its name. `pattern` is a regular expression that is
    found in every file of this format that any release wrote. In it, `.` matches any byte.
    """

    name: str
    pattern: bytes

    def check(self, path: PathLike, reads: Iterable[PathLike] = ()) -> bool:
        """Raise an error if `write` would fail, or if `path` is one of the input files in `reads`.

        Returns whether `path` already holds a file of this format.
        """
        check_writable(path)
        with _writing(path) as target:
            if target is None or not target.exists() or not target.stat().st_size:
                return False
            if any(Path(read).exists() and target.samefile(read) for read in reads):
                raise FileExistsError(errno.EEXIST, "it is also an input. Choose another name")
            with target.open("rb") as file:
                if re.search(self.pattern, file.read(_MOST_SEARCHED), re.DOTALL):
                    return True
            reason = f"it exists, and is not {self.name}. Move it, or choose another name"
            raise FileExistsError(errno.EEXIST, reason)

    def write(self, path: PathLike, data: bytes) -> None:
        self.check(path)
        write_atomically(path, data)


@contextlib.contextmanager
def _writing(path: PathLike) -> Iterator[Path | None]:
    """Yield the real path, or None for a stream. An `OSError` becomes a `ParlourError`."""
    try:
        if Path(path).is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder, not a file")
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        yield None if _is_stream(Path(path)) else Path(os.path.realpath(path))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "not a file name")
        raise ParlourError(f"cannot write {quote(str(path))}: {reason}") from None


def _is_stream(path: Path) -> bool:
    """/dev/stdout counts as a stream even when the shell redirects it to a file."""
    descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return descriptor or (path.exists() and not path.is_file())


@contextlib.contextmanager
def _partial_file(target: Path) -> Iterator[BinaryIO]:
    # `tempfile` is not used, because it creates files that only their owner can read.
    partial = target.parent / f".{secrets.token_hex(8)}.partial"
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("xb") as file:
            # The target may not exist yet, and CIFS or cloud storage mounts refuse chmod.
            with contextlib.suppress(OSError):
                shutil.copymode(target, partial)
            yield file
    finally:
        partial.unlink(missing_ok=True)


def parse_json(text: bytes | str, what: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ParlourError(f"{what} is nested too deeply") from None
    except UnicodeDecodeError:
        raise ParlourError(f"{what} is not Unicode text: save it as UTF-8") from None
    except ValueError as error:
        raise ParlourError(f"{what} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quote(key)} appears twice")
    return fields


def first_problem(error: ValidationError) -> str:
    """Pydantic's first error, on one line."""
    problem = error.errors(include_url=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["type"].startswith(("missing", "value_error", "union_tag")):
        message += f", not {quote(problem['input'])}"
    text = f"{place.removeprefix('.')}: {message}" if place else message
    return printable(text[:300])
