"""Sampling the orders of the deck that are consistent with a hand's events.

`gather` collects the constraints, `find_deck` finds one order that meets them, and `sample` runs a
Markov chain from there. A *place* is an index into the deck, so it decides who first got a card,
and when. Each card has a set of allowed places. A *need* is a constraint that at least one of
several cards is in one of several places.
"""

import numpy as np

from . import hooks
from .intrinsics import count, lowest, members, scratch
from .jit import inlined, jit, kernel
from .log import DRAW, LUCKY_DRAW
from .records import MAX_CARDS, MAX_SEATS, NO_CARD, Array, Record, all_cards, seat_after
from .streams import below, next_word, uniform

MOST_NEEDS = 2 * MAX_SEATS * MAX_CARDS
CONSTRAINTS = np.dtype(
    [
        ("random", "u8"),
        ("hidden", "i8"),  # Cards that no event has shown.
        ("allowed", "i8", MAX_CARDS),
        ("received", "i8", MAX_SEATS),  # The places that each seat has been dealt or has drawn.
        ("holds", "i8", MAX_SEATS),
        ("needs", "i8"),
        ("need_cards", "i8", MOST_NEEDS),
        ("need_places", "i8", MOST_NEEDS),
        ("place_of", "i8", MAX_CARDS),  # With `card_at`, a deck that meets the constraints.
        ("card_at", "i8", MAX_CARDS),
        ("log_odds", "f4", (MAX_SEATS, MAX_CARDS)),  # Log odds that a seat got a hidden card.
    ],
    align=True,
)
FITS, CANNOT_HOLD, CANNOT_LACK = range(3)  # Kinds of conflict. A rule set may add more.
FOUND, IMPOSSIBLE, UNDECIDED = range(3)
MOST_GUESSES = 200_000
NOWHERE = -1


@kernel
def gather(
    all_constraints: Array, views: Array, log: Array, upto: int, with_hand: bool
) -> tuple[int, int, int, int]:
    """Fill empty constraints from `log[:upto]`. Returns a conflict: (kind, event, seat, card)."""
    constraints, view = all_constraints[0], views[0]
    _start(constraints, view, log, with_hand)
    clash = hooks.constrain_deck(view, constraints, log[:upto], upto == len(log), with_hand)
    _pack_needs(constraints)
    return clash


@jit
def _start(constraints: Record, view: Record, log: Array, with_hand: bool) -> None:
    rules, seat = view.public.rules, view.public.dealer
    for place in range(rules.dealt):
        seat = seat_after(rules, seat, 1)
        constraints.received[seat] |= 1 << place
    own, place = constraints.received[view.seat], rules.dealt
    for event in log:
        if event.kind in (DRAW, LUCKY_DRAW) and place < rules.cards:
            own |= (event.seat == view.seat) << place
            place += 1
    constraints.hidden = all_cards(rules)
    never_shown = ~(view.public.located | view.public.down) * with_hand
    for card in range(rules.cards):
        constraints.allowed[card] = all_cards(rules)
        if never_shown >> card & 1:
            constraints.allowed[card] &= own if view.hands[view.seat] >> card & 1 else ~own


@jit
def confine(constraints: Record, card: int, places: int) -> bool:
    constraints.allowed[card] &= places
    return constraints.hidden >> card & 1 == 1 and constraints.allowed[card] != 0


@jit
def reveal(constraints: Record, seat: int, card: int) -> None:
    constraints.holds[seat] |= 1 << card
    constraints.hidden &= ~(1 << card)


@jit
def note_lacking(constraints: Record, seat: int, cards: int) -> int:
    """Record that the seat has none of these cards. Returns one that it must hold, or NO_CARD."""
    for card in members(cards):
        if constraints.holds[seat] >> card & 1 or (
            constraints.hidden >> card & 1
            and not confine(constraints, card, ~constraints.received[seat])
        ):
            return card
    return NO_CARD


@jit
def note_giving_up(constraints: Record, seat: int, cards: int) -> int:
    """Record that the seat openly gives up these cards. Returns one it cannot have, or NO_CARD."""
    for card in members(cards):
        if not (
            constraints.holds[seat] >> card & 1
            or confine(constraints, card, constraints.received[seat])
        ):
            return card
        constraints.holds[seat] &= ~(1 << card)
        constraints.hidden &= ~(1 << card)
    return NO_CARD


@jit
def note_need(constraints: Record, slot: int, keep_first: bool, cards: int, places: int) -> bool:
    """Store a need at index `slot` (below MOST_NEEDS). Returns whether any card can meet it."""
    possible = _able(constraints, cards, places) != 0
    if possible and not (keep_first and constraints.need_cards[slot]):
        constraints.need_cards[slot], constraints.need_places[slot] = cards, places
    return possible


@inlined
def _able(constraints: Record, cards: int, places: int) -> int:
    """The subset of the cards that are allowed in one of the places."""
    able = 0
    for card in members(cards):
        able |= (constraints.allowed[card] & places != 0) << card
    return able


@jit
def _pack_needs(constraints: Record) -> None:
    """Move the needs to the front of their arrays. Drop those that every allowed deck meets."""
    for slot in range(MOST_NEEDS):
        cards, places = constraints.need_cards[slot], constraints.need_places[slot]
        if cards and _able(constraints, cards, ~places) == cards:
            constraints.need_cards[constraints.needs] = cards
            constraints.need_places[constraints.needs] = places
            constraints.needs += 1


@jit
def _find_place(constraints: Record, card: int) -> bool:
    """Give a card a place, moving other cards along the shortest augmenting path."""
    queue, taker = scratch(np.int64, 64), scratch(np.int64, MAX_CARDS)
    queue[0], head, tail, seen = card, 0, 1, 0
    while head < tail:
        places = constraints.allowed[queue[head]] & ~seen
        seen |= places
        for place in members(places):
            taker[place] = queue[head]
            if constraints.card_at[place] == NOWHERE:
                while place != NOWHERE:
                    mover = constraints.card_at[place] = taker[place]
                    left = constraints.place_of[mover]
                    constraints.place_of[mover], place = place, left
                return True
            queue[tail] = constraints.card_at[place]
            tail += 1
        head += 1
    return False


@jit
def _move_into(constraints: Record, card: int, places: int) -> bool:
    allowed, place = constraints.allowed[card], constraints.place_of[card]
    constraints.allowed[card] &= places
    constraints.card_at[place] = constraints.place_of[card] = NOWHERE
    if _find_place(constraints, card):
        return True
    constraints.allowed[card] = allowed
    constraints.card_at[place], constraints.place_of[card] = card, place
    return False


@inlined
def _is_met(constraints: Record, need: int) -> bool:
    for card in members(constraints.need_cards[need]):
        if constraints.need_places[need] >> constraints.place_of[card] & 1:
            return True
    return False


@jit
def _hardest_unmet(constraints: Record) -> tuple[int, int]:
    """The unmet need that the fewest cards could meet, and those cards."""
    hardest, fewest = NOWHERE, -1
    for need in range(constraints.needs):
        if not _is_met(constraints, need):
            able = _able(constraints, constraints.need_cards[need], constraints.need_places[need])
            if count(able) < count(fewest):
                hardest, fewest = need, able
    return hardest, fewest


@kernel
def find_deck(all_constraints: Array, size: int) -> int:
    """Match cards to places, backtracking over which card meets each need."""
    constraints = all_constraints[0]
    for card in range(size):
        constraints.card_at[card] = constraints.place_of[card] = NOWHERE
    for card in range(size):
        if not _find_place(constraints, card):
            return IMPOSSIBLE
    needs, untried = scratch(np.int64, MOST_NEEDS), scratch(np.int64, MOST_NEEDS)
    tried, was_allowed = scratch(np.int64, MOST_NEEDS), scratch(np.int64, MOST_NEEDS)
    depth, outcome = 0, UNDECIDED
    needs[0], untried[0] = _hardest_unmet(constraints)
    for _ in range(MOST_GUESSES):
        if needs[depth] == NOWHERE:
            outcome = FOUND
            break
        if untried[depth]:
            card = tried[depth] = lowest(untried[depth])
            untried[depth] &= untried[depth] - 1
            was_allowed[depth] = constraints.allowed[card]
            if _move_into(constraints, card, constraints.need_places[needs[depth]]):
                depth += 1
                needs[depth], untried[depth] = _hardest_unmet(constraints)
        elif depth:
            depth -= 1
            constraints.allowed[tried[depth]] = was_allowed[depth]
        else:
            return IMPOSSIBLE
    for level in range(depth - 1, -1, -1):
        constraints.allowed[tried[level]] = was_allowed[level]
    return outcome


@jit
def _random_walk(constraints: Record, movable: Array, steps: int, log_odds: Array) -> None:
    """At each step, shuffle a few cards' places. Reject the result if it breaks a constraint.

    This is the Metropolis algorithm. Proposals are symmetric, so the consistent decks are weighted
    only by `log_odds` (cards x places).
    """
    before, after = scratch(np.int64, MAX_CARDS), scratch(np.int64, MAX_CARDS)
    # Add 0 or 1 step at random: with two movable cards, an even number of swaps changes nothing.
    for _ in range(steps + below(constraints, 2)):
        size = min(len(movable), 2 + lowest(np.int64(next_word(constraints))))
        moved, fits, gain = 0, True, 0.0
        for index in range(size):
            pick = index + below(constraints, len(movable) - index)
            movable[index], movable[pick] = movable[pick], movable[index]
            before[index] = constraints.place_of[movable[index]]
            other = 0 if size == 2 else below(constraints, index + 1)
            after[index] = after[other]
            after[other] = before[index]
            moved |= 1 << movable[index]
        for index in range(size):
            card = movable[index]
            fits &= constraints.allowed[card] >> after[index] & 1 == 1
            gain += log_odds[card, after[index]] - log_odds[card, before[index]]
        if not fits or (gain < 0 and uniform(constraints) > np.exp(gain)):
            continue
        for index in range(size):
            constraints.place_of[movable[index]] = after[index]
        for need in range(constraints.needs):
            if constraints.need_cards[need] & moved and not _is_met(constraints, need):
                for index in range(size):
                    constraints.place_of[movable[index]] = before[index]
                break


@kernel
def sample(all_constraints: Array, views: Array, games: Array, sweeps: int) -> None:
    """Fill `games` with copies of the view, each with a sampled deck. Call `find_deck` first."""
    constraints, rules = all_constraints[0], views[0].public.rules
    movable, size = scratch(np.int64, MAX_CARDS), 0
    log_odds = scratch(np.float32, MAX_CARDS, MAX_CARDS)
    for card in range(rules.cards):
        # A card known to be dealt to one seat need not move, as the order in a hand has no effect.
        settled = count(constraints.allowed[card]) == 1
        for seat in range(rules.players):
            dealt = constraints.received[seat] & (1 << rules.dealt) - 1
            settled |= constraints.allowed[card] & ~dealt == 0
        movable[size] = card
        size += not settled
        for place in range(rules.cards):
            log_odds[card, place] = 0
            for seat in range(rules.players):
                if constraints.hidden >> card & constraints.received[seat] >> place & 1:
                    log_odds[card, place] = constraints.log_odds[seat, card]
    for row in range(len(games)):
        if size > 1:
            _random_walk(constraints, movable[:size], sweeps * size * (1 if row else 20), log_odds)
        games[row] = views[0]
        game = games[row]
        game.random = next_word(constraints)
        for seat in range(rules.players):
            game.hands[seat] = constraints.holds[seat]
        for card in range(rules.cards):
            place = constraints.place_of[card]
            game.deck[place] = card
            for seat in range(rules.players):
                holds = constraints.hidden >> card & constraints.received[seat] >> place & 1
                game.hands[seat] |= holds << card
