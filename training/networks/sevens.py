"""A network for Sevens, with weights shared across seats and the eight half-suits."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Layout, Rules
from parlour.envs.engine.records import Array
from parlour.envs.layout import state_layout

from .base import Network
from .fast_features import sevens_features

STANDING = 8


def standings(network: Network, table: Tensor, seats: Tensor) -> Tensor:
    """Each seat's place in the race: batch x seats x STANDING."""
    size, total = seats[:, :, 0] * 13, seats[:, :, 1] * 25
    order = torch.ones_like(size).cumsum(1)
    players = order[:, -1:]
    left = table[:, network.layout.table["hands_left"]] * 100
    behind = (total - total.amin(1, keepdim=True)) / (1 + left)
    race = [size, size - size.amin(1, keepdim=True), 1 / (1 + 4 * size), behind.clamp(max=4)]
    place = [
        order / players,
        (order == 2).float(),
        (4 / players).expand_as(size),
        (left / (1 + left)).expand_as(size),
    ]
    return torch.stack(race + place, 2)


class Features(NamedTuple):
    """A half is a suit read upward, or mirrored and read downward, from the starting rank on."""

    halves: Tensor  # batch x 8 x features
    side: Tensor  # batch x 8 x 13: the ranks that belong to the half
    seats: Tensor  # batch x opponents x STANDING
    clues: Tensor  # batch x opponents x (8 x CLUES): what each opponent has to do with each half
    table: Tensor  # batch x features


class SevensNetwork(Network):
    CLUES, HEADS, HALF, TABLE = 4, 4, 46, STANDING + 3

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.sizes = {"width": width}
        self.seat_in = nn.Linear(STANDING, 16)
        self.attend = nn.Linear(16, self.HEADS)
        self.half_in = nn.Linear(self.HALF, width)
        self.clues_in = nn.Linear(self.CLUES * self.HEADS, width, bias=False)
        self.table_in = nn.Linear(width + 16 + self.TABLE, width)
        self.table_to_half = nn.Linear(width, width)
        self.half_mix = nn.Linear(width, width, bias=False)
        self.half_out = nn.Linear(width, 14)
        self.table_value = nn.Linear(width, 1)
        self.critic = Critic(state_layout(Rules.of("sevens", layout.players)), width)
        nn.init.normal_(self.half_out.weight, std=0.01)
        ranks = torch.eye(13)
        self.register_buffer("both_ways", torch.cat([ranks, ranks.flip(1)], 1), persistent=False)
        self.register_buffer("onward", torch.ones(13, 13).triu(), persistent=False)

    both_ways: Tensor
    onward: Tensor

    def _halves(self, cards: Tensor) -> Tensor:
        return (
            (cards.unflatten(-1, (4, 13)) @ self.both_ways).unflatten(-1, (2, 13)).flatten(-3, -2)
        )

    def prepare(self, observation: Tensor) -> Features:
        table, seats = self.blocks(observation)
        pivot = table[:, self.layout.table["pivot"]]
        pivots = self._halves(pivot.repeat(1, 4))
        side = pivots @ self.onward + (1 - pivot.sum(1))[:, None, None]
        hand, down, playable = (
            self._halves(table[:, :156].unflatten(1, (3, 52))) * side[:, None]
        ).unbind(1)
        others = side - hand - down
        own_beyond = hand @ self.onward.T
        blocking, blocked = (
            others * own_beyond.clamp(max=1),
            others * (hand @ self.onward).clamp(max=1),
        )
        planes = [
            hand,
            others,
            blocking,
            blocked,
            blocking * blocked,
            hand * playable,
            playable * pivots,
        ]
        counts = torch.stack([plane.sum(2) for plane in planes], 2)
        halves = torch.cat([hand, others, playable, counts / 2], 2)

        played, _, chance = seats[:, 1:, 3:].unflatten(2, (3, 52)).unbind(2)
        chance, played = self._halves(chance), self._halves(played)
        last_played = down * (playable @ (self.onward.T.tril(-1) - self.onward.T.tril(-2)))
        pairs = [(chance, playable), (chance, others), (played, down), (played, last_played)]
        clues = torch.stack([(theirs * cards[:, None]).sum(3) for theirs, cards in pairs], 3)
        return self._with_race(observation, halves, side, clues.flatten(2))

    def prepare_quickly(self, observations: Array) -> Features:
        size, first = len(observations), self.layout.table_width + self.layout.seat["played"].start
        blocks = np.arange(first, observations.shape[1], self.layout.seat_width)[1:]
        halves, side = torch.zeros(size, 8, self.HALF), torch.zeros(size, 8, 13)
        clues = torch.zeros(size, len(blocks), 8 * self.CLUES)
        sevens_features(observations, blocks, halves.numpy(), side.numpy(), clues.numpy())
        return self._with_race(torch.from_numpy(observations), halves, side, clues)

    def _with_race(
        self, observation: Tensor, halves: Tensor, side: Tensor, clues: Tensor
    ) -> Features:
        table, seats = self.blocks(observation)
        race = standings(self, table, seats)
        summary = torch.cat([race[:, 0], table[:, self.layout.table["rules"]]], 1)
        return Features(halves, side, race[:, 1:], clues, summary)

    def think(self, features: Features) -> tuple[Tensor, Tensor]:
        seats = self.seat_in(features.seats).relu_()
        clues = (self.attend(seats)[..., None] * features.clues[:, :, None]).sum(1)
        clues = clues.unflatten(2, (8, self.CLUES)).transpose(1, 2).flatten(2)
        half = self.half_in(features.halves).add_(self.clues_in(clues)).relu_()
        table = self.table_in(
            torch.cat([half.sum(1) / 4, seats.mean(1), features.table], 1)
        ).relu_()
        half = self.half_mix(half).add_(self.table_to_half(table)[:, None]).relu_()
        out = self.half_out(half)
        ranks = (out[:, :, :13] + 2 * out[:, :, 13:]) * features.side
        up, down = ranks.unflatten(1, (4, 2)).unbind(2)
        return (up + down.flip(2)).flatten(1), self.table_value(table)[:, 0]


class Critic(Network):
    """Rates every seat's hand alike, and gives the observer's edge over the table."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.suit_in = nn.Linear(13, width // 2, bias=False)
        self.table_in = nn.Linear(26, width // 2)
        self.seat_in = nn.Linear(width // 2 + STANDING, width)
        self.seat_out = nn.Linear(width, 2)

    def forward(self, state: Tensor) -> Tensor:  # type: ignore[override]
        table, seats = self.blocks(state)
        rows = table[:, 52:156].unflatten(1, (2, 4, 13)).transpose(1, 2).flatten(2)
        suits = self.suit_in(seats[:, :, 3:].unflatten(2, (4, 13))) + self.table_in(rows)[:, None]
        hands = torch.cat([suits.relu_().sum(2), standings(self, table, seats)], 2)
        strength, extra = self.seat_out(self.seat_in(hands).relu_()).unbind(2)
        return (
            (2 * strength).softmax(1)[:, 0]
            - 1 / seats.shape[1]
            + 0.1 * (extra[:, 0] - extra.mean(1))
        )
