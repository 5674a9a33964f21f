"""A network for Sevens, with weights shared across seats and half-suits."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from parlour.envs import Layout, Rules
from parlour.envs.engine.records import Array
from parlour.envs.spec.layout import state_layout

from .base import Network
from .sevens_features import CLUES, COUNTS, PLACES, Starts, sevens_features

STANDING = 8


def standings(parts: dict[str, Tensor]) -> Tensor:
    """Each seat's place in the race: batch x seats x STANDING."""
    size, total = parts["size"][:, :, 0] * 13, parts["total"][:, :, 0] * 25
    order = torch.ones_like(size).cumsum(1)
    players = order[:, -1:]
    left = parts["hands_left"] * 100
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

    halves: Tensor  # batch x halves x features
    side: Tensor  # batch x halves x PLACES: the places that hold its cards
    seats: Tensor  # batch x opponents x STANDING
    clues: Tensor  # batch x opponents x (halves x CLUES): what each has to do with each half
    table: Tensor  # batch x features


class SevensNetwork(Network):
    HEADS, HALF, TABLE = 4, 3 * PLACES + COUNTS, STANDING + 3
    fits_any_table = True

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.sizes = {"width": width}
        self.seat_in = nn.Linear(STANDING, 16)
        self.attend = nn.Linear(16, self.HEADS)
        self.half_in = nn.Linear(self.HALF, width)
        self.clues_in = nn.Linear(CLUES * self.HEADS, width, bias=False)
        self.table_in = nn.Linear(width + 16 + self.TABLE, width)
        self.table_to_half = nn.Linear(width, width)
        self.half_mix = nn.Linear(width, width, bias=False)
        self.half_out = nn.Linear(width, PLACES + 1)
        self.table_value = nn.Linear(width, 1)
        self.critic = Critic(state_layout(layout.rules), width)
        nn.init.normal_(self.half_out.weight, std=0.01)
        onward = torch.ones(PLACES, PLACES).triu()
        self.register_buffer("places", torch.eye(PLACES), persistent=False)
        self.register_buffer("onward", onward, persistent=False)
        self.register_buffer("one_back", onward.T.tril(-1) - onward.T.tril(-2), persistent=False)

    places: Tensor
    onward: Tensor
    one_back: Tensor

    def _both_ways(self) -> Tensor:
        """Ranks x (2 x PLACES): each rank's place in the upward half, and in the downward."""
        upward = self.places[PLACES - self.shape[1] :]
        return torch.cat([upward, upward.flip(0)], 1)

    def prepare(self, observation: Tensor) -> Features:
        parts, both_ways = self.parts(observation), self._both_ways()

        def halves_of(cards: Tensor) -> Tensor:
            suits = cards.unflatten(-1, self.shape) @ both_ways
            return suits.flatten(-2).unflatten(-1, (-1, PLACES))

        pivot, deck = parts["pivot"], torch.ones_like(parts["hand"])
        pivots = halves_of((deck.unflatten(1, self.shape) * pivot[:, None]).flatten(1))
        side = pivots @ self.onward + (1 - pivot.sum(1))[:, None, None] * halves_of(deck)
        hand, down, playable = (
            halves_of(parts[name]) * side for name in ("hand", "down", "playable")
        )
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

        chance, played = halves_of(parts["chance"][:, 1:]), halves_of(parts["played"][:, 1:])
        last_played = down * (playable @ self.one_back)
        pairs = [(chance, playable), (chance, others), (played, down), (played, last_played)]
        clues = torch.stack([(theirs * cards[:, None]).sum(3) for theirs, cards in pairs], 3)
        return self._with_race(parts, halves, side, clues.flatten(2))

    def prepare_quickly(self, observations: Array) -> Features:
        blocks, (suits, ranks) = self.seat_starts(observations)[1:], self.shape
        size, starts = len(observations), Starts(*self.starts(Starts._fields))
        halves, side = torch.zeros(size, 2 * suits, self.HALF), torch.zeros(size, 2 * suits, PLACES)
        clues = torch.zeros(size, len(blocks), 2 * suits * CLUES)
        outputs = halves.numpy(), side.numpy(), clues.numpy()
        sevens_features(observations, blocks, starts, ranks, *outputs)
        return self._with_race(self.parts(torch.from_numpy(observations)), halves, side, clues)

    def _with_race(
        self, parts: dict[str, Tensor], halves: Tensor, side: Tensor, clues: Tensor
    ) -> Features:
        race = standings(parts)
        summary = torch.cat([race[:, 0], parts["rules"]], 1)
        return Features(halves, side, race[:, 1:], clues, summary)

    def think(self, features: Features) -> tuple[Tensor, Tensor]:
        seats = self.seat_in(features.seats).relu_()
        clues = (self.attend(seats)[..., None] * features.clues[:, :, None]).sum(1)
        clues = clues.unflatten(2, (-1, CLUES)).transpose(1, 2).flatten(2)
        half = self.half_in(features.halves).add_(self.clues_in(clues)).relu_()
        table = self.table_in(
            torch.cat([half.sum(1) / 4, seats.mean(1), features.table], 1)
        ).relu_()
        half = self.half_mix(half).add_(self.table_to_half(table)[:, None]).relu_()
        out = self.half_out(half)
        places = (out[:, :, :PLACES] + 2 * out[:, :, PLACES:]) * features.side
        ranks = places.flatten(1).unflatten(1, (-1, 2 * PLACES)) @ self._both_ways().T
        return ranks.flatten(1), self.table_value(table)[:, 0]


class Critic(Network):
    """Rates every seat's hand alike, and gives the observer's edge over the table."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.suit_in = nn.Linear(PLACES, width // 2, bias=False)
        self.table_in = nn.Linear(2 * PLACES, width // 2)
        self.seat_in = nn.Linear(width // 2 + STANDING, width)
        self.seat_out = nn.Linear(width, 2)

    def forward(self, state: Tensor) -> Tensor:  # type: ignore[override]
        parts, missing = self.parts(state), PLACES - self.shape[1]
        down, playable, cards = (
            nn.functional.pad(parts[name].unflatten(-1, self.shape), (0, missing))
            for name in ("down", "playable", "cards")
        )
        suits = self.suit_in(cards) + self.table_in(torch.cat([down, playable], 2))[:, None]
        hands = torch.cat([suits.relu_().sum(2), standings(parts)], 2)
        strength, extra = self.seat_out(self.seat_in(hands).relu_()).unbind(2)
        return (
            (2 * strength).softmax(1)[:, 0]
            - 1 / hands.shape[1]
            + 0.1 * (extra[:, 0] - extra.mean(1))
        )


NETWORK = SevensNetwork


def deck_options(suits: int, ranks: int) -> dict[str, Any]:
    """The options that give a deck of this shape."""
    names = Rules.of("sevens").deck.roles[:ranks]
    return {"suits": suits, "ranks": list(names), "start": "domino"}
