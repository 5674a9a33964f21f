"""A rule set that shared code has never heard of. Play any card; the highest takes a trick."""

from parlour.envs import kit
from parlour.envs.kit import NO_CARD, NOBODY, hooks

TRICKS = kit.RuleSet("tricks", public=[("highest", "i8"), ("taker", "i8")])
THROW = kit.OWN_KINDS


@TRICKS.implements(hooks.note_deal)
def note_deal(public):
    public.highest = NO_CARD
    for seat in range(kit.MAX_SEATS):
        public.scores[seat] = 0


@TRICKS.implements(hooks.legal)
def legal(public, seat, hand):
    return hand * (public.turn == seat), 1


@kit.jit
def note_throw(public, seat, card):
    public.down |= 1 << card
    public.sizes[seat] -= 1
    public.turn = kit.seat_after(public.rules, seat, 1)
    if card > public.highest:
        public.highest, public.taker = card, seat
    if kit.count(public.down) % public.rules.players == 0:
        public.scores[public.taker] += 1
        public.finished = public.sizes[seat] == 0
        public.turn, public.highest = NOBODY if public.finished else public.taker, NO_CARD


@TRICKS.implements(hooks.name_card)
def throw(game, log, block, card):
    game.hands[game.seat] ^= 1 << card
    kit.log_event(game, log, THROW, game.seat, NOBODY, card)
    note_throw(game.public, game.seat, card)
    game.unpaid[game.public.taker] += game.public.highest == NO_CARD
    game.seat = game.public.turn


@TRICKS.implements(hooks.encode)
def encode(public, seat, hand, offsets, out):
    kit.put_cards(out, offsets.hand, hand, public.rules.cards)
    kit.put(out, offsets.highest, (public.highest + 1) / public.rules.cards)
    for step in range(public.rules.players):
        kit.put(
            out,
            kit.seat_block(offsets, step) + offsets.tricks,
            public.scores[kit.seat_after(public.rules, seat, step)] / 8,
        )


@TRICKS.implements(hooks.replay_event)
def replay_event(public, event, before, observer):
    if event.seat != public.turn:
        return kit.OUT_OF_TURN
    if public.down >> event.card & 1:
        return kit.ALREADY_DOWN
    note_throw(public, event.seat + 0, event.card + 0)
    return 0


@TRICKS.implements(hooks.constrain_deck)
def constrain_deck(view, constraints, events, whole, with_hand):
    for index, event in enumerate(events):
        if kit.note_giving_up(constraints, event.seat + 0, 1 << event.card) != NO_CARD:
            return kit.CANNOT_HOLD, index, event.seat + 0, event.card + 0
    return kit.FITS, 0, 0, 0


class Tricks(kit.GameSpec):
    name, compiled, move_type = "tricks", TRICKS, "throw"

    def __init__(self):
        self.options = {"colours": kit.number("Colours in the deck", 3, 4)}
        self.event_types = {
            "throw": kit.EventType({THROW: "throw"}, "throws {card}".format_map, ("card",))
        }

    def set_up(self, players, options):
        deck = kit.Deck(
            ("Red", "Green", "Blue", "Gold")[: options["colours"]], ("1", "2", "3", "4")
        )
        deck.check_seats(players, "colours")
        return kit.Setup(
            players, options, deck, len(deck.cards), hand_size=len(deck.cards) // players
        )

    def parts(self, setup, families, roles):
        return [
            kit.Part("table", "hand", families * roles, "The observer's cards"),
            kit.Part("table", "highest", 1, "The card to beat"),
            kit.Part("seat", "tricks", 1, "Tricks taken / 8"),
        ]

    def legal_mask(self, seen, deck):
        return seen["hand"]
