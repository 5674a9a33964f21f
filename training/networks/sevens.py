"""The network of Sevens on `knowledge`, with weights shared across seats and half-suits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from parlour.envs import Layout, state_layout
from parlour.policies.networks import sevens as compiled
from parlour.policies.networks.sevens import CLUES, HALF, HEADS, PLACES, STANDING, TABLE, Match

from .base import Outputs, Parts, SharedNetwork, parts_of

SEAT_WIDTH = 16


class Features(NamedTuple):
    """The network's inputs.

    Each suit is split into two *halves*: the ranks from the starting rank (the *pivot*) upward, and
    those from it downward. The downward half is stored in reverse, so both can share weights. A
    half has `PLACES` slots, one for each rank that a suit can have.
    """

    halves: Tensor  # batch x halves x HALF
    side: Tensor  # batch x halves x PLACES: 1 in the slots of the cards that are in the half
    seats: Tensor  # batch x opponents x STANDING
    clues: Tensor  # batch x opponents x (halves x CLUES): each opponent's relation to each half
    table: Tensor  # batch x TABLE: features of the whole game


class SevensNetwork(SharedNetwork):
    features_type, has_critic = Features, True
    places: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width)
        self.seat_in = nn.Linear(STANDING, SEAT_WIDTH)
        self.attend = nn.Linear(SEAT_WIDTH, HEADS)
        self.half_in = nn.Linear(HALF, width)
        self.clues_in = nn.Linear(CLUES * HEADS, width, bias=False)
        self.table_in = nn.Linear(width + SEAT_WIDTH + TABLE, width)
        self.table_to_half = nn.Linear(width, width)
        self.half_mix = nn.Linear(width, width, bias=False)
        self.half_out = nn.Linear(width, PLACES + 1)
        self.table_value = nn.Linear(width, 1)
        self.critic = Critic(width)
        nn.init.normal_(self.half_out.weight, std=0.01)
        self.register_buffer("places", torch.eye(PLACES), persistent=False)

    def forward(self, observations: Tensor) -> Outputs:
        features = self.features(observations)
        seats = self.seat_in(features.seats).relu_()
        clues = self.attend(seats).transpose(1, 2) @ features.clues
        clues = clues.unflatten(2, (-1, CLUES)).transpose(1, 2).flatten(2)
        half = self.half_in(features.halves).add_(self.clues_in(clues)).relu_()
        table = torch.cat([half.sum(1) / 4, seats.mean(1), features.table], 1)
        table = self.table_in(table).relu_()
        half = self.half_mix(half).add_(self.table_to_half(table)[:, None]).relu_()
        by_place, whole = self.half_out(half).split([PLACES, 1], 2)
        places = (by_place + 2 * whole) * features.side
        ranks = places.reshape(-1, self.shape[0], 2 * PLACES) @ self._both_ways().T
        return Outputs(ranks.flatten(1), self.table_value(table)[:, 0])

    def critic_value(self, states: Tensor) -> Tensor:
        return self.critic(parts_of(states, state_layout(self.layout.rules)), self.shape)

    def torch_features(self, parts: Parts) -> Features:
        both_ways, onward = self._both_ways(), self.places.cumsum(1)

        def halves_of(cards: Tensor) -> Tensor:
            suits = cards.unflatten(-1, self.shape) @ both_ways
            return suits.unflatten(-1, (2, PLACES)).flatten(-3, -2)

        pivot, deck = parts["pivot"], torch.ones_like(parts["hand"])
        pivots = halves_of((deck.unflatten(1, self.shape) * pivot[:, None]).flatten(1))
        side = pivots @ onward + (1 - pivot.sum(1))[:, None, None] * halves_of(deck)
        hand, down, playable = (
            halves_of(parts[name]) * side for name in ("hand", "down", "playable")
        )
        others = side - hand - down
        blocking, blocked = (others * (hand @ way).clamp(max=1) for way in (onward.T, onward))
        counts = compiled.Counts(
            own=hand,
            others=others,
            blocking=blocking,
            blocked=blocked,
            between=blocking * blocked,
            playable=hand * playable,
            opening=playable * pivots,
        )
        totals = torch.stack([plane.sum(2) for plane in counts], 2)
        halves = torch.cat([hand, others, playable, totals / 2], 2)

        chance, played = halves_of(parts["chance"][:, 1:]), halves_of(parts["played"][:, 1:])
        last_played = down * nn.functional.pad(playable[:, :, 1:], (0, 1))
        clues = compiled.Clues(
            may_play=chance * playable[:, None],
            may_hold=chance * others[:, None],
            played=played * down[:, None],
            played_last=played * last_played[:, None],
        )
        by_half = torch.stack([plane.sum(3) for plane in clues], 3).flatten(2)
        standings = _standings(parts)
        table = torch.cat([standings[:, 0], parts["rules"]], 1)
        return Features(halves, side, standings[:, 1:], by_half, table)

    def _both_ways(self) -> Tensor:
        """A matrix that maps each rank to its slot in the upward half and in the downward half."""
        ranks = torch.arange(self.shape[1], device=self.places.device)
        upward, downward = PLACES - self.shape[1] + ranks, PLACES - 1 - ranks
        return torch.cat([self.places[upward], self.places[downward]], 1)


class Critic(nn.Module):
    """It rates every hand with the same layers, and gives the observer's lead over the average."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.suit_in = nn.Linear(PLACES, width // 2, bias=False)
        self.table_in = nn.Linear(2 * PLACES, width // 2)
        self.seat_in = nn.Linear(width // 2 + STANDING, width)
        self.seat_out = nn.Linear(width, 2)

    def forward(self, state: Parts, shape: tuple[int, int]) -> Tensor:
        down, playable, cards = (
            nn.functional.pad(state[name].unflatten(-1, shape), (0, PLACES - shape[1]))
            for name in ("down", "playable", "cards")
        )
        suits = self.suit_in(cards) + self.table_in(torch.cat([down, playable], 2))[:, None]
        hands = torch.cat([suits.relu_().sum(2), _standings(state)], 2)
        strength, extra = self.seat_out(self.seat_in(hands).relu_()).unbind(2)
        edge = (2 * strength).softmax(1)[:, 0] - 1 / hands.shape[1]
        return edge + 0.1 * (extra[:, 0] - extra.mean(1))


def match_of(parts: Parts) -> Match:
    """Each seat's turn order and standing in the match, as batch x seats."""
    total, left = parts["total"][:, :, 0] * 25, parts["hands_left"] * 100
    order = torch.ones_like(total).cumsum(1)
    players = order[:, -1:]
    return Match(
        behind=((total - total.amin(1, keepdim=True)) / (1 + left)).clamp(max=4),
        turn=order / players,
        is_next=(order == 2).float(),
        fewness=(4 / players).expand_as(total),
        hands_left=(left / (1 + left)).expand_as(total),
    )


def _standings(parts: Parts) -> Tensor:
    """Each seat's hand size and match score relative to the others: batch x seats x STANDING."""
    size = parts["size"][:, :, 0] * 13
    excess = size - size.amin(1, keepdim=True)
    race = compiled.Race(size=size, excess=excess, closeness=1 / (1 + 4 * size))
    return torch.stack([*race, *match_of(parts)], 2)
