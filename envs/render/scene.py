"""The table as it lies, from one seat or with every hand open. Renderers get nothing else."""

from dataclasses import dataclass

import numpy as np

from parlour.envs.engine.records import Array
from parlour.envs.engine.referee import seat_to_move
from parlour.envs.engine.stepping import winners_of
from parlour.envs.notation import Event, events_of
from parlour.envs.rules import Rules


@dataclass(frozen=True)
class Place:
    size: int
    score: int
    hand: list[str] | None
    """None if the viewer cannot see it."""
    families: list[str] | None
    """The families that it laid, or None if they lie face down."""


@dataclass(frozen=True)
class Scene:
    rules: Rules
    viewer: int | None
    places: list[Place]
    mover: int | None
    pile: int
    rows: list[str]
    """In Sevens, the cards on the table."""
    hand_number: int
    winners: list[int]
    stalled: bool
    latest: list[Event]


def scene_of(rules: Rules, games: Array, log: Array, viewer: int | None) -> Scene:
    """`games` has one row, and `log` is its ring of events."""
    game, deck = games.view(np.recarray)[0], rules.deck
    table, hands = game.table, game.hands.tolist()
    face_up = not rules.sevens and table.rules.open_memory
    places = [
        Place(
            int(table.sizes[seat]),
            int(table.scores[seat]),
            deck.names(hands[seat]) if viewer in (None, seat) else None,
            [name for index, name in enumerate(deck.families) if table.laid[seat] >> index & 1]
            if face_up
            else None,
        )
        for seat in range(rules.players)
    ]
    mover = game.seat if viewer is None else seat_to_move(table, viewer, hands[viewer])
    won = winners_of(games) if game.seat < 0 else 0
    recent = np.arange(max(0, game.logged - min(3, len(log))), game.logged) % len(log)
    return Scene(
        rules,
        viewer,
        places,
        int(mover) if mover >= 0 else None,
        int(table.pile),
        deck.names(int(table.down)) if rules.sevens else [],
        int(table.hands_played) + 1,
        [seat for seat in range(rules.players) if won >> seat & 1],
        bool(table.stalled),
        events_of(rules, log[recent], viewer),
    )
