"""`evidence_of` again, as compiled loops, for training. A test holds the two equal."""

import numpy as np
import torch
from torch import Tensor

from parlour.envs.engine.intrinsics import count, scratch, scratch_grid
from parlour.envs.engine.jit import inlined, kernel
from parlour.envs.engine.records import MAX_SEATS, Array

from .belief_events import DRAW, FAMILY, HIT, LUCKY_DRAW, MISS
from .belief_evidence import LONG_AGO, Evidence, Seen

# A seat's facts about a family, in the order of `Evidence.families`. From DRAWS on, each is a
# mark: the seat's tally of draws or misses at the time of an event.
SHOWN, MISSES, GIVEN, AGE, DRAWS, ASK, GIFT, ANY_ASK, ANY_GAIN, TAKEN, FACTS = range(11)
PROMPT, LATE = 2, 3  # A seat's tallies, after its misses and draws.
PLACES, CARDS = 16 * MAX_SEATS, 64


def fast_evidence(seen: Seen, chosen: Tensor) -> Evidence:
    """For the families marked in `chosen`, which is batch x families."""
    (batch, seats), roles, size = seen.sizes.shape, seen.hand.shape[2], int(chosen.sum())
    shapes = [(3, seats, roles, size), (TAKEN, seats, size), (7, seats, batch), (size,), (batch,)]
    evidence = Evidence(*map(torch.empty, shapes))
    given = (seen.events.to(torch.int8), seen.hand, seen.laid, seen.sizes, chosen, *evidence)
    _gather(*(part.contiguous().numpy() for part in given))
    return evidence


@inlined
def _index(number: int, size: int) -> np.uint64:
    """From 1 + an index. Unsigned, so that Numba does not look for a negative one."""
    return np.uint64(min(max(number - 1, 0), size - 1))


@inlined
def _replay(
    events: Array, seats: int, families: int, roles: int,
    facts: Array, sets: Array, tallies: Array, denials: Array,
) -> int:  # fmt: skip
    """Go through one row's events, oldest first. Returns the set of families laid."""
    holds, asked, denied, misses, draws = sets[0], sets[1], sets[2], tallies[0], tallies[1]
    for seat in range(MAX_SEATS):
        holds[seat] = asked[seat] = denied[seat] = misses[seat] = draws[seat] = 0
        tallies[PROMPT, seat] = tallies[LATE, seat] = 0
    for place in range(seats * families):
        for fact in range(FACTS):
            facts[place, fact] = LONG_AGO * (fact == AGE)
    laid = located = retaken = 0
    first_gains = scratch_grid(np.int16, CARDS, MAX_SEATS)  # Marks of misses.
    for index in range(len(events)):
        age = np.uint64(len(events) - 1 - index)
        kind = events[age, 0]
        if kind == 0:
            continue
        actor, target = _index(events[age, 1], seats), _index(events[age, 2], seats)
        card = _index(events[age, 3], families * roles)
        bit = 1 << np.int64(card)
        draws[actor] += (kind == DRAW) | (kind == LUCKY_DRAW)
        laid |= bit * (kind == FAMILY)
        if (kind != HIT) & (kind != MISS) & (kind != LUCKY_DRAW):
            continue
        first = np.uint64(np.uint32(card) // np.uint32(roles)) * np.uint64(seats)
        asker, giver = facts[first + actor], facts[first + target]
        asker[SHOWN] |= (kind != LUCKY_DRAW) & (asker[TAKEN] <= 0)
        if kind == MISS:
            misses[actor] += 1
            asker[MISSES] += 1
            asked[actor] |= bit
            for seat in (actor, target):  # type: ignore[assignment]
                denials[seat, card] = draws[seat]
                denied[seat] |= bit
                holds[seat] &= ~bit
        else:
            if located & bit:
                giver[TAKEN] -= kind == HIT
                when = LATE if misses[actor] > first_gains[card, actor] else PROMPT
                tallies[when, actor] += (kind == HIT) & (retaken & bit == 0)
                retaken |= bit  # type: ignore[assignment]
            else:
                for other in range(MAX_SEATS):
                    first_gains[card, other] = misses[other]
                if kind == HIT:
                    giver[SHOWN], giver[GIVEN], giver[GIFT] = 0, giver[GIVEN] + 1, misses[target]
            for other in range(seats):
                holds[other] &= ~bit
                facts[first + np.uint64(other), ANY_GAIN] = misses[other]
            holds[actor] |= bit
            located |= bit  # type: ignore[assignment]
            asker[TAKEN] += 1
        asker[AGE], asker[DRAWS], asker[ASK] = age, draws[actor], misses[actor]
        for other in range(seats):
            facts[first + np.uint64(other), ANY_ASK] = misses[other]
    return laid


@kernel
def _gather(
    events: Array, hands: Array, laid: Array, sizes: Array, chosen: Array, cards_out: Array,
    families_out: Array, seats_out: Array, live_out: Array, rest_out: Array,
) -> None:  # fmt: skip
    seats, families, roles = sizes.shape[1], hands.shape[1], hands.shape[2]
    facts, sets = scratch_grid(np.int16, PLACES, FACTS), scratch_grid(np.int64, 3, MAX_SEATS)
    tallies, denials = (
        scratch_grid(np.int16, 4, MAX_SEATS),
        scratch_grid(np.int16, MAX_SEATS, CARDS),
    )
    holds, asked, denied, misses, draws = sets[0], sets[1], sets[2], tallies[0], tallies[1]
    unseen, slot = scratch(np.float32, MAX_SEATS), np.uint64(0)
    for row in range(len(events)):
        gone = _replay(events[row], seats, families, roles, facts, sets, tallies, denials)
        hand = live = 0
        for family in range(families):
            own = 0
            for role in range(roles):
                own |= (hands[row, family, role] != 0) << role
            is_live = (own != 0) | (laid[row, family] + (gone >> family & 1) == 0)
            hand |= own << family * roles
            live |= is_live * ((1 << roles) - 1) << family * roles
            for seat in range(seats):
                facts[family * seats + seat, SHOWN] *= is_live
        rest, located = 1.0 * count(live), 0
        for seat in range(seats):
            holds[seat] &= (live & ~hand) * (sizes[row, seat] > 0) if seat else hand
            located |= holds[seat]
        for seat in range(seats):
            unseen[seat] = max(sizes[row, seat] - count(holds[seat]), 0)
            shown = put_off = opened = 0
            for family in range(families):
                known, cards = facts[family * seats + seat], ((1 << roles) - 1) << family * roles
                is_sure = ((holds[seat] & cards | known[SHOWN]) != 0) & (
                    located & ~holds[seat] & cards != 0
                )
                shown += known[SHOWN]
                put_off += is_sure & (misses[seat] > known[ANY_GAIN])
                opened += known[AGE] != LONG_AGO
            seats_out[3, seat, row], seats_out[4, seat, row] = put_off, tallies[PROMPT, seat]
            seats_out[5, seat, row], seats_out[6, seat, row] = tallies[LATE, seat], opened
            seats_out[0, seat, row], seats_out[1, seat, row] = unseen[seat], shown
            seats_out[2, seat, row], rest = misses[seat], rest - sizes[row, seat]
        rest_out[row] = max(rest, 0)

        for family in range(families):
            if not chosen[row, family]:
                continue
            for seat in range(seats):
                per_draw = 1 / max(unseen[seat], 1)
                for role in range(roles):
                    card = family * roles + role
                    fresh = (draws[seat] - denials[seat, np.uint64(card)]) * per_draw
                    cards_out[0, seat, role, slot] = holds[seat] >> card & 1
                    cards_out[1, seat, role, slot] = asked[seat] >> card & 1
                    cards_out[2, seat, role, slot] = (denied[seat] >> card & 1) * max(1 - fresh, 0)
                known = facts[np.uint64(family * seats + seat)]
                for fact in range(DRAWS):
                    families_out[fact, seat, slot] = known[fact]
                families_out[DRAWS, seat, slot] = draws[seat] - known[DRAWS]
                for fact in range(ASK, TAKEN):
                    families_out[fact, seat, slot] = misses[seat] - known[fact]
            live_out[slot] = live >> family * roles & 1
            slot += np.uint64(1)
