"""Errors whose message is meant for the user, and helpers that check and quote user input."""

import difflib
import importlib.util
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

_SEPARATORS = str.maketrans(dict.fromkeys(".,-_\u2010\u2011\u2013", " "))
# These invisible characters are needed in Persian words, emoji and flags, so they may be printed.
_JOINERS = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
_LONGEST_CHOICE = 200


class ParlourError(ValueError):
    """Bad input. The command line prints its message, and no traceback."""


def fold(text: str) -> str:
    """Text without its letter case, accents, invisible marks, punctuation and extra spaces.

    Only Latin and Greek letters lose their marks: in other scripts a mark makes another letter.
    """
    letters = unicodedata.normalize("NFKD", text).casefold()
    if not letters.isascii():
        kept = [" "]
        for letter in letters:
            if not _is_ignored_mark(letter, kept[-1]):
                kept.append(letter)
        letters = "".join(kept)
    return " ".join(letters.translate(_SEPARATORS).replace("\u2019", "'").split())


def _is_ignored_mark(letter: str, before: str) -> bool:
    category = unicodedata.category(letter)
    if category == "Mn":
        accent = before.isascii() or unicodedata.name(before, "").startswith(("LATIN", "GREEK"))
        return accent or unicodedata.name(letter).startswith("VARIATION")
    return category == "Cf" and not unicodedata.name(letter).startswith("TAG")


def quote(value: object) -> str:
    """Format a user's value for a message: short, on one line, with no control characters."""
    try:
        text = printable(repr(value)[:81])
    except Exception:  # A user's `__repr__` may fail, as does that of a very large integer.
        text = f"<{type(value).__name__}>"
    return text if len(text) <= 80 else text[:77] + "..."


def suggest(wrong: object, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(str(wrong)[:80].lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, ignoring letter case and spaces."""
    if isinstance(value, str):
        if value in choices:
            return value
        typed = fold(value) if len(value) <= _LONGEST_CHOICE else ""
        for choice in choices:
            if fold(choice) == typed:
                return choice
        for choice in choices:
            if fold(choice).replace(" ", "") == typed.replace(" ", ""):
                return choice
    raise ParlourError(f"unknown {what} {quote(value)}: {suggest(value, choices)}")


def whole(what: str, value: Any, least: int, most: int) -> int:
    """The number as an `int`. Some JSON writers and spreadsheets give 4 as 4.0."""
    if type(value) is int and least <= value <= most:
        return value
    # Above 2**53, a float cannot represent every integer exactly.
    exact = isinstance(value, Integral) or (
        isinstance(value, Real) and abs(value) <= 2**53 and value % 1 == 0  # type: ignore[operator]
    )
    if isinstance(value, bool) or not exact or not least <= int(value) <= most:
        raise ParlourError(
            f"{what} must be a whole number from {least} to {most}, not {quote(value)}"
        )
    return int(value)


def check_flag(what: str, value: Any) -> bool:
    """The value as a `bool`. A NumPy bool, 0, 1 and None are accepted, but a string is not."""
    plain = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(plain, int | None) or plain not in (None, 0, 1):
        raise ParlourError(f"{what} must be true or false, not {quote(value)}")
    return bool(plain)


def as_key(written: Any) -> str:
    """A name that a user typed, converted to lower_case_with_underscores."""
    return fold(str(written)[:_LONGEST_CHOICE]).replace(" ", "_")


def tidy_keys(fields: Any, known: Collection[str], complaint: str = "unknown key") -> Any:
    """A mapping with its keys spelt as in `known`. Any other type is returned unchanged."""
    if not isinstance(fields, Mapping) or all(key in known for key in fields):
        return fields
    tidy = {}
    for written, value in fields.items():
        key = as_key(written)
        if key not in known:
            raise ParlourError(f"{complaint} {quote(written)}: {suggest(key, known)}")
        if key in tidy:
            raise ParlourError(f"the key {key!r} appears twice")
        tidy[key] = value
    return tidy


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise ParlourError(
            f"{missing[0]} is not installed: in a Parlour checkout, run pip install '.[{extra}]'"
        )


def is_printable(text: str) -> bool:
    return _JOINERS.sub("", text).isprintable()


def printable(text: str) -> str:
    """The text with its control characters escaped, so that it is safe in a terminal."""
    return text if is_printable(text) else repr(text)[1:-1]
