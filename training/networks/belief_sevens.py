"""The belief network of Sevens. It infers who holds each card, and then chooses a card to play.

The layers have one vector for each *end*: a card that can be played next, together with a direction
in which it extends its suit. Weights are shared across ends and seats, so they fit any
configuration.
"""

import functools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.policies.networks.belief_sevens import END, NEAR, SEAT, TABLE, End, Race, Seat, Table

from .base import Outputs, Parts, SharedNetwork, divided, parts_of, summed
from .events import KNOCK, PLAY, events_of, fitted, tallies
from .sevens import match_of

# Added to the log probability that a seat holds a card that was playable when the seat passed.
KNOCKED = -9.0


class Features(NamedTuple):
    """The network's inputs. N is the number of ends in the whole batch."""

    suits: Tensor  # N: the flat index `row * suits + suit` of each end
    rows: Tensor  # N: the batch row of each end
    is_open: Tensor  # N x 1: 0 for a dummy entry that keeps the tensors from being empty
    steps: Tensor  # N x ranks: how far past the end each rank lies
    end: Tensor  # N x END
    seat: Tensor  # N x opponents x SEAT. The first feature: it passed while the end was open.
    table: Tensor  # batch x TABLE: features of the whole game
    hidden: Tensor  # batch x cards: the cards in the opponents' hands
    sizes: Tensor  # batch x opponents: how many cards each holds


class SevensBeliefNetwork(SharedNetwork):
    features_type = Features
    has_belief = has_summary = True

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width)
        half = width // 2
        self.seat_in = nn.Linear(SEAT, half, bias=False)
        self.end_to_seat = nn.Linear(END, half)
        self.seat_belief = nn.Linear(half, 3)
        self.end_in = nn.Linear(END + half, width)
        self.table_in = nn.Linear(TABLE + width, width)
        self.table_to_end = nn.Linear(width, width)
        self.end_mix = nn.Linear(width, width, bias=False)
        self.end_out = nn.Linear(width, 1)
        self.table_mix = nn.Linear(width, width)
        self.table_value = nn.Linear(width, 1)
        for layer in (self.end_out, self.table_value):
            nn.init.normal_(layer.weight, std=0.01)

    def forward(self, observations: Tensor) -> Outputs:
        features = self.features(observations)
        batch, suits = observations.shape[0], self.shape[0]
        seat = self.seat_in(features.seat).add_(self.end_to_seat(features.end)[:, None]).relu_()
        end = self.end_in(torch.cat([features.end, seat.mean(1)], 1)).relu_()
        pooled = summed(end * features.is_open, features.rows, batch)
        table = self.table_in(torch.cat([features.table, pooled / 4], 1)).relu_()
        end = self.end_mix(end).add_(self.table_to_end(table).index_select(0, features.rows))
        worth = 4 * self.end_out(end.relu_()) * features.is_open
        logits = summed(worth * (features.steps == 0).float(), features.suits, batch * suits)
        value = self.table_value(self.table_mix(table).relu_())
        summary = torch.cat([value, features.table, table], 1)
        return Outputs(
            logits.unflatten(0, (batch, suits)).flatten(1),
            value[:, 0],
            belief=self._belief(observations, features, seat) if self.is_graph else None,
            win_chance=self.win_chance(summary),
            summary=summary,
            belief_loss=functools.partial(self._belief_loss, features, seat),
        )

    def _log_belief(self, features: Features, seat: Tensor) -> Tensor:
        """The log probability that each opponent holds each card: batch x opponents x cards."""
        steps, is_open = features.steps[:, None], features.is_open[:, None]
        (batch, others), (suits, ranks) = features.sizes.shape, self.shape
        at, next_to, past = (self.seat_belief(seat) * is_open).split([1, 1, 1], 2)
        at = at + KNOCKED * features.seat[:, :, :1] * is_open
        shift = (
            at * (steps == 0).float() + next_to * (steps == 1).float() + past * (steps > 0).float()
        )
        shift = summed(shift.flatten(1), features.suits, batch * suits)
        shift = shift.reshape(batch, suits, others, ranks).transpose(1, 2).flatten(2)
        return (shift + (features.sizes + 1e-4).log()[:, :, None]).log_softmax(1)

    def _belief(self, observations: Tensor, features: Features, seat: Tensor) -> Tensor:
        """Probabilities that add up to each seat's number of cards."""
        theirs = self._log_belief(features, seat).exp() * features.hidden[:, None]
        own = parts_of(observations, self.layout)["hand"][:, None]
        return torch.cat([own, fitted(theirs, features.sizes)], 1)

    def _belief_loss(self, features: Features, seat: Tensor, hands: Tensor) -> Tensor:
        truth = hands[:, 1:].float()
        return -(truth * self._log_belief(features, seat)).sum() / truth.sum().clamp(min=1)

    def torch_features(self, parts: Parts) -> Features:
        (suits, ranks), pivot, hand = self.shape, parts["pivot"], parts["hand"]
        batch, cards = hand.shape[0], suits * ranks
        behind, ahead = pivot.cumsum(1) - pivot, pivot.sum(1, keepdim=True) - pivot.cumsum(1)
        ways = torch.stack([1 - ahead, 1 - behind], 2)[:, None]
        is_open = (parts["playable"].reshape(batch, suits, ranks, 1) * ways).flatten()
        # The first end is always included, so that no tensor is empty.
        ends = torch.cat([is_open[:1] + 1, is_open[1:]]).nonzero()[:, 0]
        card, way = ends // 2, 1 - 2 * (ends % 2)
        (suit, rank), rows = divided(card, ranks), card // cards

        steps = ((torch.arange(ranks, device=hand.device) - rank[:, None]) * way[:, None]).float()
        own_steps = hand.reshape(-1, ranks).index_select(0, suit) * steps.relu()
        past, own_past, far = steps.amax(1), own_steps.sign().sum(1), own_steps.amax(1)
        mine, starts = hand.flatten()[card], (1 - ahead - behind).flatten()[rows * ranks + rank]
        blocking, blocked = far - own_past, past - far
        end = End(
            mine=mine,
            starts=starts,
            past=past / 4,
            own_past=own_past / 2,
            any_own_past=far.sign(),
            nearness=(own_steps.sign() / steps.clamp(min=1)).amax(1),
            blocking=blocking / 2,
            blocked=blocked / 3,
            mine_blocking=mine * blocking / 2,
            mine_blocked=mine * blocked / 3,
            mine_with_more=mine * far.sign(),
        )
        near = [(own_steps == step).float().sum(1) for step in range(1, NEAR + 1)]

        sizes = (parts["size"][:, :, 0] * cards).round()
        seats, events = sizes.shape[1], events_of(parts, self.shape, range(PLAY, KNOCK + 1))
        kind, (actor, _, played) = events[:, :, 0], (events[:, :, 1:] - 1).relu().long().unbind(2)
        age, never = torch.ones_like(kind).cumsum(1) - 1, torch.ones_like(kind).sum(1, keepdim=True)
        ages = torch.where(kind == PLAY, age, never)
        play_ages = never.expand(batch, cards).scatter_reduce(1, played, ages, "amin")
        # An end opened when the card before it was played. A starting card is always open.
        before = suit * ranks + divided((rank - way).clamp(min=0), ranks)[1]
        opened = torch.where(starts > 0, never[0], play_ages.flatten()[before])
        moment = rows * (kind.shape[1] + 1) + opened.long()
        knocks, plays = (
            tallies(kind == what, actor, seats)[:, 1:].transpose(1, 2).flatten(0, 1)[moment]
            for what in (KNOCK, PLAY)
        )
        opener = torch.cat([actor, 0 * actor[:, :1]], 1).flatten()[moment]
        knocked, opponents = knocks.clamp(max=1), torch.arange(seats, device=hand.device)[1:]
        room = sizes[:, 1:].index_select(0, rows) * (1 - knocked) * (1 - mine)[:, None]
        seat = Seat(
            knocked=knocked,
            freshness=1 / (1 + plays),
            opened_it=(opener[:, None] == opponents).float(),
            chance=room / room.sum(1, keepdim=True).clamp(min=1),
        )

        lead, rivals = (sizes - sizes[:, :1]).clamp(-4, 4) / 2, sizes[:, 1:] / 4
        race = Race(size=sizes / 8, lead=lead, closeness=1 / (1 + sizes))
        standings = torch.stack([*race, *match_of(parts)], 2)
        table = Table(
            smallest=rivals.amin(1),
            mean=rivals.mean(1),
            next_size=rivals[:, 0],
            danger=1 / (1 + 4 * rivals.amin(1)),
            choices=(hand * parts["playable"]).sum(1).clamp(max=6) / 3,
        )
        return Features(
            suits=suit,
            rows=rows,
            is_open=is_open.index_select(0, ends)[:, None],
            steps=steps,
            end=torch.stack([*end, *near], 1),
            seat=torch.cat([torch.stack(seat, 2), standings[:, 1:].index_select(0, rows)], 2),
            table=torch.cat([standings[:, 0], torch.stack(table, 1)], 1),
            hidden=(1 - hand - parts["down"]).relu(),
            sizes=sizes[:, 1:],
        )
