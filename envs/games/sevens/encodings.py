"""The parts of an observation, and their writer."""

from parlour.envs.engine import hooks
from parlour.envs.engine.encoding import KNOWLEDGE, put, put_cards, put_few, seat_block
from parlour.envs.engine.intrinsics import count, lowest
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array, Record, all_cards, seat_after
from parlour.envs.spec import Part, Setup

from .rules import SEVENS, most_points

TOTAL_SCALE = 100


def parts_for(setup: Setup, suits: int, ranks: int) -> list[Part]:
    cards = suits * ranks
    flags = "`start` is 7D; it is domino (0.5: any_seven); it is a match (0.5: scored in pips)"
    total = f"Its total from earlier hands / {TOTAL_SCALE}"
    points = most_points(setup.deck, setup.players, setup.options["scoring"])
    highest = setup.most_hands * points / TOTAL_SCALE
    knowledge = {
        "played": "The cards that it played",
        "lacks": "Unplayed cards that its knocks show it lacks",
        "chance": "The estimated chance that it holds each card that the observer cannot see",
    }
    return [
        Part("table", "hand", cards, "The observer's cards"),
        Part("table", "down", cards, "Cards on the table"),
        Part("table", "playable", cards, "Cards that may go next, whoever holds them"),
        Part("table", "pivot", ranks, "The rank that starts a row, once a card is down"),
        Part("table", "rules", 3, flags),
        Part("table", "hands_left", 1, f"Hands to come after this one / {TOTAL_SCALE}"),
        Part("seat", "size", 1, f"Cards held / {len(setup.deck.cards)}"),
        Part("seat", "total", 1, total, high=highest),
        Part("seat", "to_move", 1, "It is this seat's turn, as far as the observer knows"),
        *(Part("seat", name, cards, text, ("knowledge",)) for name, text in knowledge.items()),
    ]


@SEVENS.implements(hooks.encode)
def encode(public: Record, seat: int, hand: int, at: Record, out: Array) -> None:
    rules, mover = public.rules, hooks.seat_to_move(public, seat, hand)
    deck, per_card = rules.cards, 1 / rules.cards
    put_cards(out, at.hand, hand, deck)
    put_cards(out, at.down, public.down, deck)
    put_cards(out, at.playable, public.playable, deck)
    put_few(out, at.pivot, 1 << public.pivot if public.begun else 0, rules.family_size)
    put(out, at.rules, rules.seven_of_diamonds)
    put(out, at.rules + 1, 1 - rules.holder_starts - 0.5 * rules.knocks_first)
    put(out, at.rules + 2, (rules.hands > 1) * (1 - 0.5 * rules.pips))
    put(out, at.hands_left, (rules.hands - 1 - public.hands_played) * (1 / TOTAL_SCALE))
    for step in range(rules.players):
        other, block = seat_after(rules, seat, step), seat_block(at, step)
        put(out, block + at.size, public.sizes[other] * per_card)
        put(out, block + at.total, public.scores[other] * (1 / TOTAL_SCALE))
        put(out, block + at.to_move, other == mover)
        if at.encoding == KNOWLEDGE:
            put_cards(out, block + at.played, public.laid[other], deck)
            put_cards(out, block + at.lacks, public.lacks[other] & ~public.down, deck)
            hidden = (all_cards(rules) & ~public.down & ~hand) * (other != seat)
            _put_chances(public, seat, other, hidden, out, block + at.chance)


@inlined
def _put_chances(
    public: Record, seat: int, other: int, hidden: int, out: Array, start: int
) -> None:
    put_cards(out, start, hidden, public.rules.cards, public.sizes[other] / max(count(hidden), 1))
    knocked_on = 0
    for rival in range(public.rules.players):
        knocked_on |= public.lacks[rival] * (rival != seat) & hidden
    while knocked_on:
        card = lowest(knocked_on)
        put(out, start + card, _chance_of_holding(public, seat, other, card))
        knocked_on &= knocked_on - 1


@inlined
def _chance_of_holding(public: Record, seat: int, other: int, card: int) -> float:
    """The chance that `other` holds a card that `seat` cannot see."""
    total = 0
    for rival in range(public.rules.players):
        total += public.sizes[rival] * (rival != seat) * (~public.lacks[rival] >> card & 1)
    return public.sizes[other] * (~public.lacks[other] >> card & 1) / total
