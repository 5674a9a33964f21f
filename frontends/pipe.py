"""The line protocol of `parlour move -`: read one position per line, write one answer per line."""

import codecs
from collections.abc import Iterator
from typing import Any, BinaryIO

from parlour.core.files import MEGABYTE, parse_json
from parlour.envs import ParlourError
from parlour.envs.positions.schema import MOST_BYTES

from .advice import Adviser, error_answer, split_id

_ONE_LINE = "put each position on one line; `parlour move FILE` reads one that spans several"
_CONTINUATIONS = (b" ", b"\t", b'"', b"}", b"]")


def answer_lines(adviser: Adviser, lines: BinaryIO) -> Iterator[dict[str, Any]]:
    """One answer or error for each line that is not blank.

    A pretty-printed position gets one error, at its first line. Waiting for the remaining lines
    would deadlock with a client that has sent a broken line and is waiting for the answer.
    """
    spanning = False
    for line in _lines(lines):
        answer, text = _answer(adviser, line), line.removeprefix(codecs.BOM_UTF8).strip()
        if "error" in answer and spanning and line.startswith(_CONTINUATIONS):
            spanning = line.rstrip() != b"}"
            continue
        spanning = text.startswith(b"{") and text.count(b"{") > text.count(b"}")
        if "error" in answer and spanning:
            answer["error"] += f" ({_ONE_LINE})"
        yield answer


def _lines(lines: BinaryIO) -> Iterator[bytes]:
    """Yield the lines that are not blank. A line over the limit is cut just past the limit."""
    while line := lines.readline(MOST_BYTES + 2):
        rest = line
        while len(line) > MOST_BYTES and rest and not rest.endswith(b"\n"):
            rest = lines.readline(MEGABYTE)
        if line.removeprefix(codecs.BOM_UTF8).strip():
            yield line.rstrip(b"\r\n")


def _answer(adviser: Adviser, line: bytes) -> dict[str, Any]:
    echo: dict[str, Any] = {}
    try:
        if len(line) > MOST_BYTES:
            raise ParlourError(f"a position is at most {MOST_BYTES // MEGABYTE} MB")
        echo, position = parse_request(line)
        return echo | adviser.answer(position)
    except ParlourError as error:
        return echo | error_answer(error)


def parse_request(text: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `id` to send back, and the position."""
    echo, position = split_id(parse_json(text, "the position"))
    if not isinstance(position, dict):
        raise ParlourError("a position is a JSON object")
    return echo, position
