"""The belief network of Sevens: from plays and knocks to who holds what, and then to a play.

Its unit is an *end*: a card that may go next, looked along in a direction that playing it opens.
Weights are shared across ends and seats, so they play any deck and table.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.envs.engine.records import Array

from .base import Network
from .belief_events import KNOCK, PLAY, Parts, events_of, fitted, least, tallies

KNOCKED = -9.0  # Added to the log chance that a seat holds a card that it knocked on.
NEAR = 6  # The cards past an end that are looked at one by one.


class Features(NamedTuple):
    """N is the number of ends looked at, over the whole batch."""

    suits: Tensor  # N: batch row x suits + suit
    rows: Tensor  # N
    is_open: Tensor  # N x 1: it is really an end
    steps: Tensor  # N x ranks: how far past the end each rank lies
    end: Tensor  # N x END
    seat: Tensor  # N x opponents x SEAT. The first feature is a knock on the end.
    table: Tensor  # batch x TABLE
    hidden: Tensor  # batch x cards
    sizes: Tensor  # batch x opponents


class SevensBeliefNetwork(Network):
    END, RACE, SEAT, TABLE = 11 + NEAR, 8, 12, 13
    fits_any_table = True

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.sizes = {"width": width}
        half = width // 2
        self.seat_in = nn.Linear(self.SEAT, half, bias=False)
        self.end_to_seat = nn.Linear(self.END, half)
        self.seat_belief = nn.Linear(half, 3)
        self.end_in = nn.Linear(self.END + half, width)
        self.table_in = nn.Linear(self.TABLE + width, width)
        self.table_to_end = nn.Linear(width, width)
        self.end_mix = nn.Linear(width, width, bias=False)
        self.end_out = nn.Linear(width, 1)
        self.table_mix = nn.Linear(width, width)
        self.table_value = nn.Linear(width, 1)
        for layer in (self.end_out, self.table_value):
            nn.init.normal_(layer.weight, std=0.01)

    def prepare(self, observation: Tensor) -> Features:
        return _features(self.parts(observation), self.shape)

    def prepare_quickly(self, observations: Array) -> Features:
        return self.prepare(torch.from_numpy(observations))

    def think(self, features: Features) -> tuple[Tensor, Tensor]:
        return self.judge(features)[:2]

    def judge(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        return self._choose(features, self._seats(features))

    def learn(self, features: Features, hands: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        seat, truth = self._seats(features), hands[:, 1:].float()
        loss = -(truth * self._believe(features, seat)).sum() / truth.sum().clamp(min=1)
        return *self._choose(features, seat)[:2], loss

    def outputs(self, observation: Tensor) -> tuple[Tensor, ...]:
        features = self.prepare(observation)
        seat = self._seats(features)
        theirs = self._believe(features, seat).exp() * features.hidden[:, None]
        own = self.parts(observation)["hand"][:, None]
        belief = torch.cat([own, fitted(theirs, features.sizes)], 1)
        logits, value, summary = self._choose(features, seat)
        return logits, value, belief, *self.win_chance(summary)

    def _seats(self, features: Features) -> Tensor:
        return self.seat_in(features.seat).add_(self.end_to_seat(features.end)[:, None]).relu_()

    def _believe(self, features: Features, seat: Tensor) -> Tensor:
        """Log chances: batch x opponents x cards."""
        steps, (batch, others) = features.steps[:, None], features.sizes.shape
        at, next_to, past = (self.seat_belief(seat) * features.is_open[:, None]).split(1, 2)
        at = at + KNOCKED * features.seat[:, :, :1] * features.is_open[:, None]
        shift = (
            at * (steps == 0).float() + next_to * (steps == 1).float() + past * (steps > 0).float()
        )
        shift = self._by_suit(features, shift.flatten(1)).reshape(batch, self.shape[0], others, -1)
        room = (features.sizes + 1e-4).log()[:, :, None]
        return (shift.transpose(1, 2).flatten(2) + room).log_softmax(1)

    def _choose(self, features: Features, seat: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        batch, suits = features.table.shape[0], self.shape[0]
        end = self.end_in(torch.cat([features.end, seat.mean(1)], 1)).relu_()
        pooled = self._by_suit(features, end * features.is_open).reshape(batch, suits, -1).sum(1)
        table = self.table_in(torch.cat([features.table, pooled / 4], 1)).relu_()
        end = self.end_mix(end).add_(self.table_to_end(table).index_select(0, features.rows))
        worth = 4 * self.end_out(end.relu_()) * features.is_open
        logits = self._by_suit(features, worth * (features.steps == 0).float())
        value = self.table_value(self.table_mix(table).relu_())
        return logits.reshape(batch, -1), value[:, 0], torch.cat([value, features.table, table], 1)

    def _by_suit(self, features: Features, units: Tensor) -> Tensor:
        """Sum N x width over the ends of each suit of each row."""
        suits, width = features.table.shape[0] * self.shape[0], units.shape[1]
        slots = features.suits[:, None].expand_as(units)
        return units.new_zeros(suits, width).scatter_add(0, slots, units)


def _features(parts: Parts, shape: tuple[int, int]) -> Features:
    (suits, ranks), pivot, hand = shape, parts["pivot"], parts["hand"]
    batch, cards = hand.shape[0], suits * ranks
    behind, ahead = pivot.cumsum(1) - pivot, pivot.sum(1, keepdim=True) - pivot.cumsum(1)
    ways = torch.stack([1 - ahead, 1 - behind], 2)[:, None]
    is_open = (parts["playable"].reshape(batch, suits, ranks, 1) * ways).flatten()
    # The first is always looked at, so that no tensor is empty.
    ends = torch.cat([is_open[:1] + 1, is_open[1:]]).nonzero()[:, 0]
    card, way = ends // 2, 1 - 2 * (ends % 2)
    suit, rank, rows = card // ranks, card % ranks, card // cards

    steps = ((torch.arange(ranks, device=hand.device) - rank[:, None]) * way[:, None]).float()
    line = hand.reshape(-1, ranks).index_select(0, suit)
    own_steps = line * steps.relu()
    past, own_past, far = steps.amax(1), own_steps.sign().sum(1), own_steps.amax(1)
    nearness = (own_steps.sign() / steps.clamp(min=1)).amax(1)
    mine, starts = hand.flatten()[card], (1 - ahead - behind).flatten()[rows * ranks + rank]
    blocking, blocked = far - own_past, past - far
    end = torch.stack([
        mine, starts, past / 4, own_past / 2, far.sign(), nearness, blocking / 2, blocked / 3,
        mine * blocking / 2, mine * blocked / 3, mine * far.sign(),
        *((own_steps == step).float().sum(1) for step in range(1, NEAR + 1)),
    ], 1)  # fmt: skip

    sizes = (parts["size"][:, :, 0] * cards).round()
    race, seats = _race(parts, sizes), sizes.shape[1]
    events = events_of(parts, shape, range(PLAY, KNOCK + 1))
    kind, (actor, _, played) = events[:, :, 0], (events[:, :, 1:] - 1).relu().long().unbind(2)
    age, never = torch.ones_like(kind).cumsum(1) - 1, torch.ones_like(kind).sum(1, keepdim=True)
    play_ages = least(never.expand(batch, cards), played, torch.where(kind == PLAY, age, never))
    # An end opened when the card before it was played. A row's start has always been open.
    before = suit * ranks + (rank - way).clamp(min=0) % ranks
    opened = torch.where(starts > 0, never[0], play_ages.flatten()[before])
    moment = rows * (kind.shape[1] + 1) + opened.long()
    knocks, plays = (
        tallies(kind == what, actor, seats)[:, 1:]
        .transpose(1, 2)
        .flatten(0, 1)
        .index_select(0, moment)
        for what in (KNOCK, PLAY)
    )
    opener = torch.cat([actor, 0 * actor[:, :1]], 1).flatten()[moment]
    lacks, opponents = knocks.clamp(max=1), torch.arange(seats, device=hand.device)[1:]
    room = sizes[:, 1:].index_select(0, rows) * (1 - lacks) * (1 - mine)[:, None]
    chance = room / room.sum(1, keepdim=True).clamp(min=1)
    clues = torch.stack([lacks, 1 / (1 + plays), (opener[:, None] == opponents).float(), chance], 2)
    seat = torch.cat([clues, race[:, 1:].index_select(0, rows)], 2)

    rivals = sizes[:, 1:] / 4
    summary = [
        rivals.amin(1), rivals.mean(1), rivals[:, 0], 1 / (1 + 4 * rivals.amin(1)),
        (hand * parts["playable"]).sum(1).clamp(max=6) / 3,
    ]  # fmt: skip
    table = torch.cat([race[:, 0], torch.stack(summary, 1)], 1)
    is_open = is_open.index_select(0, ends)[:, None]
    hidden = (1 - hand - parts["down"]).relu()
    return Features(suit, rows, is_open, steps, end, seat, table, hidden, sizes[:, 1:])


def _race(parts: Parts, sizes: Tensor) -> Tensor:
    """Each seat's place in the hand and the match: batch x seats x RACE."""
    total, left = parts["total"][:, :, 0] * 25, parts["hands_left"] * 100
    order = torch.ones_like(sizes).cumsum(1)
    players = order[:, -1:]
    behind = (total - total.amin(1, keepdim=True)) / (1 + left)
    return torch.stack([
        sizes / 8, (sizes - sizes[:, :1]).clamp(-4, 4) / 2, 1 / (1 + sizes), behind.clamp(max=4),
        order / players, (order == 2).float(), (4 / players).expand_as(sizes),
        (left / (1 + left)).expand_as(sizes),
    ], 2)  # fmt: skip


NETWORK = SevensBeliefNetwork
