"""The functions that a rule set implements. Each body here is the default.

A hook that takes `public` gets only the public record and one hand, so it cannot leak a card.
A hook that takes `game` acts as the referee, and sees every hand.
"""

from .intrinsics import lowest
from .records import Array, Record
from .rule_set import hook


@hook
def note_deal(public: Record) -> None:
    """Set the rule set's own fields for a new hand. `scores` are still the previous hand's."""


@hook
def settle(game: Record, log: Array) -> None:
    """Do everything that needs no decision, and set `game.seat` to the next seat to decide."""
    game.seat = game.public.turn


@hook
def open_hand(game: Record, log: Array) -> None:
    """Go from the deal to the first decision."""
    settle(game, log)


@hook
def seat_to_move(public: Record, seat: int, hand: int) -> int:
    """The seat to move, as far as the observer `seat` can tell."""
    return public.turn


@hook
def legal(public: Record, seat: int, hand: int) -> tuple[int, int]:
    """Two bit sets: the cards that the seat may name, and the action blocks that it may use.

    An action is `block * cards + card`. If a move names a seat, block 0 is the seat to the left.
    Otherwise there is only block 0.
    """
    raise NotImplementedError


@hook
def name_card(game: Record, log: Array, block: int, card: int) -> None:
    """Apply a legal move. It must set `game.seat`, either directly or by calling `settle`."""
    raise NotImplementedError


@hook
def forfeit(game: Record, log: Array) -> None:
    """Apply the effect of an illegal move. By default, the first legal move is played instead."""
    cards, blocks = legal(game.public, game.seat, game.hands[game.seat])
    name_card(game, log, lowest(blocks), lowest(cards))


@hook
def score(public: Record, seat: int, hand: int) -> int:
    """A seat's score. `hand` is empty if the observer cannot see it."""
    return public.scores[seat]


@hook
def merit(game: Record, seat: int) -> int:
    """The number that decides the winners: the seats with the highest value win."""
    return score(game.public, seat, game.hands[seat])


@hook
def plays_again(game: Record, tied: bool) -> bool:
    """Whether another hand follows. If so, set `scores` to the points that carry over."""
    return False


@hook
def encode(public: Record, seat: int, hand: int, offsets: Record, out: Array, /) -> None:
    """Write each part of the observation. `offsets.NAME` is where a part starts."""
    raise NotImplementedError


@hook
def rate_move(public: Record, seat: int, hand: int, block: int, card: int) -> int:
    """Rate a legal move. A game that implements this gets an `expert`, which makes a best move."""
    return 0


@hook
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    """Apply an event from a user's position. Returns 0, or the spec's code for its error."""
    raise NotImplementedError


@hook
def end_replay(public: Record) -> int:
    """Called after a position's last event. Returns 0, or the spec's code for an error."""
    return 0


@hook
def constrain_deck(
    view: Record, constraints: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    """Add to `constraints` what the events prove about the hidden cards.

    `whole` is true if these are all of the position's events, and false for only the first ones.
    `with_hand` is true if the observer's current hand is also evidence. If the events contradict
    each other, return the conflict's kind, event index, seat and card. Otherwise return zeros.
    """
    raise NotImplementedError
