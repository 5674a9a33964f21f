"""A rule set that shared code has never heard of. Play any card; the highest takes a trick."""

from parlour.envs.engine import hooks
from parlour.envs.engine.deal_sampler import CANNOT_HOLD, FITS, note_giving_up
from parlour.envs.engine.encoding import put, put_cards, seat_block
from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import jit
from parlour.envs.engine.log import DEAL, log_event
from parlour.envs.engine.records import MAX_SEATS, NO_CARD, NOBODY, seat_after
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.spec import Deck, GameSpec, Part, Setup
from parlour.envs.spec.options import number
from parlour.envs.spec.positions import ALREADY_DOWN, OUT_OF_TURN, EventType

TRICKS = RuleSet("tricks", public=[("highest", "i8"), ("taker", "i8")])
THROW = DEAL + 1


@TRICKS.implements(hooks.note_deal)
def note_deal(public):
    public.highest = NO_CARD
    for seat in range(MAX_SEATS):
        public.scores[seat] = 0


@TRICKS.implements(hooks.legal)
def legal(public, seat, hand):
    return hand * (public.turn == seat), 1


@jit
def note_throw(public, seat, card):
    public.down |= 1 << card
    public.sizes[seat] -= 1
    public.turn = seat_after(public.rules, seat, 1)
    if card > public.highest:
        public.highest, public.taker = card, seat
    if count(public.down) % public.rules.players == 0:
        public.scores[public.taker] += 1
        public.finished = public.sizes[seat] == 0
        public.turn, public.highest = NOBODY if public.finished else public.taker, NO_CARD


@TRICKS.implements(hooks.name_card)
def throw(game, log, block, card):
    game.hands[game.seat] ^= 1 << card
    log_event(game, log, THROW, game.seat, NOBODY, card)
    note_throw(game.public, game.seat, card)
    game.unpaid[game.public.taker] += game.public.highest == NO_CARD
    game.seat = game.public.turn


@TRICKS.implements(hooks.encode)
def encode(public, seat, hand, at, out):
    put_cards(out, at.hand, hand, public.rules.cards)
    put(out, at.highest, (public.highest + 1) / public.rules.cards)
    for step in range(public.rules.players):
        put(
            out,
            seat_block(at, step) + at.tricks,
            public.scores[seat_after(public.rules, seat, step)] / 8,
        )


@TRICKS.implements(hooks.replay_event)
def replay_event(public, event, before, observer):
    if event.seat != public.turn:
        return OUT_OF_TURN
    if public.down >> event.card & 1:
        return ALREADY_DOWN
    note_throw(public, event.seat + 0, event.card + 0)
    return 0


@TRICKS.implements(hooks.constrain_deck)
def constrain_deck(view, constraints, events, whole, with_hand):
    for index, event in enumerate(events):
        if note_giving_up(constraints, event.seat + 0, 1 << event.card) != NO_CARD:
            return CANNOT_HOLD, index, event.seat + 0, event.card + 0
    return FITS, 0, 0, 0


class Tricks(GameSpec):
    name, title, env_id = "tricks", "Tricks", "parlour/Tricks-v0"
    compiled, move_type = TRICKS, "throw"

    def __init__(self):
        self.options = {"colours": number("Colours in the deck", 3, 4)}
        self.event_types = {
            "throw": EventType({THROW: "throw"}, "throws {card}".format_map, ("card",))
        }

    def set_up(self, players, options):
        deck = Deck(("Red", "Green", "Blue", "Gold")[: options["colours"]], ("1", "2", "3", "4"))
        deck.check_seats(players, "colours")
        return Setup(players, options, deck, len(deck.cards), hand_size=len(deck.cards) // players)

    def parts(self, setup, families, roles):
        return [
            Part("table", "hand", families * roles, "The observer's cards"),
            Part("table", "highest", 1, "The card to beat"),
            Part("seat", "tricks", 1, "Tricks taken / 8"),
        ]

    def legal_mask(self, seen, deck):
        return seen["hand"]
