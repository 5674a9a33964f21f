"""How a game declares its rule options, and the configuration that they produce."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from parlour.core.errors import ParlourError, fold, is_printable, one_of, quote, whole
from parlour.envs.engine.log import MOST_EVENTS_A_MOVE

from .deck import Deck

LONGEST_NAME = 40


@dataclass(frozen=True)
class Option:
    """A rule option. `check(name, value)` returns the normalised value, or raises an error.

    If `default` is None, `GameSpec.set_up` decides the value.
    """

    default: Any
    label: str
    kind: Literal["flag", "number", "choice", "names"]
    check: Callable[[str, Any], Any]
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """The configuration that results from a number of players and a set of options."""

    players: int
    options: dict[str, Any]
    """The value of every option, normalised."""
    deck: Deck
    longest_hand: int
    """An upper bound on the number of events in the play of one deal."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The values of the fields that the game declares in `RuleSet(rules=...)`."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """The defaults of the options whose default depends on the other settings."""
    hand_size: int | None = None
    """The cards dealt to each seat. By default, the whole deck is dealt."""
    sides: int | None = None
    """The number of teams. By default, each seat plays alone."""
    most_hands: int = 1
    is_match: bool = False
    """Whether scores add up over several hands."""
    families_face_up: bool = False
    most_events_a_move: int = MOST_EVENTS_A_MOVE


def flag(label: str, default: bool | None = False) -> Option:
    """An option that is true or false."""

    def check(name: str, value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise ParlourError(f"{name} must be true or false, not {quote(value)}")
        return bool(value)

    return Option(default, label, "flag", check)


def number(label: str, default: int, most: int) -> Option:
    """An option that is a whole number from 1 to `most`."""
    return Option(default, label, "number", lambda name, value: whole(name, value, 1, most))


def choice(label: str, choices: Mapping[str, str]) -> Option:
    """An option with named values, each mapped to its label. The first is the default."""
    check = functools.partial(one_of, choices=choices)
    return Option(next(iter(choices)), label, "choice", check, choices)


def distinct_names(option: str, given: Sequence[Any], fewest: int, most: int) -> list[str]:
    if not fewest <= len(given) <= most:
        raise ParlourError(
            f"{option} must be a list of {fewest} to {most} names, not {quote(given)}"
        )
    names = [" ".join(name.split()) if isinstance(name, str) else "" for name in given]
    for name, written in zip(names, given, strict=True):
        if len(name) > LONGEST_NAME or not fold(name) or not is_printable(name):
            raise ParlourError(
                f"{option}: {quote(written)} is not 1 to {LONGEST_NAME} printable characters"
            )
    if len(set(map(fold, names))) < len(names):
        raise ParlourError(f"{option} must differ by more than letter case, accents or punctuation")
    return names
