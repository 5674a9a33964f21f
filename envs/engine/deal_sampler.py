"""Find a deck that fits the clues, and walk at random among all such decks."""

import numpy as np

from .clues import MOST_NEEDS
from .intrinsics import count, lowest, scratch, scratch_grid
from .jit import inlined, jit, kernel
from .records import MAX_CARDS, Array, Record
from .streams import below, next_word, uniform

FOUND, IMPOSSIBLE, UNDECIDED = range(3)
MOST_GUESSES = 200_000
NOWHERE = -1


@jit
def _find_place(clues: Record, card: int) -> bool:
    """Give a card a place, moving others along the shortest chain that frees one."""
    queue, taker = scratch(np.int64, 64), scratch(np.int64, MAX_CARDS)
    queue[0], head, tail, seen = card, 0, 1, 0
    while head < tail:
        places = clues.allowed[queue[head]] & ~seen
        seen |= places
        while places:
            place = lowest(places)
            places &= places - 1
            taker[place] = queue[head]
            if clues.card_at[place] == NOWHERE:
                while place != NOWHERE:
                    mover = clues.card_at[place] = taker[place]
                    left = clues.place_of[mover]
                    clues.place_of[mover], place = place, left
                return True
            queue[tail] = clues.card_at[place]
            tail += 1
        head += 1
    return False


@jit
def _move_into(clues: Record, card: int, places: int) -> bool:
    allowed, place = clues.allowed[card], clues.place_of[card]
    clues.allowed[card] &= places
    clues.card_at[place] = clues.place_of[card] = NOWHERE
    if _find_place(clues, card):
        return True
    clues.allowed[card], clues.card_at[place], clues.place_of[card] = allowed, card, place
    return False


@inlined
def _is_met(clues: Record, need: int) -> bool:
    cards = clues.need_cards[need]
    while cards:
        if clues.need_places[need] >> clues.place_of[lowest(cards)] & 1:
            return True
        cards &= cards - 1
    return False


@jit
def _hardest_unmet(clues: Record) -> tuple[int, int]:
    """The unmet need that the fewest cards could meet, and those cards."""
    hardest, fewest = NOWHERE, -1
    for need in range(clues.needs):
        if not _is_met(clues, need):
            able, cards = 0, clues.need_cards[need]
            while cards:
                able |= (clues.allowed[lowest(cards)] & clues.need_places[need] != 0) << lowest(
                    cards
                )
                cards &= cards - 1
            if count(able) < count(fewest):
                hardest, fewest = need, able
    return hardest, fewest


@kernel
def find_deck(all_clues: Array, size: int) -> int:
    """Match cards to places, backtracking over which card meets each need."""
    clues = all_clues[0]
    for card in range(size):
        clues.card_at[card] = clues.place_of[card] = NOWHERE
    for card in range(size):
        if not _find_place(clues, card):
            return IMPOSSIBLE
    needs, untried = scratch(np.int64, MOST_NEEDS), scratch(np.int64, MOST_NEEDS)
    tried, was_allowed = scratch(np.int64, MOST_NEEDS), scratch(np.int64, MOST_NEEDS)
    depth, outcome = 0, UNDECIDED
    needs[0], untried[0] = _hardest_unmet(clues)
    for _ in range(MOST_GUESSES):
        if needs[depth] == NOWHERE:
            outcome = FOUND
            break
        if untried[depth]:
            card = tried[depth] = lowest(untried[depth])
            untried[depth] &= untried[depth] - 1
            was_allowed[depth] = clues.allowed[card]
            if _move_into(clues, card, clues.need_places[needs[depth]]):
                depth += 1
                needs[depth], untried[depth] = _hardest_unmet(clues)
        elif depth:
            depth -= 1
            clues.allowed[tried[depth]] = was_allowed[depth]
        else:
            return IMPOSSIBLE
    for level in range(depth - 1, -1, -1):
        clues.allowed[tried[level]] = was_allowed[level]
    return outcome


@jit
def _wander(clues: Record, movable: Array, steps: int, leanings: Array) -> None:
    """Shuffle a few cards' places, and keep the result if it fits.

    Every proposal is as likely as its reverse, so all decks that fit become equally likely, but
    for the log odds in `leanings` (cards x places), which Metropolis's rule brings in.
    """
    before, after = scratch(np.int64, MAX_CARDS), scratch(np.int64, MAX_CARDS)
    # With two movable cards every step is a swap, so a fixed even count would always undo itself.
    for _ in range(steps + below(clues, 2)):
        size = min(len(movable), 2 + lowest(np.int64(next_word(clues))))
        moved, fits, gain = 0, True, 0.0
        for index in range(size):
            pick = index + below(clues, len(movable) - index)
            movable[index], movable[pick] = movable[pick], movable[index]
            before[index] = clues.place_of[movable[index]]
            other = 0 if size == 2 else below(clues, index + 1)
            after[index] = after[other]
            after[other] = before[index]
            moved |= 1 << movable[index]
        for index in range(size):
            card = movable[index]
            fits &= clues.allowed[card] >> after[index] & 1 == 1
            gain += leanings[card, after[index]] - leanings[card, before[index]]
        if not fits or (gain < 0 and uniform(clues) > np.exp(gain)):
            continue
        for index in range(size):
            clues.place_of[movable[index]] = after[index]
        for need in range(clues.needs):
            if clues.need_cards[need] & moved and not _is_met(clues, need):
                for index in range(size):
                    clues.place_of[movable[index]] = before[index]
                break


@kernel
def sample(all_clues: Array, views: Array, games: Array, sweeps: int) -> None:
    """Fill `games` with the view, completed by decks that fit. `find_deck` has found the first."""
    clues, rules = all_clues[0], views[0].public.rules
    movable, size = scratch(np.int64, MAX_CARDS), 0
    leanings = scratch_grid(np.float32, MAX_CARDS, MAX_CARDS)
    for card in range(rules.cards):
        # The cards that one seat was dealt are interchangeable, so moving them changes nothing.
        settled = count(clues.allowed[card]) == 1
        for seat in range(rules.players):
            settled |= clues.allowed[card] & ~(clues.received[seat] & (1 << rules.dealt) - 1) == 0
        movable[size] = card
        size += not settled
        for place in range(rules.cards):
            leanings[card, place] = 0
            for seat in range(rules.players):
                if clues.hidden >> card & clues.received[seat] >> place & 1:
                    leanings[card, place] = clues.leanings[seat, card]
    for row in range(len(games)):
        if size > 1:
            _wander(clues, movable[:size], sweeps * size * (1 if row else 20), leanings)
        games[row] = views[0]
        game = games[row]
        game.random = next_word(clues)
        for seat in range(rules.players):
            game.hands[seat] = clues.holds[seat]
        for card in range(rules.cards):
            place = clues.place_of[card]
            game.deck[place] = card
            for seat in range(rules.players):
                game.hands[seat] |= (
                    clues.hidden >> card & clues.received[seat] >> place & 1
                ) << card
