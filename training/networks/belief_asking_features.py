"""What the asking games' belief network reads of an observation. Nothing here has weights."""

from typing import NamedTuple

import torch
from torch import Tensor

from .belief_events import HIT, PLAY, Parts, events_of
from .belief_evidence import Evidence, Seen, counted

TABLE, FAMILY, SEAT = 25, 31, 32
SHARED = 8  # The last of the table's features, which go to each family too.
PATIENCE = 50  # Fruitless asks, after which chance and noise take over, to break circles.
CLOCK_PERIOD = 2039


class Features(NamedTuple):
    """N is the number of families looked at, over the whole batch."""

    slots: Tensor | None  # N: batch row x families + family. None for all of them, in order.
    rows: Tensor  # N
    held: Tensor  # N x 1: the family is in hand
    own: Tensor  # roles x N
    table: Tensor  # batch x TABLE
    family: Tensor  # FAMILY x N
    seat: Tensor  # SEAT x opponents x N
    counted: Tensor  # (pile, opponents) x roles x N: the chances by counting alone
    cards: Tensor  # as `Evidence.cards`
    impatience: Tensor  # batch x 1: from 0 to 1
    clock: Tensor  # batch x 1: a whole number that changes with every fruitless ask


def seen_in(parts: Parts, shape: tuple[int, int]) -> Seen:
    families, roles = shape
    return Seen(
        events_of(parts, shape, range(HIT, PLAY)),
        parts["hand"].reshape(-1, families, roles),
        parts["laid" if "laid" in parts else "face_up"].sum(1),
        (parts["size"][:, :, 0] * (families * roles)).round(),
        (parts["pile"][:, 0] * (families * roles)).round(),
    )


def features_from(parts: Parts, seen: Seen, evidence: Evidence, slots: Tensor | None) -> Features:
    _, families, roles = seen.hand.shape
    own = seen.hand.reshape(-1, roles)
    if slots is None:
        rows = torch.arange(own.shape[0], device=own.device) // families
    else:
        rows, own = slots // families, own.index_select(0, slots)
    own = own.t().contiguous()
    table, seats = _standings(parts, seen, evidence.seats)

    holds, asked, lacks = evidence.cards.unbind()
    count, shown = own.sum(0), evidence.families[:1]
    # A family that is not in hand may also have been laid face down too long ago to remember.
    outside = torch.where(count > 0, seen.pile[rows], evidence.rest[rows])
    spare = (evidence.seats[0, 1:] - evidence.seats[1, 1:]).relu().index_select(1, rows)
    chance = counted(evidence, own, torch.cat([outside[None], spare + shown[0, 1:]]))
    faded = 1 / (1 + evidence.families[1:])
    taken = holds.sum(1)
    history = torch.cat([shown, faded, torch.stack([taken / 2, taken.clamp(max=1)])])
    theirs, lacked, wished = chance[1:], (lacks * own).sum(1), (asked * own).sum(1)
    lacks_count = lacks.sum(1)
    seat = torch.stack([
        theirs.sum(1), (1 - theirs).prod(1), lacked[1:] / 2, (lacks_count - lacked)[1:] / 2,
        wished[1:], (asked.sum(1) - wished)[1:],
    ])  # fmt: skip
    standing = seats.flatten(0, 1).index_select(1, rows).reshape(*seats.shape[:2], -1)
    seat = torch.cat([seat, history[:, 1:], standing])

    missing, located = roles - count, taken[1:].sum(0)
    family = torch.stack([
        missing / 2, (missing == 1).float(), (missing == 2).float(), (count == 1).float(),
        count.clamp(max=1), (count - taken[0]).clamp(max=1), (count - taken[0]) / 2,
        lacks_count[0] / 2, located / 2, (missing - located).clamp(max=2) / 2,
        chance[0].sum(0) / 2, shown[0, 1:].sum(0),
    ])  # fmt: skip
    family = torch.cat([family, history[:, 0], table[-SHARED:].index_select(1, rows)])
    impatience = (100 * parts["quiet"] / PATIENCE - 1).clamp(0, 1)
    # Whole numbers, so that every runtime agrees. `quiet` stops at 100, but `stall` goes on.
    clock = (parts["stall"] * 2.0**30).long() % 1_000_003 * 7919 % CLOCK_PERIOD
    held = count.clamp(max=1)[:, None]
    return Features(
        slots, rows, held, own, table.t(), family, seat, chance, evidence.cards, impatience, clock
    )


def _standings(parts: Parts, seen: Seen, tallies: Tensor) -> tuple[Tensor, Tensor]:
    """Features x batch for the table, and features x opponents x batch."""
    families = seen.hand.shape[1]
    size, partner = seen.sizes.t().contiguous() / 8, parts["partner"][:, :, 0].t().contiguous()
    score = parts["score"][:, :, 0].t().contiguous() * (families * 0.5)
    unseen, shown = tallies[:2].unbind()
    misses, put_off, prompt, late, opened = tallies[2:, 1:].unbind()
    lead, active = score[1:] - score[:1], (size[1:] > 0).float()
    turn = active.cumsum(0)
    seats = torch.stack([
        size[1:], unseen[1:] / 8, 1 / (1 + unseen[1:]), 1 / (1 + (unseen - shown)[1:].relu()),
        shown[1:] / 3, 2 / (2 + misses), lead, partner[1:], active, (turn == 1).float(),
        turn / turn[-1:].clamp(min=1), put_off.clamp(max=2), prompt.clamp(max=4) / 2,
        late.clamp(max=2), 2 * opened / (2 + misses),
    ])  # fmt: skip
    players, laid, margin = torch.ones_like(size).sum(0), score.sum(0), lead.amax(0)
    ours, left = score[0] + (score * partner).sum(0), families * 0.5 - laid
    table = torch.stack([
        size[0], unseen[0] / 8, score[0], margin, (margin / (left + 0.25)).clamp(-2, 2), left / 2,
        2 * left / players, (2 * ours - laid) * partner.amax(0), 2 / players, parts["quiet"][:, 0],
        seen.pile / 20,
    ])  # fmt: skip
    # These tell the rules and the opponents' style, which change what a choice gives away.
    rules = parts["rules"].t()
    shared = torch.stack([
        turn[-1] / 3, seen.pile.clamp(max=1), rules[0], put_off.sum(0).clamp(max=2),
        prompt.sum(0).clamp(max=6) / 3, late.sum(0).clamp(max=1),
        (opened - misses).sum(0).clamp(-8, 8) / 4, 8 / (8 + misses.sum(0)),
    ])  # fmt: skip
    return torch.cat([table, rules[1:], shared]), seats
