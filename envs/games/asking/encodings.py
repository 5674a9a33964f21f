"""The parts of an observation, the hook that writes them, and the estimate of who holds what."""

import numpy as np

from parlour.envs.engine import hooks, simd
from parlour.envs.engine.encoding import EVENTS, KNOWLEDGE, put, put_cards, put_few, seat_block
from parlour.envs.engine.intrinsics import count, members, scratch
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.records import (
    MAX_SEATS,
    Array,
    Record,
    all_cards,
    family_cards,
    seat_after,
)
from parlour.envs.engine.simd import choose, product_of_others, scratch_lanes
from parlour.envs.spec import Part, Setup
from parlour.envs.spec.order import order_cards
from parlour.envs.spec.sorting import FEW, WIDE, break_ties, rank

from .rules import ASKING, askable, families_touched

QUIET_SCALE = 100
CERTAIN = 512  # A probability of 1, scaled to an integer for sorting.
_ROOM = WIDE + FEW


def parts_for(setup: Setup, families: int, roles: int) -> list[Part]:
    cards, per_card = families * roles, f"/ {len(setup.deck.cards)}"
    flags = (
        "Flags: `next_turn` is asked, `lucky_draw`, `fishing_penalty`, `replacements`, `teams`, "
        "families lie face up, ties are replayed"
    )
    knowledge = {
        "asked": "Cards still in play that it has asked for",
        "holds": "Cards that every player knows it holds",
        "lacks": "Cards in play that every player knows it lacks",
        "shown": "For each family that it asked for, cards of which it holds at least one",
        "chance": "The estimated chance that it holds each card that the observer could ask for",
    }
    unseen, laid = f"Cards held that are not public {per_card}", "The families that it laid"
    return [
        Part("table", "hand", cards, "The observer's cards", per="card"),
        Part("table", "pile", 1, f"Cards in the pile {per_card}"),
        Part(
            "table", "quiet", 1, f"Moves since the last family or draw / {QUIET_SCALE}, at most 1"
        ),
        Part("table", "stall", 1, "The same count / `stall_limit`"),
        Part("table", "dealt", 1, f"Cards dealt to all seats {per_card}"),
        Part("table", "rules", 7, flags),
        Part("seat", "size", 1, f"Cards held {per_card}"),
        Part("seat", "score", 1, f"Families laid / {len(setup.deck.families)}"),
        Part("seat", "to_move", 1, "It is this seat's turn"),
        Part("seat", "partner", 1, "It is the observer's partner"),
        Part("seat", "face_up", families, f"{laid}, if families lie face up", per="family"),
        Part("seat", "unseen", 1, unseen, ("knowledge",)),
        Part("seat", "laid", families, laid, ("knowledge", "events"), per="family"),
        *(
            Part("seat", name, cards, text, ("knowledge",), per="card")
            for name, text in knowledge.items()
        ),
    ]


@ASKING.implements(hooks.encode)
def encode(public: Record, seat: int, hand: int, offsets: Record, out: Array) -> None:
    rules, mover = public.rules, hooks.seat_to_move(public, seat, hand)
    teams, per_card, per_family = rules.sides < rules.players, 1 / rules.cards, 1 / rules.families
    put_cards(out, offsets.hand, hand, rules.cards)
    put(out, offsets.pile, public.pile / rules.cards)
    put(out, offsets.quiet, min(public.quiet, QUIET_SCALE) * (1 / QUIET_SCALE))
    put(out, offsets.stall, public.quiet / rules.stall_limit)
    put(out, offsets.dealt, rules.dealt / rules.cards)
    flags = rules.asked_goes_next | rules.lucky_draw << 1 | rules.fishing_penalty << 2
    flags |= rules.replacements << 3 | teams << 4 | rules.open_memory << 5 | rules.replay_ties << 6
    put_few(out, offsets.rules, flags, 7)
    for step in range(rules.players):
        other, block = seat_after(rules, seat, step), seat_block(offsets, step)
        put(out, block + offsets.size, public.sizes[other] * per_card)
        put(out, block + offsets.score, public.scores[other] * per_family)
        put(out, block + offsets.to_move, other == mover)
        put(out, block + offsets.partner, teams & (step > 0) & (step & 1 == 0))
        put_few(
            out, block + offsets.face_up, public.laid[other] * rules.open_memory, rules.families
        )
        if offsets.encoding in (KNOWLEDGE, EVENTS):
            put_few(out, block + offsets.laid, public.laid[other], rules.families)
        if offsets.encoding == KNOWLEDGE:
            put(out, block + offsets.unseen, unseen_cards(public, other) * per_card)
            _put_notes(public, other, block, offsets, out)
    if offsets.encoding == KNOWLEDGE:
        put_chances(
            public, seat, hand, out, seat_block(offsets, 1) + offsets.chance, offsets.seat_width
        )


@ASKING.implements(order_cards)
def order_of_cards(
    rules: Record, offsets: Record, seen: Array, hand: int, salt: int, order: Array
) -> None:
    """Sort families by the number of cards held, then by the sum of their cards' best `chance`.

    A card's best `chance` is its highest among the other seats. Within a family, sort cards by
    their best `chance`, with the observer's own cards last. Every sort is descending.
    """
    roles, best, scores = rules.family_size, scratch(np.int32, _ROOM), scratch(np.int32, FEW)
    best[WIDE:] = scores[:] = 0
    for card in range(WIDE):
        best[card] = ~hand >> card & 1
    for step in range(1, rules.players if offsets.encoding == KNOWLEDGE else 0):
        chances = seen[seat_block(offsets, step) + offsets.chance :]
        for card in range(rules.cards):
            best[card] = max(best[card], np.int32(chances[card] * np.float32(CERTAIN)))
    for family in range(rules.families):
        score = count(hand & family_cards(rules, family)) * CERTAIN * roles
        for role in range(roles):
            score += best[np.uint64(family * roles + role)]
        scores[family] = score
    break_ties(scores, salt + WIDE)
    break_ties(best[:WIDE], salt)
    for family in range(rules.families):
        first = rank(scores, 0, rules.families, scores[family]) * roles
        for card in range(family * roles, (family + 1) * roles):
            put(order, first + rank(best, family * roles, roles, best[np.uint64(card)]), card)


@inlined
def _put_notes(public: Record, other: int, block: int, offsets: Record, out: Array) -> None:
    deck, live = public.rules.cards, all_cards(public.rules) & ~public.down
    lacks = (public.lacks[other] | public.located) & ~public.holds[other] & live
    put_cards(out, block + offsets.asked, public.asked[other] & live, deck)
    put_cards(out, block + offsets.holds, public.holds[other], deck)
    put_cards(out, block + offsets.lacks, lacks, deck)
    put_cards(out, block + offsets.shown, public.shown[other], deck)
    put_cards(out, block + offsets.chance, 0, deck)


@inlined
def unseen_cards(public: Record, seat: int) -> int:
    return public.sizes[seat] - count(public.holds[seat])


@jit
def put_chances(public: Record, seat: int, hand: int, out: Array, start: int, stride: int) -> None:
    """Write the probability that each other seat holds each card that the observer may ask for.

    For the seat `n` places to the left, write `out[start + (n - 1) * stride + card]`. These
    entries must be zero before the call.
    """
    rules, wanted = public.rules, askable(public.rules, hand)
    seats, room = scratch(np.int64, MAX_SEATS), scratch(np.int64, MAX_SEATS)
    chances = scratch_lanes(MAX_SEATS)
    list_rivals(public, seat, True, seats, room)
    for index in range(rules.blocks):
        for card in members(public.holds[seats[index]] & wanted):
            put(out, start + index * stride + card, 1.0)
    hidden = wanted & ~public.located
    for first in members(families_touched(rules, hidden)):
        lanes = hidden >> first & family_cards(rules, 0)
        estimate_family(public, seats, room, first, lanes, True, chances)
        for index in range(rules.blocks):
            simd.store_lanes(out, start + index * stride + first, lanes, chances[index])


@inlined
def list_rivals(public: Record, seat: int, sharp: bool, seats: Array, room: Array) -> None:
    """Write the other seats, starting from the left, and each one's number of unknown cards."""
    for index in range(public.rules.blocks):
        other = seats[index] = seat_after(public.rules, seat, index + 1)
        room[index] = unseen_cards(public, other)
        room[index] -= sharp * count(families_touched(public.rules, public.shown[other]))


@inlined
def estimate_family(
    public: Record, seats: Array, room: Array, first: int, hidden: int, sharp: bool, chances: Array
) -> None:
    """Estimate the probability that each other seat holds each hidden card of one family.

    Each vector lane is one card, counted from `first`. Every placement of the cards gets a weight,
    which is zero if it contradicts the history. The sums are integers, so 0 and 1 are exact.
    A seat's weight is its number of unseen cards. If it has shown that it lacks a card, its weight
    for that card is zero until it draws. With `sharp`, the weight also leaves out the cards that
    the seat must hold in other families. For a card that the seat once lacked, the weight is then
    at most the number of cards that it has drawn since.
    """
    others, proofs = public.rules.players - 1, scratch(np.int64, MAX_SEATS)
    weights, lost = scratch_lanes(MAX_SEATS), scratch_lanes(MAX_SEATS)
    totals, provers = choose(hidden, public.pile, 1), 0
    for index in range(others):
        other = np.uint64(seats[index])
        shown = public.shown[other] >> first & family_cards(public.rules, 0)
        possible = hidden & ~(public.lacks[other] >> first)
        weight = choose(possible, room[index] + (sharp & (shown != 0)), 0)
        if sharp and public.rules.dealt < public.rules.cards:
            drawn = public.draws[other] - simd.load_lanes(public.denied_at[other], first)
            weight = choose(public.denied[other] >> first & possible, min(weight, drawn), weight)
        weights[index], lost[index], proofs[index] = weight, 0, shown & hidden
        totals += weight
        provers |= (shown & hidden != 0) << index
    rests = product_of_others(totals)  # The weight of all placements of the other cards.
    whole = rests * totals

    # Inclusion-exclusion: a seat that asked for this family holds at least one of its cards, so
    # subtract the placements that give such a seat none.
    starved = provers
    while starved:
        left = totals
        for index in range(others):
            left -= choose(proofs[index] * (starved >> index & 1), weights[index], 0)
        rest = product_of_others(left) * (1 - 2 * (count(starved) & 1))
        rests += rest
        whole += rest * left
        for index in range(others):
            lost[index] += choose(proofs[index] * (starved >> index & 1), rest, 0)
        starved = (starved - 1) & provers
    scale = 1 / whole  # The rounding error is too small to show in a float32.
    for index in range(others):
        chances[index] = weights[index] * (rests - lost[index]) * scale
