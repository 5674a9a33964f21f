"""The counting network of Happy Families and 7 Familles, for the `knowledge` encoding.

It cannot tell one family or role from another, so it cannot learn conventions that depend on a
card's name, and one set of weights fits any configuration. Only families in hand are computed.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.policies.networks import asking as compiled
from parlour.policies.networks.asking import FAMILY, HIT_BIAS, PATIENCE, SEAT, TABLE

from .base import Outputs, Parts, SharedNetwork, divided, summed

ASK_CLUES = 5


class Features(NamedTuple):
    """The network's inputs. N counts the families that the observers hold, in the whole batch."""

    rows: Tensor  # N: the batch row of each family held
    families: Tensor  # N: which family it is
    table: Tensor  # batch x TABLE: features of the whole game
    family: Tensor  # N x FAMILY: features of each family
    seat: Tensor  # opponents x N x SEAT: features of each family at each opponent
    # roles x (2 + opponents) x N. For each card: the highest probability that an opponent has it,
    # whether the observer is known to lack it, and then the probability for each opponent.
    ask: Tensor


class AskingNetwork(SharedNetwork):
    features_type = Features

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width)
        half = width // 2
        self.seat_in = nn.Linear(SEAT, half, bias=False)
        self.family_to_seat = nn.Linear(FAMILY, half)
        self.family_in = nn.Linear(FAMILY + half, width)
        self.table_in = nn.Linear(TABLE + width, width)
        self.table_to_family = nn.Linear(width, width)
        self.family_mix = nn.Linear(width, width, bias=False)
        self.family_to_ask = nn.Linear(width, half)
        self.family_value = nn.Linear(width, 1)
        self.seat_mix = nn.Linear(half, half, bias=False)
        self.ask_weights = nn.Parameter(torch.randn(1 + ASK_CLUES, half) * 0.01)
        self.table_value = nn.Linear(width, 1)

    def forward(self, observations: Tensor) -> Outputs:
        features, (families, roles) = self.features(observations), self.shape
        rows, family, batch = features.rows, features.family, observations.shape[0]
        seat = self.seat_in(features.seat).add_(self.family_to_seat(family)).relu_()
        family = self.family_in(torch.cat([family, seat.sum(0)], 1)).relu_()
        table = torch.cat([features.table, summed(family, rows, batch) / 4], 1)
        table = self.table_in(table).relu_()
        context = self.table_to_family(table).index_select(0, rows)
        family = self.family_mix(family).add_(context).relu_()
        seat = self.seat_mix(seat).add_(self.family_to_ask(family)).relu_()

        # Each family and opponent has its own weights for the features of the cards to ask for.
        weights = (4 * self.ask_weights @ seat.flatten(0, 1).T).unflatten(1, seat.shape[:2])
        asks, *weighted = weights.unflatten(0, (1 + ASK_CLUES, 1)).unbind()
        urgency = HIT_BIAS + (100 * features.table[:, -1] - PATIENCE).relu()
        weighted[0] = weighted[0] + urgency.index_select(0, rows)
        best, lacked, chance = features.ask[:, :1], features.ask[:, 1:2], features.ask[:, 2:]
        clues = (chance, chance.floor(), chance.ceil(), best, lacked)
        for weight, clue in zip(weighted, clues, strict=True):
            asks = torch.addcmul(asks, weight, clue)
        logits = asks.new_zeros(batch * families, asks.shape[1], roles)
        logits = logits.index_put((rows * families + features.families,), asks.permute(2, 1, 0))
        value = self.table_value(table) + summed(self.family_value(family), rows, batch)
        return Outputs(
            logits.unflatten(0, (batch, families)).transpose(1, 2).flatten(1), value[:, 0]
        )

    def torch_features(self, parts: Parts) -> Features:
        family_count, roles = self.shape
        hand = parts["hand"].reshape(-1, roles)
        held = (hand.sum(1) > 0).nonzero()[:, 0]
        rows, families = divided(held, family_count)
        own = hand.index_select(0, held).T

        def planes(name: str) -> tuple[Tensor, Tensor]:
            """The observer's part (roles x N) and the opponents' (roles x opponents x N)."""
            by_family = parts[name].unflatten(2, self.shape).transpose(1, 2).flatten(0, 1)
            plane = by_family.index_select(0, held).permute(2, 1, 0)
            return plane[:, 0], plane[:, 1:]

        (my_asks, asked), (my_holds, holds) = planes("asked"), planes("holds")
        (my_lacks, lacks), (my_shown, shown) = planes("lacks"), planes("shown")
        _, chance = planes("chance")

        best, mine = chance.amax(1), own[:, None]
        missing, exposed = (1 - own).sum(0), my_holds.sum(0)
        family = compiled.Family(
            **family_counts(own),
            exposed=exposed / 2,
            all_exposed=(exposed == own.sum(0)).float(),
            shown=my_shown.amax(0),
            denied=my_lacks.sum(0) / 2,
            asked=my_asks.amax(0),
            expected=best.sum(0) / 2,
            completion=(best + own).prod(0),
            unsure=(missing - best.floor().sum(0)) / 2,
            located=holds.sum((0, 1)) / 2,
            in_pile=(missing - chance.sum((0, 1))) / 2,
        )
        lacks_mine, asked_mine = (lacks * mine).sum(0), (asked * mine).sum(0)
        seat = compiled.Seat(
            expected=chance.sum(0),
            best=chance.amax(0),
            none=(1 - chance).prod(0),
            sure=chance.floor().sum(0),
            located=holds.sum(0),
            lacks_mine=lacks_mine / 2,
            lacks_wanted=(lacks.sum(0) - lacks_mine) / 2,
            asked_mine=asked_mine,
            asked_wanted=asked.sum(0) - asked_mine,
            shown=shown.amax(0),
            shown_mine=(shown * mine).sum(0) / 2,
        )
        sizes, unseen = (parts[x][:, :, 0].T * (family_count * roles) for x in ("size", "unseen"))
        standing, shared = standings_of(parts, family_count, sizes, unseen)
        standings = torch.stack(compiled.Standing(**standing), 2).index_select(1, rows)
        pile, active = parts["pile"][:, 0], standing["active"].sum(0) / 3
        fewness = 2 / torch.ones_like(sizes[1:]).sum(0)
        table = compiled.Table(
            **shared, fewness=fewness, active=active, pile=2 * pile, any_pile=(pile > 0).float()
        )
        summary = torch.cat([torch.stack(table, 1), parts["rules"], parts["quiet"]], 1)
        seats = torch.cat([torch.stack(seat).permute(1, 2, 0), standings], 2)
        ask = torch.cat([best[:, None], my_lacks[:, None], chance], 1)
        return Features(rows, families, summary, torch.stack(family).T, seats, ask)


def family_counts(own: Tensor) -> Parts:
    """The features of a family that both asking networks take from the hand: roles x N."""
    missing = (1 - own).sum(0)
    return {
        "missing": missing / 2,
        "one_missing": (missing == 1).float(),
        "two_missing": (missing == 2).float(),
        "one_held": (own.sum(0) == 1).float(),
    }


def standings_of(parts: Parts, families: int, sizes: Tensor, unseen: Tensor) -> tuple[Parts, Parts]:
    """The standings that both asking networks read, from counts of cards: seats x batch.

    Returns the features of each opponent (opponents x batch), and those of the whole game.
    """
    score, partner = parts["score"][:, :, 0].T * families / 2, parts["partner"][:, :, 0].T
    lead, active = score[1:] - score[:1], (sizes[1:] > 0).float()
    turn, laid, margin = active.cumsum(0), score.sum(0), lead.amax(0)
    ours, left = score[0] + (score * partner).sum(0), (families - 2 * laid) / 2
    return {
        "size": sizes[1:] / 8,
        "unseen": unseen[1:] / 8,
        "exposure": 1 / (1 + unseen[1:]),
        "lead": lead,
        "partner": partner[1:],
        "active": active,
        "is_next": (turn == 1).float(),
        "turn": turn / turn[-1].clamp(min=1),
    }, {
        "size": sizes[0] / 8,
        "unseen": unseen[0] / 8,
        "score": score[0],
        "margin": margin,
        "margin_to_left": (margin / (left + 0.25)).clamp(-2, 2),
        "left": left / 2,
        "left_each": 2 * left / torch.ones_like(sizes).sum(0),
        "team_lead": (2 * ours - laid) * partner.amax(0),
    }
