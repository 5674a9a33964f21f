"""Random games at all tables, with the invariants on: python -m parlour.scripts.checks.soak."""

import random
import sys
import time
from typing import Any

import numpy as np

from parlour.envs import GAMES, Batch, Rules, layout_of
from parlour.envs.dealing import new_logs
from parlour.envs.deck import ROLES
from parlour.envs.engine import referee
from parlour.envs.engine.encode import KNOWLEDGE, observe
from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.records import NOBODY, Array, Record, all_cards, family_cards, seat_after
from parlour.envs.engine.streams import below
from parlour.envs.rules import CHOICES, OPTIONS, TABLE_SIZES

GAMES_A_TABLE = 5000
BROKEN = (
    "",
    "cards are conserved",
    "sizes match the hands",
    "deductions are true",
    "complete families are laid",
    "the mover has a move",
    "rewards sum to zero",
    "sure estimates are true",
)


def random_rules(
    chance: random.Random, game: str | None = None, players: int | None = None
) -> Rules:
    """Any table that the rules allow."""
    game = game or chance.choice(list(GAMES))
    players = players or chance.choice(TABLE_SIZES[game])
    cards = len(Rules.of(game).deck.cards)
    values: dict[str, Any] = {name: chance.choice(choices) for name, choices in CHOICES.items()}
    values |= {
        "hands": chance.randint(1, 3),
        "stall_limit": chance.choice([1, 5, 40, 2000]),
        "teams": players == 6,
    }
    values |= {
        "hand_size": chance.randint(1, cards // players),
        "families": [f"Kin {n}" for n in range(cards // len(ROLES[game]))],
    }
    options = {name: values.get(name, True) for name in OPTIONS[game] if chance.random() < 0.5}
    if game == "happy_families" and players > 2 and "fishing_penalty" not in options:
        options.pop("hand_size", None)
    return Rules.of(game, players, **options)


@jit
def _broken_state(game: Record) -> int:
    table, rules = game.table, game.table.rules
    seen, total = table.down, count(table.down) + table.pile
    for place in range(rules.cards - table.pile, rules.cards):
        seen |= 1 << game.deck[place]
    for seat in range(rules.players):
        hand = game.hands[seat]
        seen, total = seen | hand, total + count(hand)
        if count(hand) != table.sizes[seat]:
            return 2
        if table.holds[seat] & ~hand or table.lacks[seat] & hand:
            return 3
        for family in range(0 if rules.sevens else rules.families):
            cards = family_cards(rules, family)
            if table.shown[seat] & cards and not table.shown[seat] & cards & hand:
                return 3
            if hand & cards == cards:
                return 4
    if seen != all_cards(rules) or total != rules.cards:
        return 1
    if game.seat != NOBODY:
        cards, blocks = referee.legal(table, game.seat, game.hands[game.seat])
        if not cards or not blocks:
            return 5
    return 0


@jit
def _estimates_hold(game: Record, seen: Array, first_chance: int, seat_width: int) -> bool:
    table, rules = game.table, game.table.rules
    hand = game.hands[game.seat]
    rated = ~hand & ~table.down if rules.sevens else referee.legal(table, game.seat, hand)[0]
    for step in range(1, rules.players):
        theirs = game.hands[seat_after(rules, game.seat, step)]
        for card in range(rules.cards):
            chance = seen[first_chance + step * seat_width + card]
            if rated >> card & 1 and (not 0 <= chance <= 1 or chance == 1 - (theirs >> card & 1)):
                return False
    return True


@kernel
def _play_out(
    games: Array, log: Array, rewards: Array, seen: Array, first_chance: int, seat_width: int
) -> tuple[int, int]:
    """Returns the first invariant broken, and the moves made."""
    moves = 0
    for game in games:
        while game.seat != NOBODY:
            if below(game, 16) == 0:
                observe(game, log, game.seat, KNOWLEDGE + 0, len(log), seen)
                if not _estimates_hold(game, seen, first_chance, seat_width):
                    return 7, moves
            if below(game, 50) == 0:
                referee.forfeit(game, log)
            else:
                referee.move_at_random(game, game, log)
            referee.pay(game, 1.0, 1.0, rewards)
            paid, moves = 0.0, moves + 1
            for reward in rewards:
                paid += reward
            broken = 6 if abs(paid) > 1e-5 else _broken_state(game)
            if broken:
                return broken, moves
    return 0, moves


def soak(games: int, seed: int = 0, games_a_table: int = GAMES_A_TABLE) -> int:
    """Returns the moves made, or raises."""
    chance, moves = random.Random(seed), 0
    for table in range(-(-games // games_a_table)):
        rules = random_rules(chance)
        layout, batch = layout_of(rules), Batch(rules, games_a_table, seed + table, None)
        batch.reset()
        buffers = np.zeros(rules.players, np.float32), np.zeros(layout.width, np.float32)
        offsets = layout.table_width + layout.seat["chance"].start, layout.seat_width
        broken, made = _play_out(batch.games, new_logs(1, 1)[0], *buffers, *offsets)
        if broken:
            raise AssertionError(
                f"it is not true that {BROKEN[broken]}: {rules}, batch seed {seed + table}"
            )
        moves += made
    return moves


if __name__ == "__main__":
    total, started = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000, time.monotonic()
    print(
        f"{total:,} games, {soak(total):,} moves, no fault, in {time.monotonic() - started:.0f} s"
    )
