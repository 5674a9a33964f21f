"""The rules of Happy Families and 7 Familles, and what each event proves about the hands.

Cards are *down* once their family has been laid. A *foul* is a forfeited illegal move.

The `note_` functions update the public record from one event, in play or in a position's replay.
"""

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count, members
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.log import DRAW, FAMILY, FOUL, HIT, LUCKY_DRAW, MISS, log_event
from parlour.envs.engine.records import (
    MAX_CARDS,
    MAX_SEATS,
    NO_CARD,
    NOBODY,
    Array,
    Record,
    all_cards,
    divide,
    family_cards,
    seat_after,
)
from parlour.envs.engine.referee import side_total
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.engine.simd import LANES

MOST_FAMILIES, MOST_ROLES = 15, 6  # Limits of `put_few`, and of a vector's lanes.
MOST_HANDS = 100  # A game must end even if every hand is a tie.

ASKING = RuleSet(
    "asking",
    rules=[
        ("stall_limit", "i4"),
        ("asked_goes_next", "?"),
        ("lucky_draw", "?"),
        ("fishing_penalty", "?"),
        ("replacements", "?"),
        ("open_memory", "?"),
        ("replay_ties", "?"),
    ],
    public=[
        ("drawer", "i8"),  # The seat that must draw next, or NOBODY.
        ("wanted", "i8"),  # The card that the drawer asked for and did not get.
        ("quiet", "i8"),  # Asks and fouls since the last family or draw.
        ("draws", "i1", MAX_SEATS),
        ("shown", "i8", MAX_SEATS),  # The seat holds at least one of each family's cards here.
        ("asked", "i8", MAX_SEATS),
        ("denied", "i8", MAX_SEATS),  # Like `lacks`, but not cleared when the seat draws.
        # The seat's `draws` when it last lacked each card. The padding is for vector loads.
        ("denied_at", "i1", (MAX_SEATS, MAX_CARDS + LANES)),
    ],
)


@inlined
def families_touched(rules: Record, cards: int) -> int:
    """Return a bit set of the first card of each family that has any card in `cards`."""
    cards |= cards >> 1
    cards |= cards >> min(rules.family_size - 2, 2)
    cards |= cards >> max(rules.family_size - 4, 0)
    return cards & rules.family_firsts


@inlined
def askable(rules: Record, hand: int) -> int:
    return families_touched(rules, hand) * family_cards(rules, 0) & ~hand


@ASKING.implements(hooks.note_deal)
def note_deal(public: Record) -> None:
    public.drawer, public.wanted, public.quiet = NOBODY, NO_CARD, 0
    for seat in range(MAX_SEATS):
        public.scores[seat] = public.draws[seat] = 0
        public.shown[seat] = public.asked[seat] = public.denied[seat] = 0


@ASKING.implements(hooks.seat_to_move)
def seat_to_move(public: Record, seat: int, hand: int) -> int:
    return public.turn if public.drawer == NOBODY else public.drawer


@ASKING.implements(hooks.legal)
def legal(public: Record, seat: int, hand: int) -> tuple[int, int]:
    """Block 0 of the action space asks the seat to the left."""
    if public.turn != seat or public.drawer != NOBODY:
        return 0, 0
    targets = 0
    for step in range(1, public.rules.players):
        targets |= (public.sizes[seat_after(public.rules, seat, step)] > 0) << (step - 1)
    return askable(public.rules, hand), targets


@inlined
def is_lucky(public: Record, card: int) -> bool:
    return public.rules.lucky_draw and card == public.wanted and card != NO_CARD


@inlined
def note_ask(public: Record, seat: int, target: int, card: int, given: bool) -> None:
    remember_ask(public, seat, target, card, given)
    public.begun = True
    public.quiet += 1
    if given:
        public.sizes[seat] += 1
        public.sizes[target] -= 1
    else:
        public.turn = target if public.rules.asked_goes_next else seat_after(public.rules, seat, 1)
        if public.pile:
            public.drawer, public.wanted = seat, card


@jit
def note_draw(public: Record, seat: int, lucky: bool) -> None:
    public.draws[seat] += 1
    public.lacks[seat] = 0
    if lucky:
        remember_holder(public, seat, public.wanted)
        public.turn = seat
    elif is_lucky(public, public.wanted):  # The seat would have shown the card if it had drawn it.
        remember_lack(public, seat, public.wanted)
    public.drawer, public.wanted = NOBODY, NO_CARD
    public.begun = True
    public.quiet = 0
    public.pile -= 1
    public.sizes[seat] += 1


@jit
def note_family(public: Record, seat: int, family: int) -> None:
    cards = family_cards(public.rules, family)
    public.located &= ~cards
    for other in range(len(public.holds)):
        public.holds[other] &= ~cards
        public.shown[other] &= ~cards
    public.down |= cards
    public.laid[seat] |= 1 << family
    public.sizes[seat] -= public.rules.family_size
    public.scores[seat] += 1
    public.quiet = 0
    if public.rules.replacements and public.begun and public.pile:
        public.drawer = seat


@inlined
def note_foul(public: Record, seat: int) -> None:
    public.begun = True
    public.quiet += 1
    public.turn = seat_after(public.rules, seat, 1)


@inlined
def advance(public: Record) -> None:
    """Skip seats until one can ask or must draw, and end the hand if it is over."""
    if public.drawer != NOBODY:
        return
    if public.down != all_cards(public.rules):
        in_hands = public.rules.cards - public.pile - count(public.down)
        while not 0 < public.sizes[public.turn] < in_hands:
            idle, public.turn = public.turn, seat_after(public.rules, public.turn, 1)
            if public.pile:
                public.drawer = idle
                return
        if public.quiet < public.rules.stall_limit:
            return
        public.stalled = True
    public.finished, public.turn = True, NOBODY


@inlined
def complete_families(rules: Record, hand: int) -> int:
    """The first card of each family that is complete in the hand."""
    return rules.family_firsts & ~families_touched(rules, ~hand)


@jit
def lay_down(game: Record, log: Array, seat: int) -> None:
    rules = game.public.rules
    for first in members(complete_families(rules, game.hands[seat])):
        family = first // rules.family_size
        game.hands[seat] &= ~family_cards(rules, family)
        game.unpaid[seat] += game.public.begun
        log_event(game, log, FAMILY, seat, NOBODY, family)
        note_family(game.public, seat, family)


@jit
def draw(game: Record, log: Array, seat: int) -> None:
    card = game.deck[game.public.rules.cards - game.public.pile] + 0
    lucky = is_lucky(game.public, card)
    game.hands[seat] |= 1 << card
    log_event(game, log, LUCKY_DRAW if lucky else DRAW, seat, NOBODY, card)
    note_draw(game.public, seat, lucky)
    lay_down(game, log, seat)


@ASKING.implements(hooks.settle)
def settle(game: Record, log: Array) -> None:
    public = game.public
    advance(public)
    while public.drawer != NOBODY:
        draw(game, log, public.drawer)
        advance(public)
    game.seat = public.turn


@ASKING.implements(hooks.open_hand)
def open_hand(game: Record, log: Array) -> None:
    public = game.public
    for step in range(1, public.rules.players + 1):
        lay_down(game, log, seat_after(public.rules, public.dealer, step))
    hooks.settle(game, log)


@ASKING.implements(hooks.name_card)
def ask(game: Record, log: Array, block: int, card: int) -> None:
    seat = game.seat
    target = seat_after(game.public.rules, seat, block + 1)
    given = game.hands[target] >> card & 1 == 1
    log_event(game, log, HIT if given else MISS, seat, target, card)
    note_ask(game.public, seat, target, card, given)
    if given:
        game.hands[target] ^= 1 << card
        game.hands[seat] ^= 1 << card
        if complete_families(game.public.rules, game.hands[seat]):
            lay_down(game, log, seat)
    hooks.settle(game, log)


@ASKING.implements(hooks.forfeit)
def foul(game: Record, log: Array) -> None:
    log_event(game, log, FOUL, game.seat, NOBODY, NO_CARD)
    note_foul(game.public, game.seat)
    hooks.settle(game, log)


@ASKING.implements(hooks.merit)
def families_of_side(game: Record, seat: int) -> int:
    return side_total(game.public.rules, game.public.scores, seat)


@ASKING.implements(hooks.plays_again)
def replays_tie(game: Record, tied: bool) -> bool:
    public = game.public
    allowed = public.rules.replay_ties and public.hands_played + 1 < MOST_HANDS
    return allowed and tied and not public.stalled


@inlined
def remember_lack(public: Record, seat: int, card: int) -> None:
    public.lacks[seat] |= 1 << card
    public.shown[seat] &= ~(1 << card)
    public.denied[seat] |= 1 << card
    public.denied_at[seat, card] = public.draws[seat]


@inlined
def remember_holder(public: Record, seat: int, card: int) -> None:
    bit = 1 << card
    for other in range(len(public.holds)):
        public.holds[other] &= ~bit
        public.shown[other] &= ~bit
    public.holds[seat] |= bit
    public.lacks[seat] &= ~bit
    public.located |= bit


@inlined
def remember_ask(public: Record, seat: int, target: int, card: int, given: bool) -> None:
    family = family_cards(public.rules, divide(card, public.rules.family_size)[0])
    public.asked[seat] |= 1 << card
    remember_lack(public, seat, card)
    # An earlier proof that the seat holds this family is at least as precise as this one.
    if not (public.holds[seat] | public.shown[seat]) & family:
        public.shown[seat] |= family & ~public.located & ~public.lacks[seat]
    if given:
        if public.shown[target] >> card & 1:  # The target may now hold none of this family.
            public.shown[target] &= ~family
        remember_holder(public, seat, card)
    else:
        remember_lack(public, target, card)
