"""The parts of an observation, and the hook that writes them."""

import numpy as np

from parlour.envs.engine import hooks
from parlour.envs.engine.encoding import KNOWLEDGE, put, put_cards, put_few, seat_block
from parlour.envs.engine.intrinsics import bits, count, lowest, members, scratch
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array, Record, all_cards, family_cards, seat_after
from parlour.envs.spec import Part, Setup
from parlour.envs.spec.order import order_cards
from parlour.envs.spec.sorting import FEW, WIDE, break_ties, rank

from .rules import SEVENS, most_points

TOTAL_SCALE = 100


def parts_for(setup: Setup, suits: int, ranks: int) -> list[Part]:
    cards = suits * ranks
    flags = (
        "Three numbers, each 0 unless stated: 1 if `start` is 7D; 1 for domino or 0.5 for "
        "any_seven; if `hands` is above 1, then 1 for scoring by cards or 0.5 for pips"
    )
    total = f"Its total from earlier hands / {TOTAL_SCALE}"
    points = most_points(setup.deck, setup.players, setup.options["scoring"])
    highest = setup.most_hands * points / TOTAL_SCALE
    knowledge = {
        "played": "The cards that it played",
        "lacks": "Unplayed cards that its knocks show it lacks",
        "chance": "The estimated chance that it holds each card that the observer cannot see",
    }
    return [
        Part("table", "hand", cards, "The observer's cards", per="card"),
        Part("table", "down", cards, "Cards on the table", per="card"),
        Part("table", "playable", cards, "Cards that can be played next, by anyone", per="card"),
        Part("table", "pivot", ranks, "The rank that starts a row, once a card is down"),
        Part("table", "rules", 3, flags),
        Part("table", "hands_left", 1, f"Hands to come after this one / {TOTAL_SCALE}"),
        Part("seat", "size", 1, f"Cards held / {len(setup.deck.cards)}"),
        Part("seat", "total", 1, total, high=highest),
        Part("seat", "to_move", 1, "It is this seat's turn, as far as the observer knows"),
        *(
            Part("seat", name, cards, text, ("knowledge",), per="card")
            for name, text in knowledge.items()
        ),
    ]


@SEVENS.implements(hooks.encode)
def encode(public: Record, seat: int, hand: int, offsets: Record, out: Array) -> None:
    rules, mover = public.rules, hooks.seat_to_move(public, seat, hand)
    deck, per_card = rules.cards, 1 / rules.cards
    put_cards(out, offsets.hand, hand, deck)
    put_cards(out, offsets.down, public.down, deck)
    put_cards(out, offsets.playable, public.playable, deck)
    put_few(out, offsets.pivot, 1 << public.pivot if public.begun else 0, rules.family_size)
    put(out, offsets.rules, rules.seven_of_diamonds)
    put(out, offsets.rules + 1, 1 - rules.holder_starts - 0.5 * rules.knocks_first)
    put(out, offsets.rules + 2, (rules.hands > 1) * (1 - 0.5 * rules.pips))
    put(out, offsets.hands_left, (rules.hands - 1 - public.hands_played) * (1 / TOTAL_SCALE))
    for step in range(rules.players):
        other, block = seat_after(rules, seat, step), seat_block(offsets, step)
        put(out, block + offsets.size, public.sizes[other] * per_card)
        put(out, block + offsets.total, public.scores[other] * (1 / TOTAL_SCALE))
        put(out, block + offsets.to_move, other == mover)
        if offsets.encoding == KNOWLEDGE:
            put_cards(out, block + offsets.played, public.laid[other], deck)
            put_cards(out, block + offsets.lacks, public.lacks[other] & ~public.down, deck)
            hidden = (all_cards(rules) & ~public.down & ~hand) * (other != seat)
            _put_chances(public, seat, other, hidden, out, block + offsets.chance)


@SEVENS.implements(order_cards)
def order_of_cards(
    rules: Record, offsets: Record, seen: Array, hand: int, salt: int, order: Array
) -> None:
    """Order the cards by half rows: the cards below a row's starting card, and those above it.

    The starting cards come first, and then each half, beginning with its next playable card.
    Longer halves come first. Among halves of equal length, those that the observer can play on
    come first, and those of rows not yet started come last.
    """
    suits, ranks, down = rules.families, rules.family_size, bits(seen, offsets.down, rules.cards)
    pivot = lowest(bits(seen, offsets.pivot, ranks) or 1 << ranks // 2)
    playable = hand & bits(seen, offsets.playable, rules.cards)
    rows, halves = scratch(np.int32, FEW), scratch(np.int32, FEW)
    rows[:] = halves[:] = 0
    for suit in range(suits):
        start, held = suit * ranks + pivot, count(hand & family_cards(rules, suit))
        rows[suit] = (hand >> start & 1) << 5 | (~down >> start & 1) << 4 | held
    break_ties(rows, salt + WIDE)
    for suit in range(suits):
        start, place = suit * ranks + pivot, rank(rows, 0, suits, rows[suit])
        put(order, place, start)
        for up in range(2):
            cards = family_cards(rules, suit) & (-2 << start if up else (1 << start) - 1)
            state = suits + (playable & cards != 0) if down >> start & 1 else place
            left = count(hand & cards) << 4 | count(cards & ~down)
            halves[2 * suit + up] = count(cards) << 11 | state << 8 | left
    break_ties(halves, salt)
    longer = max(pivot, ranks - 1 - pivot)
    for half in range(2 * suits):
        start, step = (half >> 1) * ranks + pivot, 2 * (half & 1) - 1
        length, left = halves[half] >> 27, halves[half] >> 16 & 15
        before = rank(halves, 0, 2 * suits, halves[half])
        first = suits + before * length + min(before, suits) * (longer - length)
        for place in range(length):
            put(order, first + place, start + step * (place + 1 - left + length * (place < left)))


@inlined
def _put_chances(
    public: Record, seat: int, other: int, hidden: int, out: Array, start: int
) -> None:
    put_cards(out, start, hidden, public.rules.cards, public.sizes[other] / max(count(hidden), 1))
    knocked_on = 0
    for rival in range(public.rules.players):
        knocked_on |= public.lacks[rival] * (rival != seat) & hidden
    for card in members(knocked_on):
        room = 0
        for rival in range(public.rules.players):
            room += public.sizes[rival] * (rival != seat) * (~public.lacks[rival] >> card & 1)
        put(out, start + card, public.sizes[other] * (~public.lacks[other] >> card & 1) / room)
