"""The renderers' only input: a game's state, as one seat sees it or with every hand visible."""

from dataclasses import dataclass

from parlour.envs.engine.log import latest_events
from parlour.envs.engine.records import Array, Record
from parlour.envs.notation import Event, events_of, standing_of
from parlour.envs.spec.rules import Rules, check_seat, setup_of

LATEST_EVENTS = 3


@dataclass(frozen=True)
class Place:
    size: int
    score: int
    """The score, without the points of any cards that the viewer cannot see."""
    hand: list[str] | None
    """None if the viewer cannot see it."""
    families: list[str] | None
    """The families that the seat laid down, or None if they are face down."""


@dataclass(frozen=True)
class Scene:
    rules: Rules
    viewer: int | None
    places: list[Place]
    mover: int | None
    pile: int
    rows: list[str]
    """The played cards, if the game shows them in rows."""
    hand_number: int
    winners: list[int]
    stalled: bool
    latest: list[Event]


def scene_of(rules: Rules, games: Array, log: Array, viewer: int | None) -> Scene:
    """`games` has one row, and `log` is that game's ring buffer of events."""
    viewer = None if viewer is None else check_seat(rules, viewer)
    game, public = games[0], games[0]["public"]
    scores, mover, winners = standing_of(rules, games, viewer)
    places = [
        Place(
            int(public["sizes"][seat]),
            score,
            rules.deck.names(int(game["hands"][seat])) if viewer in (None, seat) else None,
            _face_up(rules, public, seat),
        )
        for seat, score in enumerate(scores)
    ]
    latest = latest_events(game, log, max(int(game["logged"]) - LATEST_EVENTS, 0))
    return Scene(
        rules,
        viewer,
        places,
        mover,
        int(public["pile"]),
        rules.deck.names(int(public["down"])) if rules.spec.shows_rows else [],
        int(public["hands_played"]) + 1,
        winners,
        bool(public["stalled"]),
        events_of(rules, latest, viewer),
    )


def _face_up(rules: Rules, public: Record, seat: int) -> list[str] | None:
    if not setup_of(rules).families_face_up:
        return None
    laid = int(public["laid"][seat])
    return [name for index, name in enumerate(rules.deck.families) if laid >> index & 1]
