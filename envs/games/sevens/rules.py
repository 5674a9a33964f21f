"""The rules of Sevens. `scores` holds the totals of earlier hands.

Each suit's played cards form a *row*. The *pivot* is the rank that starts every row, usually the
seven. Cards that have been played are *down*. To *knock* is to pass.

The `note_` functions update the public record from one event, in play or in a position's replay.
"""

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.log import PASS, PLAY, log_event
from parlour.envs.engine.records import NO_CARD, NOBODY, Array, Record, divide, seat_after
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.spec import Deck

NO_RANK = -1

SEVENS = RuleSet(
    "sevens",
    rules=[
        ("opening", "i8"),  # The cards that may be played first.
        ("hands", "i2"),
        ("knocks_first", "?"),  # The first player may have no opening card, and then knocks.
        ("holder_starts", "?"),
        ("seven_of_diamonds", "?"),
        ("pips", "?"),
    ],
    public=[("playable", "i8"), ("pivot", "i8")],  # The pivot is NO_RANK until a card is played.
)


@inlined
def row_ends(lowest_cards: int, ranks: int, down: int, pivot: int) -> int:
    """The cards that may be played next. Uncompiled code calls this too."""
    highest_cards = lowest_cards << (ranks - 1)
    neighbours = (down & ~highest_cards) << 1 | (down & ~lowest_cards) >> 1
    return (lowest_cards << pivot | neighbours) & ~down


@inlined
def rank_of(rules: Record, card: int) -> int:
    return divide(card, rules.family_size)[1]


@SEVENS.implements(hooks.note_deal)
def note_deal(public: Record) -> None:
    public.playable, public.pivot = public.rules.opening, NO_RANK
    if public.rules.holder_starts:
        public.turn = NOBODY


@SEVENS.implements(hooks.seat_to_move)
def seat_to_move(public: Record, seat: int, hand: int) -> int:
    if public.turn == NOBODY and not public.finished and hand & public.playable:
        return seat
    return public.turn


@SEVENS.implements(hooks.legal)
def legal(public: Record, seat: int, hand: int) -> tuple[int, int]:
    if hooks.seat_to_move(public, seat, hand) != seat:
        return 0, 0
    return hand & public.playable, 1


@inlined
def note_play(public: Record, seat: int, card: int) -> None:
    rules = public.rules
    if not public.begun:
        public.begun, public.pivot = True, rank_of(rules, card)
    public.down |= 1 << card
    public.laid[seat] |= 1 << card
    public.playable = row_ends(rules.family_firsts, rules.family_size, public.down, public.pivot)
    public.sizes[seat] -= 1
    public.finished = public.sizes[seat] == 0
    public.turn = NOBODY if public.finished else seat_after(rules, seat, 1)


@inlined
def note_knock(public: Record, seat: int) -> None:
    public.lacks[seat] |= public.playable
    public.turn = seat_after(public.rules, seat, 1)


@inlined
def knock_until_a_seat_can_play(game: Record, log: Array) -> None:
    public = game.public
    while not public.finished and not game.hands[public.turn] & public.playable:
        log_event(game, log, PASS, public.turn, NOBODY, NO_CARD)
        note_knock(public, public.turn)
    game.seat = public.turn


@SEVENS.implements(hooks.settle)
def settle(game: Record, log: Array) -> None:
    public = game.public
    if public.begun or not public.rules.holder_starts:
        knock_until_a_seat_can_play(game, log)
        return
    for seat in range(public.rules.players):
        if game.hands[seat] & public.playable:
            game.seat = seat


@SEVENS.implements(hooks.name_card)
def play(game: Record, log: Array, block: int, card: int) -> None:
    rules = game.public.rules
    game.hands[game.seat] ^= 1 << card
    game.unpaid[game.seat] += 1 + (rank_of(rules, card) if rules.pips else 0)
    log_event(game, log, PLAY, game.seat, NOBODY, card)
    note_play(game.public, game.seat, card)
    knock_until_a_seat_can_play(game, log)


@SEVENS.implements(hooks.score)
def score(public: Record, seat: int, hand: int) -> int:
    rules = public.rules
    if not rules.pips:
        return public.scores[seat] + public.sizes[seat]
    total = public.scores[seat] + 0
    for rank in range(rules.family_size):
        total += (rank + 1) * count(hand >> rank & rules.family_firsts)
    return total


@SEVENS.implements(hooks.merit)
def lowest_wins(game: Record, seat: int) -> int:
    return -hooks.score(game.public, seat, game.hands[seat])


@SEVENS.implements(hooks.plays_again)
def match_goes_on(game: Record, tied: bool) -> bool:
    public = game.public
    if public.hands_played + 1 >= public.rules.hands:
        return False
    for seat in range(public.rules.players):
        public.scores[seat] = hooks.score(public, seat, game.hands[seat])
    return True


def most_points(deck: Deck, players: int, scoring: str) -> int:
    """The highest score that a seat can get in one hand."""
    suits, ranks = deck.shape
    held = -(-suits * ranks // players)
    return sum(ranks - place // suits for place in range(held)) if scoring == "pips" else held
