"""How a hand or a game ended, in words for a player."""

from collections.abc import Sequence
from dataclasses import dataclass

PERSON = "You"


@dataclass(frozen=True)
class Standing:
    place: int
    """Counted from 1. Tied sides share a place."""
    name: str
    seats: list[int]
    score: str
    points: int
    """The key that orders the places. The lowest is best."""


@dataclass(frozen=True)
class Result:
    headline: str
    why: str
    standings: list[Standing]


def ranked(sides: Sequence[tuple[int, str, list[int], str]]) -> list[Standing]:
    """Rank the sides (players or teams). Each is given as (points, name, seats, score)."""
    return [
        Standing(1 + sum(other[0] < points for other in sides), name, seats, score, points)
        for points, name, seats, score in sorted(sides, key=lambda side: side[0])
    ]


def winners_of(standings: Sequence[Standing]) -> list[str]:
    return [standing.name for standing in standings if standing.place == 1]


def headline(standings: Sequence[Standing], prize: str = "") -> str:
    winners = winners_of(standings)
    if len(winners) == len(standings):
        return "It is a tie!"
    if len(winners) > 1:
        return f"{listed(winners)} share the win!"
    verb = "win" if winners == [PERSON] else "wins"
    return f"{winners[0]} {verb} {prize}".rstrip() + "!"


def listed(words: Sequence[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
