"""Reading users' files within limits, and writing ours whole or not at all."""

import contextlib
import errno
import json
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from pydantic import ValidationError

from .errors import ParlourError, printable, quote

PathLike: TypeAlias = str | os.PathLike[str]
MEGABYTE = 1_000_000


def read_bytes(path: PathLike, what: str, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            too_big = max(len(data), os.fstat(file.fileno()).st_size) > limit
    except OSError as error:
        raise ParlourError(f"cannot read {what} {quote(str(path))}: {error.strerror}") from None
    except ValueError:
        raise ParlourError(f"cannot read {what} {quote(str(path))}: not a file name") from None
    if too_big:
        raise ParlourError(f"{what} {quote(str(path))} is over the limit of {limit // MEGABYTE} MB")
    return data


def write_atomically(path: PathLike, data: bytes) -> None:
    """A crash or a full disk leaves the earlier file as it was. Of two writers, one wins whole."""
    with _partial_file(Path(path)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        Path(file.name).replace(path)


def check_writable(path: PathLike) -> None:
    """Fail as writing this file would, before the work that makes it. Its folder is made."""
    with _partial_file(Path(path)):
        pass


@contextlib.contextmanager
def _partial_file(path: Path) -> Iterator[BinaryIO]:
    # Not from `tempfile`, whose files only their owner may read.
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISDIR(path.stat().st_mode):
                raise IsADirectoryError(errno.EISDIR, "it is a folder, not a file")
        with partial.open("xb") as file:
            yield file
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "not a file name")
        raise ParlourError(f"cannot write {quote(str(path))}: {reason}") from None
    finally:
        with contextlib.suppress(OSError, ValueError):
            partial.unlink()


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
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quote(key)} appears twice")
            seen.add(key)
    return fields


def first_problem(error: ValidationError) -> str:
    """Pydantic's first complaint, on one line."""
    problem = error.errors(include_url=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in (
        "missing",
        "value_error",
        "union_tag_invalid",
        "union_tag_not_found",
    ):
        message += f", not {quote(problem['input'])}"
    text = f"{place.removeprefix('.')}: {message}" if place else message
    return printable(text[:300])
