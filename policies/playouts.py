"""What each Sevens move gains over `expert`'s, if `expert` plays on from there in every seat."""

import numpy as np

from ..envs import Batch
from ..envs.dealing import new_logs
from ..envs.kernels import referee
from ..envs.kernels.chance import below
from ..envs.kernels.intrinsics import count, lowest, scratch
from ..envs.kernels.jit import inlined, jit, kernel
from ..envs.kernels.state import MAX_CARDS, NOBODY, Array, Record
from .heuristics import EXPERT, rate_play


def gains_over_expert(batch: Batch, rows: Array, deals: int, stream: Array) -> Array:
    """The mover's chance to win after each legal card, less that after `expert`'s: rows x cards.

    Every card is tried on the same deals: the true one, then others that the mover could not tell
    from it. So this is for a teacher, never for a bot.
    """
    gains = np.zeros((len(rows), MAX_CARDS), np.float32)
    spare, log = batch.rules.blank_games(2), new_logs(1, 1)[0]
    _play_out(batch.games, rows, deals, stream, spare, log, gains)
    return gains


@kernel
def _play_out(
    games: Array, rows: Array, deals: int, stream: Array, spare: Array, log: Array, gains: Array
) -> None:
    for index, row in enumerate(rows):
        spare[0] = games[row]
        dealt, seat = spare[0], games[row].seat
        for deal in range(deals):
            if deal:
                _stir_unseen_cards(stream[0], dealt)
            dealt.random = np.uint64(stream[0].random)  # The later hands of a match differ too.
            cards = dealt.hands[seat] & dealt.table.playable
            while cards:
                spare[1] = spare[0]
                won = _winners_after(spare[1], log, lowest(cards))
                gains[index, lowest(cards)] += (won >> seat & 1) / count(won) / deals
                cards &= cards - 1
        usual = gains[index, _experts_card(games[row])]
        for card in range(MAX_CARDS):
            gains[index, card] -= usual


@jit
def _stir_unseen_cards(stream: Record, game: Record) -> None:
    """Swap cards between the other seats, wherever their knocks allow it."""
    cards, holders, unseen = scratch(np.int64, MAX_CARDS), scratch(np.int64, MAX_CARDS), 0
    for seat in range(game.table.rules.players):
        hand = 0 if seat == game.seat else game.hands[seat]
        while hand:
            cards[unseen], holders[unseen] = hand & -hand, seat
            hand, unseen = hand & (hand - 1), unseen + 1
    for first in range(unseen):
        second = below(stream, unseen)
        one, other = holders[first], holders[second]
        if not (game.table.lacks[one] & cards[second] or game.table.lacks[other] & cards[first]):
            game.hands[one] ^= cards[first] ^ cards[second]
            game.hands[other] ^= cards[first] ^ cards[second]
            holders[first], holders[second] = other, one


@inlined
def _winners_after(game: Record, log: Array, card: int) -> int:
    referee.move(game, log, card)
    while game.seat != NOBODY:
        referee.move(game, log, _experts_card(game))
    return referee.winners(game.table)


@inlined
def _experts_card(game: Record) -> int:
    hand = game.hands[game.seat]
    cards, best = hand & game.table.playable, -(1 << 30)
    while cards:
        # Ties fall differently in each hand, and alike wherever that hand comes up again.
        tie_break = (hand + lowest(cards)) * 0x1E3779B97F4A7C15 >> 40 & 63
        worth = rate_play(EXPERT + 0, game.table, hand, lowest(cards))
        best = max(best, (worth * 64 + tie_break) * 64 + lowest(cards))
        cards &= cards - 1
    return best & 63
