"""Check invariants in random games under all rules: python -m parlour.scripts.checks.soak."""

import contextlib
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from parlour.envs import GAMES, Batch, ParlourError, Rules, layout_of
from parlour.envs.engine import referee
from parlour.envs.engine.encoding import observe, seat_block
from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.log import new_logs
from parlour.envs.engine.records import NOBODY, Array, Record, all_cards, seat_after
from parlour.envs.engine.rule_set import hook
from parlour.envs.engine.streams import below
from parlour.envs.games.asking.rules import ASKING, askable, complete_families, families_touched
from parlour.envs.games.sevens.rules import SEVENS
from parlour.envs.spec.catalog import spec_of
from parlour.envs.spec.layout import plan_of
from parlour.envs.spec.options import Option
from parlour.envs.spec.rules import PLAYERS

GAMES_A_TABLE = 5000
BROKEN = (
    "",
    "cards are conserved",
    "sizes match the hands",
    "deductions are true",
    "the rule set's own invariants hold",
    "the mover has a move",
    "rewards sum to zero",
    "sure estimates are true",
)
_RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
# Random values for options that are not simple flags or choices. `Rules` refuses bad combinations.
_VALUES: dict[str, Callable[[random.Random], Any]] = {
    "families": lambda chance: chance.choice(
        [size := chance.randint(2, 15), [f"Kin {n}" for n in range(size)]]
    ),
    "roles": lambda chance: chance.randint(2, 6),
    "hand_size": lambda chance: chance.choice(["all", 1, 2, chance.randint(1, 30)]),
    "stall_limit": lambda chance: chance.choice([1, 5, 40, 2000]),
    "ranks": lambda chance: chance.sample(_RANKS, chance.randint(3, 13)),
    "start": lambda chance: chance.choice(
        ["7D", "domino", "any_seven", chance.choice(_RANKS) + "H"]
    ),
}


def _random_value(chance: random.Random, name: str, option: Option) -> Any:
    if name in _VALUES:
        return _VALUES[name](chance)
    return chance.choice(
        list(option.choices) or ([True, False] if option.kind == "flag" else [1, 2, 3])
    )


def random_rules(
    chance: random.Random, game: str | None = None, players: int | None = None
) -> Rules:
    """Draw a valid configuration at random."""
    spec, players = spec_of(game or chance.choice(list(GAMES))), players or chance.choice(PLAYERS)
    while True:
        options = {
            name: _random_value(chance, name, option)
            for name, option in spec.options.items()
            if chance.random() < 0.6
        }
        with contextlib.suppress(ParlourError):
            return Rules.of(spec.name, players, **options)


@hook
def _estimated(public: Record, hand: int) -> int:
    """The cards for which an observer with this hand gets the `chance` part of `knowledge`."""
    return 0


@ASKING.implements(_estimated)
def _askable(public: Record, hand: int) -> int:
    return askable(public.rules, hand)


@SEVENS.implements(_estimated)
def _unseen(public: Record, hand: int) -> int:
    return all_cards(public.rules) & ~public.down & ~hand


@hook
def _is_consistent(game: Record) -> bool:
    """Whether the rule set's own invariants hold."""
    return True


@ASKING.implements(_is_consistent)
def _families_are_consistent(game: Record) -> bool:
    """No hand has a whole family, and each seat holds a card of every family that it showed."""
    rules = game.public.rules
    for seat in range(rules.players):
        hand, shown = game.hands[seat], game.public.shown[seat]
        false_proofs = families_touched(rules, shown) ^ families_touched(rules, shown & hand)
        if false_proofs or complete_families(rules, hand):
            return False
    return True


@jit
def _broken_state(game: Record) -> int:
    public, rules = game.public, game.public.rules
    seen, total = public.down, count(public.down) + public.pile
    for place in range(rules.cards - public.pile, rules.cards):
        seen |= 1 << game.deck[place]
    for seat in range(rules.players):
        hand = game.hands[seat]
        seen, total = seen | hand, total + count(hand)
        if count(hand) != public.sizes[seat]:
            return 2
        if public.holds[seat] & ~hand or public.lacks[seat] & hand:
            return 3
    if seen != all_cards(rules) or total != rules.cards:
        return 1
    if not _is_consistent(game):
        return 4
    cards, blocks = referee.choices_of(game)
    return 5 if game.seat != NOBODY and not (cards and blocks) else 0


@jit
def _estimates_hold(game: Record, seen: Array, offsets: Record, chances: int) -> bool:
    rules, rated = game.public.rules, _estimated(game.public, game.hands[game.seat])
    for step in range(1, rules.players):
        theirs = game.hands[seat_after(rules, game.seat, step)]
        for card in range(rules.cards):
            if rated >> card & 1:
                chance = seen[seat_block(offsets, step) + chances + card]
                if not 0 <= chance <= 1 or chance == 1 - (theirs >> card & 1):
                    return False
    return True


@kernel
def _play_out(
    games: Array, log: Array, rewards: Array, seen: Array, plan: Array, chances: int
) -> tuple[int, int]:
    """Returns the first broken invariant's index in `BROKEN` (or 0), and the number of moves."""
    moves = 0
    for game in games:
        while game.seat != NOBODY:
            if below(game, 16) == 0:
                observe(game, log, game.seat, plan[0], seen)
                if not _estimates_hold(game, seen, plan[0], chances):
                    return 7, moves
            if below(game, 50) == 0:
                referee.forfeit(game, log)
            else:
                referee.move_at_random(game, game, log)
            referee.pay(game, 1.0, 1.0, rewards)
            paid, moves = 0.0, moves + 1
            for reward in rewards:
                paid += reward
            broken = 6 if abs(paid) > 1e-4 else _broken_state(game)
            if broken:
                return broken, moves
    return 0, moves


def soak(
    games: int, seed: int = 0, games_a_table: int = GAMES_A_TABLE, game: str | None = None
) -> int:
    """Returns the number of moves made. Raises `AssertionError` if an invariant is broken."""
    chance, moves = random.Random(seed), 0
    for table in range(-(-games // games_a_table)):
        rules = random_rules(chance, game)
        layout, batch = layout_of(rules), Batch(rules, games_a_table, seed + table, None)
        batch.reset()
        buffers = np.zeros(rules.players, np.float32), np.zeros(layout.width, np.float32)
        offsets = plan_of(rules, layout).offsets, layout.seat.get("chance", slice(0, 0)).start
        broken, made = _play_out(batch._games, new_logs(1, 1)[0], *buffers, *offsets)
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
