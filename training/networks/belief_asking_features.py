"""The input features of the asking games' belief network. Nothing here has weights."""

from typing import NamedTuple

import torch
from torch import Tensor

from parlour.policies.networks import belief_asking as compiled
from parlour.policies.networks.belief_asking import CLOCK_PERIOD, PATIENCE

from .asking import family_counts, standings_of
from .base import Parts
from .events import HIT, PLAY, events_of, unpadded
from .evidence import Evidence, Seen, counted, evidence_of


class Features(NamedTuple):
    """The network's inputs. N is the number of families that are included, in the whole batch."""

    slots: Tensor | None  # N: each index `row * families + family`. None if all are included.
    rows: Tensor  # N: the batch row of each family
    held: Tensor  # N x 1: the family is in hand
    own: Tensor  # roles x N: the observer's cards
    table: Tensor  # batch x TABLE: features of the whole game
    family: Tensor  # FAMILY x N
    seat: Tensor  # SEAT x opponents x N
    counted: Tensor  # (pile, opponents) x roles x N: the chances by counting alone
    cards: Tensor  # (holds, asked, lacks) x seats x roles x N, as in `Evidence`
    # batch x 1: the weight of exploration noise. It is 0 until `PATIENCE` asks in a row have made
    # no progress, and then rises to 1.
    impatience: Tensor
    clock: Tensor  # batch x 1: a whole number that changes with every ask that makes no progress


def features_of(parts: Parts, shape: tuple[int, int]) -> Features:
    """The features of every family of every row."""
    families, roles = shape
    seen = Seen(
        events=unpadded(events_of(parts, shape, range(HIT, PLAY))),
        hand=parts["hand"].unflatten(1, shape),
        laid=parts["laid" if "laid" in parts else "face_up"].sum(1),
        sizes=(parts["size"][:, :, 0] * (families * roles)).round(),
        pile=(parts["pile"][:, 0] * (families * roles)).round(),
    )
    known, own = evidence_of(seen), seen.hand.flatten(0, 1).T
    rows = torch.arange(own.shape[1], device=own.device) // families
    table, style, standings = _standings(parts, seen, known)

    count, taken, lacks = own.sum(0), known.holds.sum(1), known.lacks.sum(1)
    # A family that is not in hand may have been laid face down before the oldest known event.
    outside = torch.where(count > 0, seen.pile[rows], known.rest[rows])
    spare = (known.unseen - known.all_shown)[1:].relu().index_select(1, rows)
    chance = counted(known, own, torch.cat([outside[None], spare + known.shown[1:]]))
    gains = torch.stack([taken / 2, taken.clamp(max=1)])
    history = torch.cat([known.shown[None], 1 / (1 + known.counts), gains])  # As in `History`.
    lacks_mine, asked_mine = (known.lacks * own).sum(1), (known.asked * own).sum(1)
    seat = compiled.Seat(
        expected=chance[1:].sum(1),
        none=(1 - chance[1:]).prod(1),
        lacks_mine=lacks_mine[1:] / 2,
        lacks_wanted=(lacks - lacks_mine)[1:] / 2,
        asked_mine=asked_mine[1:],
        asked_wanted=(known.asked.sum(1) - asked_mine)[1:],
    )
    missing, located = roles - count, taken[1:].sum(0)
    family = compiled.Family(
        **family_counts(own),
        held=count.clamp(max=1),
        any_secret=(count - taken[0]).clamp(max=1),
        secret=(count - taken[0]) / 2,
        denied=lacks[0] / 2,
        located=located / 2,
        unlocated=(missing - located).clamp(max=2) / 2,
        in_pile=chance[0].sum(0) / 2,
        shown_by_others=known.shown[1:].sum(0),
    )
    return Features(
        slots=None,
        rows=rows,
        held=family.held[:, None],
        own=own,
        table=torch.cat([table, style]).T,
        family=torch.cat([torch.stack(family), history[:, 0], style.index_select(1, rows)]),
        seat=torch.cat([torch.stack(seat), history[:, 1:], standings.index_select(2, rows)]),
        counted=chance,
        cards=torch.stack([known.holds, known.asked, known.lacks]),
        impatience=(100 * parts["quiet"] / PATIENCE - 1).clamp(0, 1),
        # This seeds the noise, with integers so that every runtime agrees. It uses `stall` because
        # `quiet` stops rising after 100 asks.
        clock=(parts["stall"] * 2.0**30).long() % 1_000_003 * 7919 % CLOCK_PERIOD,
    )


def _standings(parts: Parts, seen: Seen, known: Evidence) -> tuple[Tensor, Tensor, Tensor]:
    """Features of the whole game, of the rules and the opponents' habits, and of each opponent.

    The first two are features x batch, and the last is features x opponents x batch.
    """
    standing, shared = standings_of(parts, seen.hand.shape[1], seen.sizes.T, known.unseen)
    rules, shown, misses = parts["rules"].T, known.all_shown[1:], known.misses[1:]
    opponents = compiled.Standing(
        **standing,
        tightness=1 / (1 + (known.unseen[1:] - shown).relu()),
        shown=shown / 3,
        earliness=2 / (2 + misses),
        put_off=known.put_off[1:].clamp(max=2),
        prompt=known.prompt[1:].clamp(max=4) / 2,
        late=known.late[1:].clamp(max=2),
        breadth=2 * known.opened[1:] / (2 + misses),
    )
    fewness, quiet = 2 / torch.ones_like(seen.sizes).sum(1), parts["quiet"][:, 0]
    table = compiled.Table(**shared, fewness=fewness, quiet=quiet, pile=seen.pile / 20)
    # The rules and the opponents' habits both change how much an ask reveals.
    style = compiled.Style(
        active=standing["active"].sum(0) / 3,
        any_pile=seen.pile.clamp(max=1),
        asked_goes_next=rules[0],
        put_off=known.put_off[1:].sum(0).clamp(max=2),
        prompt=known.prompt[1:].sum(0).clamp(max=6) / 3,
        late=known.late[1:].sum(0).clamp(max=1),
        breadth=(known.opened[1:] - misses).sum(0).clamp(-8, 8) / 4,
        earliness=8 / (8 + misses.sum(0)),
    )
    return torch.cat([torch.stack(table), rules[1:]]), torch.stack(style), torch.stack(opponents)
