"""What the engine asks of a rule set. A body here is the default.

A hook that takes `public` has public facts and one hand alone, so it cannot leak a card.
One that takes a `game` is the referee's.
"""

from .intrinsics import lowest
from .records import Array, Record
from .rule_set import hook


@hook
def note_deal(public: Record) -> None:
    """Set the rule set's own fields for a new hand. `scores` are still those of the last."""


@hook
def settle(game: Record, log: Array) -> None:
    """Do all that involves no choice, and set `game.seat`."""
    game.seat = game.public.turn


@hook
def open_hand(game: Record, log: Array) -> None:
    """Go from the deal to the first choice."""
    settle(game, log)


@hook
def seat_to_move(public: Record, seat: int, hand: int) -> int:
    """Whose turn it is, as far as one seat can tell."""
    return public.turn


@hook
def legal(public: Record, seat: int, hand: int) -> tuple[int, int]:
    """The cards that a seat may name, and the blocks of the action space in which it may."""
    raise NotImplementedError


@hook
def name_card(game: Record, log: Array, block: int, card: int) -> None:
    """Make a legal move, and settle."""
    raise NotImplementedError


@hook
def forfeit(game: Record, log: Array) -> None:
    """What an illegal move comes to."""
    cards, blocks = legal(game.public, game.seat, game.hands[game.seat])
    name_card(game, log, lowest(blocks), lowest(cards))


@hook
def score(public: Record, seat: int, hand: int) -> int:
    """A seat's score. `hand` is empty if the one who asks cannot see it."""
    return public.scores[seat]


@hook
def merit(game: Record, seat: int) -> int:
    """The seats with the most of this win."""
    return score(game.public, seat, game.hands[seat])


@hook
def plays_again(game: Record, tied: bool) -> bool:
    """Whether another hand follows. If so, leave in `scores` what carries over."""
    return False


@hook
def encode(public: Record, seat: int, hand: int, at: Record, out: Array) -> None:
    """Write each of the spec's parts, which `at` locates by name."""
    raise NotImplementedError


@hook
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    """Note an event from outside and return 0, or return the spec's code for its fault."""
    raise NotImplementedError


@hook
def end_replay(public: Record) -> int:
    """After the last event from outside: 0, or the code of a fault."""
    return 0


@hook
def constrain_deck(
    view: Record, constraints: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    """Note what replayed events prove. Returns a clash's kind, event, seat and card, or zeros."""
    raise NotImplementedError
