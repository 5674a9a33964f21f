"""A network for the asking games, with weights shared across families, roles and seats.

It cannot tell one family or role from another, so it cannot learn conventions that hang on a
card's name, and one set of weights fits any deck and table. Only families in hand are computed.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.envs.engine.records import Array

from .asking_features import Starts, asking_features, held_families
from .base import Network

HIT_BIAS = 4.0  # Added to a sure ask's logit, so that training starts from card counting.
PATIENCE = 50  # After this many fruitless asks the hit chance takes over, which breaks circles.


class Features(NamedTuple):
    """N is the number of families held, over the whole batch."""

    rows: Tensor  # N: the batch row of each family held
    families: Tensor  # N: which family it is
    table: Tensor  # batch x features
    family: Tensor  # N x features
    seat: Tensor  # opponents x N x features
    ask: Tensor  # roles x (best chance, publicly lacked, each opponent's chance) x N


class AskingNetwork(Network):
    TABLE, FAMILY, SEAT, ASK = 20, 14, 19, 5
    fits_any_table = True

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.sizes = {"width": width}
        half = width // 2
        self.seat_in = nn.Linear(self.SEAT, half, bias=False)
        self.family_to_seat = nn.Linear(self.FAMILY, half)
        self.family_in = nn.Linear(self.FAMILY + half, width)
        self.table_in = nn.Linear(self.TABLE + width, width)
        self.table_to_family = nn.Linear(width, width)
        self.family_mix = nn.Linear(width, width, bias=False)
        self.family_to_ask = nn.Linear(width, half)
        self.family_value = nn.Linear(width, 1)
        self.seat_mix = nn.Linear(half, half, bias=False)
        self.ask_weights = nn.Parameter(torch.randn(self.ASK + 1, half) * 0.01)
        self.table_value = nn.Linear(width, 1)

    def prepare(self, observation: Tensor) -> Features:
        parts, (family_count, roles) = self.parts(observation), self.shape
        hand = parts["hand"].reshape(-1, roles)
        held = (hand.sum(1) > 0).nonzero()[:, 0]
        rows, families = held // family_count, held % family_count
        own = hand.index_select(0, held).T

        def planes(name: str) -> tuple[Tensor, Tensor]:
            """The observer's part (roles x N) and the opponents' (roles x opponents x N)."""
            by_family = parts[name].unflatten(2, self.shape).transpose(1, 2).flatten(0, 1)
            plane = by_family.index_select(0, held).permute(2, 1, 0)
            return plane[:, 0], plane[:, 1:]

        (my_asks, asked), (my_holds, holds) = planes("asked"), planes("holds")
        (my_lacks, lacks), (my_shown, shown) = planes("lacks"), planes("shown")
        _, chance = planes("chance")

        wanted, sure, best = 1 - own, chance.floor(), chance.amax(1)
        missing, exposed, mine = wanted.sum(0), my_holds.sum(0), own[:, None]
        family = torch.stack([
            missing / 2, (missing == 1).float(), (missing == 2).float(),
            (missing == roles - 1).float(), exposed / 2, (exposed + missing == roles).float(),
            my_shown.amax(0), my_lacks.sum(0) / 2, my_asks.amax(0), best.sum(0) / 2,
            (best + own).prod(0), (missing - best.floor().sum(0)) / 2,
            holds.sum((0, 1)) / 2, (missing - chance.sum((0, 1))) / 2,
        ])  # fmt: skip
        table_features, seat_features = self._summaries(parts)
        lacks_mine, asked_mine = (lacks * mine).sum(0), (asked * mine).sum(0)
        seat = torch.stack([
            chance.sum(0), chance.amax(0), (1 - chance).prod(0), sure.sum(0), holds.sum(0),
            lacks_mine / 2, (lacks.sum(0) - lacks_mine) / 2, asked_mine, asked.sum(0) - asked_mine,
            shown.amax(0), (shown * mine).sum(0) / 2,
        ])  # fmt: skip
        seat = torch.cat(
            [seat.permute(1, 2, 0), seat_features.index_select(0, rows).transpose(0, 1)], 2
        )
        ask = torch.cat([best[:, None], my_lacks[:, None], chance], 1)
        return Features(rows, families, table_features, family.T, seat, ask)

    def prepare_quickly(self, observations: Array) -> Features:
        blocks, (family_count, roles) = self.seat_starts(observations), self.shape
        starts = Starts(*self.starts(Starts._fields))
        held = np.empty((len(observations), family_count), bool)
        held_families(observations, starts.hand, roles, held)
        rows, families = np.divmod(np.flatnonzero(held), family_count)
        table, opponents = self._summaries(self.parts(torch.from_numpy(observations)))
        others, size = opponents.shape[1], len(rows)
        family, seat = torch.empty(size, self.FAMILY), torch.empty(others, size, self.SEAT)
        ask = torch.empty(roles, 2 + others, size)
        arrays = (part.numpy() for part in (opponents, family, seat, ask))
        asking_features(observations, blocks, starts, rows, families, *arrays)
        return Features(
            torch.from_numpy(rows), torch.from_numpy(families), table, family, seat, ask
        )

    def _summaries(self, parts: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Features of the table (batch x features) and the opponents (batch x seats x features)."""
        family_count, roles = self.shape
        cards, names = family_count * roles, ("size", "score", "partner", "unseen")
        size, score, partner, unseen = (parts[name][:, :, 0].contiguous() for name in names)
        size, unseen, score = size * (cards / 8), unseen * cards, score * (family_count / 2)
        lead = score[:, 1:] - score[:, :1]
        order = torch.ones_like(lead).cumsum(1)
        opponents = order[:, -1:]
        active = (size[:, 1:] > 0).float()
        turn = active.cumsum(1)
        seat = [
            size[:, 1:], unseen[:, 1:] / 8, 1 / (1 + unseen[:, 1:]), lead, partner[:, 1:], active,
            (turn == 1).float(), turn / turn[:, -1:].clamp(min=1),
        ]  # fmt: skip
        ours = score[:, :1] + (score * partner).sum(1, keepdim=True)
        laid, margin = score.sum(1, keepdim=True), lead.amax(1, keepdim=True)
        left = family_count / 2 - laid
        summary = [
            size[:, :1], unseen[:, :1] / 8, score[:, :1], margin,
            (margin / (left + 0.25)).clamp(-2, 2), left / 2, 2 * left / (opponents + 1),
            (2 * ours - laid) * partner.amax(1, keepdim=True), 2 / opponents, turn[:, -1:] / 3,
        ]  # fmt: skip
        pile = parts["pile"]
        summary += [2 * pile, (pile > 0).float(), parts["rules"], parts["quiet"]]
        return torch.cat(summary, 1), torch.stack(seat, 2)

    def think(self, features: Features) -> tuple[Tensor, Tensor]:
        rows, family, batch = features.rows, features.family, features.table.shape[0]
        family_count, roles = self.shape
        seat = self.seat_in(features.seat).add_(self.family_to_seat(family)).relu_()
        hidden = self.family_in(torch.cat([family, seat.sum(0)], 1)).relu_()
        pooled = hidden.new_zeros(batch, hidden.shape[1]).index_add(0, rows, hidden)
        table = self.table_in(torch.cat([features.table, pooled / 4], 1)).relu_()
        hidden = (
            self.family_mix(hidden).add_(self.table_to_family(table).index_select(0, rows)).relu_()
        )
        seat = self.seat_mix(seat).add_(self.family_to_ask(hidden)).relu_()

        # Each family and opponent has its own weights for the features of the cards to ask for.
        weights = (4 * self.ask_weights @ seat.flatten(0, 1).T).unflatten(1, seat.shape[:2])
        asks, *weighted = weights.unbind()
        urgency = HIT_BIAS + (100 * features.table[:, -1] - PATIENCE).relu()
        weighted[0] = weighted[0] + urgency.index_select(0, rows)
        best, lacked, chance = features.ask[:, :1], features.ask[:, 1:2], features.ask[:, 2:]
        cards = (chance, chance.floor(), chance.ceil(), best, lacked)
        for weight, feature in zip(weighted, cards, strict=True):
            asks = torch.addcmul(asks, weight, feature)
        slots = rows * family_count + features.families
        logits = asks.new_zeros(batch * family_count, asks.shape[1], roles)
        logits = logits.index_put((slots,), asks.permute(2, 1, 0)).unflatten(
            0, (batch, family_count)
        )
        value = self.table_value(table).index_add(0, rows, self.family_value(hidden))
        return logits.transpose(1, 2).flatten(1), value[:, 0]


NETWORK = AskingNetwork


def deck_options(families: int, roles: int) -> dict[str, Any]:
    """The options that give a deck of this shape."""
    return {"families": families, "roles": roles}
