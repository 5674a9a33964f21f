"""The observation encodings, and the layout that names every slice of them."""

import functools
from dataclasses import dataclass

import numpy as np

from .engine import encode
from .engine.records import Array
from .errors import one_of, whole
from .rules import Rules

ENCODINGS = ("hand", "history", "knowledge")
VERSION = 1
HISTORY_LENGTH, LONGEST_HISTORY = 32, 4096
_CODES = {
    "hand": encode.HAND,
    "history": encode.HISTORY,
    "knowledge": encode.KNOWLEDGE,
    "state": encode.STATE,
}

Fields = list[tuple[str, int, str]]


@dataclass(frozen=True)
class Layout:
    """One block for the table, then an equal block for each seat, starting with the observer."""

    game: str
    encoding: str
    players: int
    history_length: int
    table: dict[str, slice]
    seat: dict[str, slice]
    meanings: dict[str, str]
    high: float
    version: int = VERSION

    @functools.cached_property
    def code(self) -> int:
        return _CODES[self.encoding]

    @functools.cached_property
    def table_width(self) -> int:
        return max(part.stop for part in self.table.values())

    @functools.cached_property
    def seat_width(self) -> int:
        return max(part.stop for part in self.seat.values())

    @functools.cached_property
    def width(self) -> int:
        return self.table_width + self.players * self.seat_width

    def split(self, observations: Array) -> dict[str, Array]:
        """Every slice by name. A seat's slice gains an axis for the seats, before the last."""
        shape = (*observations.shape[:-1], self.players, self.seat_width)
        seats = np.reshape(observations[..., self.table_width :], shape)
        parts = {name: observations[..., part] for name, part in self.table.items()}
        return parts | {name: seats[..., part] for name, part in self.seat.items()}


def layout_of(
    rules: Rules, encoding: str = "knowledge", history_length: int = HISTORY_LENGTH
) -> Layout:
    """The layout of an encoding that a seat may observe."""
    length = whole("history_length", history_length, 1, LONGEST_HISTORY)
    return _layout(rules, one_of("encoding", encoding, ENCODINGS), length)


def state_layout(rules: Rules) -> Layout:
    """The layout of `state()`: the `hand` encoding plus every seat's cards."""
    return _layout(rules, "state", HISTORY_LENGTH)


@functools.lru_cache(maxsize=256)
def _layout(rules: Rules, encoding: str, length: int) -> Layout:
    table, seat = (_sevens_fields if rules.sevens else _asking_fields)(rules, encoding, length)
    if encoding == "state":
        seat.append(("cards", len(rules.deck.cards), "The cards that it holds"))
    meanings = {name: meaning for name, _, meaning in table + seat}
    most_held = -(-52 // rules.players)
    high = max(1.0, (rules.option("hands") or 1) * most_held / encode.TOTAL_SCALE)
    return Layout(
        rules.game, encoding, rules.players, length, _slices(table), _slices(seat), meanings, high
    )


def _slices(fields: Fields) -> dict[str, slice]:
    ends = np.cumsum([size for _, size, _ in fields]).tolist()
    return {name: slice(end - size, end) for (name, size, _), end in zip(fields, ends, strict=True)}


def _asking_fields(rules: Rules, encoding: str, length: int) -> tuple[Fields, Fields]:
    cards, families = len(rules.deck.cards), len(rules.deck.families)
    table = [
        ("hand", cards, "The observer's cards"),
        ("pile", 1, f"Cards in the pile / {cards}"),
        ("quiet", 1, "Asks since the last family or draw / 100, at most 1"),
        ("stall", 1, "The same count / `stall_limit`"),
        ("dealt", 1, f"Cards dealt to all seats / {cards}"),
        (
            "rules",
            7,
            "`next_turn` is asked, `lucky_draw`, `fishing_penalty`, two players, `teams`, "
            "families lie face up, ties are replayed",
        ),
    ]
    seat = [
        ("size", 1, f"Cards held / {cards}"),
        ("score", 1, f"Families laid / {families}"),
        ("to_move", 1, "It is this seat's turn"),
        ("partner", 1, "It is the observer's partner"),
        ("face_up", families, "The families that it laid, where they lie face up"),
    ]
    if encoding == "history":
        event = 6 + families + len(rules.deck.roles)
        table.append(
            (
                "events",
                length * event,
                "Each event, newest first: kind (hit, miss, draw, lucky draw, family, foul), "
                "family, role; each one-hot",
            )
        )
        seat.append(("acted", length, "For each event, whether this seat did it"))
        seat.append(("was_asked", length, "For each event, whether this seat was asked"))
    if encoding == "knowledge":
        seat += [
            ("unseen", 1, f"Cards held that the table has not seen / {cards}"),
            ("laid", families, "The families that it laid"),
            ("asked", cards, "Cards still in play that it has asked for"),
            ("holds", cards, "Cards that the whole table knows it holds"),
            ("lacks", cards, "Cards in play that the whole table knows it lacks"),
            (
                "shown",
                cards,
                "It holds at least one marked card of each family that has any marked",
            ),
            (
                "chance",
                cards,
                "The estimated chance that it holds each card that the observer could ask for",
            ),
        ]
    return table, seat


def _sevens_fields(_rules: Rules, encoding: str, length: int) -> tuple[Fields, Fields]:
    table = [
        ("hand", 52, "The observer's cards"),
        ("down", 52, "Cards on the table"),
        ("playable", 52, "Cards that may go next, whoever holds them"),
        ("pivot", 13, "The rank that starts a row, once a card is down"),
        ("rules", 3, "`start` is 7D, `start` is domino, it is a match"),
        ("hands_left", 1, "Hands to come after this one / 100"),
    ]
    seat = [
        ("size", 1, "Cards held / 52"),
        ("total", 1, "Its total from earlier hands / 100"),
        ("to_move", 1, "It is this seat's turn, as far as the observer knows"),
    ]
    if encoding == "history":
        table.append(
            (
                "events",
                length * 19,
                "Each event, newest first: kind (play, knock), suit, rank; each one-hot",
            )
        )
        seat.append(("acted", length, "For each event, whether this seat did it"))
    if encoding == "knowledge":
        seat += [
            ("played", 52, "The cards that it played"),
            ("lacks", 52, "Unplayed cards that its knocks show it lacks"),
            (
                "chance",
                52,
                "The estimated chance that it holds each card that the observer cannot see",
            ),
        ]
    return table, seat
