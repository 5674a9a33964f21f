"""The belief network of the asking games. It infers who holds each card, and then chooses an ask.

Its weights are shared across families, roles and seats, so they fit any configuration. The layers
have one vector for each family at each seat. That vector gives the weights for a few features of
the family's cards (the *clues*), which is much cheaper than running a layer for every card.
"""

import functools

import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.policies.networks.belief_asking import FAMILY, HIT_BIAS, NOISE, SEAT, TABLE

from .base import Outputs, Parts, SharedNetwork, parts_of, summed
from .belief_asking_features import Features, features_of
from .events import fitted

BELIEF_CLUES, ASK_CLUES = 4, 6


class AskingBeliefNetwork(SharedNetwork):
    features_type = Features
    has_belief = has_summary = True
    noise: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width)
        half = width // 2
        self.seat_in = nn.Linear(SEAT, half, bias=False)
        self.family_to_seat = nn.Linear(FAMILY, half)
        self.family_in = nn.Linear(FAMILY, width)
        self.seats_to_family = nn.Linear(half, width, bias=False)
        self.seat_mix = nn.Linear(half, half, bias=False)
        self.family_to_belief = nn.Linear(width, half)
        self.clue_weights = nn.Parameter(torch.randn(1 + BELIEF_CLUES, half) * 0.01)

        self.belief_to_family = nn.Linear(4, width, bias=False)
        self.family_mix = nn.Linear(width, width)
        self.table_in = nn.Linear(TABLE + width, width)
        self.table_to_family = nn.Linear(width, width)
        self.family_out = nn.Linear(width, width, bias=False)
        self.belief_to_seat = nn.Linear(3, half, bias=False)
        self.seat_out = nn.Linear(half, half, bias=False)
        self.family_to_ask = nn.Linear(width, half)
        self.ask_weights = nn.Parameter(torch.randn(1 + ASK_CLUES, half) * 0.01)
        self.family_value = nn.Linear(width, 1)
        self.table_value = nn.Linear(width, 1)
        self.register_buffer("noise", torch.tensor(NOISE), persistent=False)

    def forward(self, observations: Tensor) -> Outputs:
        features = self.features(observations)
        family, seat, log_belief = self._believe(features)
        logits, value, summary = self._choose(features, family, seat, log_belief)
        return Outputs(
            logits,
            value,
            belief=self._belief(observations, features, log_belief) if self.is_graph else None,
            win_chance=self.win_chance(summary),
            summary=summary,
            belief_loss=functools.partial(_belief_loss, features, log_belief),
        )

    def torch_features(self, parts: Parts) -> Features:
        return features_of(parts, self.shape)

    def _believe(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """Family and seat vectors, and log probabilities: (pile, opponents) x roles x N."""
        facts = features.family.T
        seat = (_apply(self.seat_in, features.seat) + self.family_to_seat(facts)).relu_()
        family = self.family_in(facts).add_(self.seats_to_family(seat.sum(0))).relu_()
        seat = self.seat_mix(seat).add_(self.family_to_belief(family)).relu_()
        clues = [features.counted[1:], *features.cards[:, 1:].unbind()]
        shift = _weighted_clues(self.clue_weights, seat, clues)
        shift = torch.cat([torch.zeros_like(shift[:1]), shift])
        return family, seat, (shift + (features.counted + 1e-5).log()).log_softmax(0)

    def _choose(
        self, features: Features, family: Tensor, seat: Tensor, log_belief: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, the value, and a summary of the game."""
        log_chance = log_belief[1:].detach()  # Only the true hands train the belief.
        chance = log_chance.exp() * (1 - features.own)
        best, expected = chance.amax(0), chance.sum(1)
        completion = (best + features.own).prod(0)
        outlook = torch.stack([best.sum(0) / 2, completion, best.amax(0), expected.amax(0) / 2])
        family = self.family_mix(family).add_(self.belief_to_family(outlook.T)).relu_()
        pooled = self._pooled(features, family * features.held)
        table = self.table_in(torch.cat([features.table, pooled / 4], 1)).relu_()
        context = self.table_to_family(table).index_select(0, features.rows)
        family = self.family_out(family).add_(context).relu_()
        value = self._pooled(features, self.family_value(family) * features.held)

        odds = torch.stack([expected, chance.amax(1), (1 - chance).prod(1)])
        seat = self.seat_out(seat).add_(_apply(self.belief_to_seat, odds))
        seat = seat.add_(self.family_to_ask(family)).relu_()
        near_certain, possible = chance.square().square(), (30 * chance).clamp(max=1)
        holds, denied = features.cards[0, 1:], features.cards[2, 0]
        clues = [chance, near_certain, possible, holds, best, denied]
        asks = _weighted_clues(self.ask_weights, seat, clues) + HIT_BIAS * chance
        logits = self._by_card(features, asks).flatten(1)
        # `slots` is None in export and on a GPU, where we must not branch on a tensor's values.
        if features.slots is None or features.impatience.any():
            noise = self.noise[features.clock + torch.arange(logits.shape[1], device=logits.device)]
            noisy = self._by_card(features, 3 * log_chance).flatten(1) + noise
            logits = logits + features.impatience * (noisy - logits)
        value = self.table_value(table) + value
        return logits, value[:, 0], torch.cat([value, features.table, table], 1)

    def _belief(self, observations: Tensor, features: Features, log_belief: Tensor) -> Tensor:
        """Probabilities that add up to each seat's number of cards."""
        parts = parts_of(observations, self.layout)
        # Counting gives zero probability to the observer's cards and to those laid down.
        belief = self._by_card(features, log_belief.exp() * features.counted.sum(0))
        sizes = (parts["size"][:, 1:, 0] * belief.shape[2]).round()
        rest = (belief.sum(2).sum(1, keepdim=True) - sizes.sum(1, keepdim=True)).relu()
        belief = fitted(belief, torch.cat([rest, sizes], 1))
        return torch.cat([parts["hand"][:, None], belief[:, 1:]], 1)

    def _pooled(self, features: Features, units: Tensor) -> Tensor:
        """Sum N x width over each row's families."""
        batch = features.table.shape[0]
        if features.slots is None:
            return units.unflatten(0, (batch, self.shape[0])).sum(1)
        return summed(units, features.rows, batch)

    def _by_card(self, features: Features, planes: Tensor) -> Tensor:
        """From seats x roles x N to batch x seats x cards."""
        batch, (families, roles), seats = features.table.shape[0], self.shape, planes.shape[0]
        planes = planes.permute(2, 0, 1)
        if features.slots is not None:
            blank = planes.new_zeros(batch * families, seats, roles)
            planes = blank.index_copy_(0, features.slots, planes.contiguous())
        return planes.reshape(batch, families, seats, roles).transpose(1, 2).flatten(2)


def _belief_loss(features: Features, log_belief: Tensor, hands: Tensor) -> Tensor:
    theirs = hands[:, 1:].transpose(0, 1).reshape(hands.shape[1] - 1, -1, len(features.own))
    if features.slots is not None:
        theirs = theirs.index_select(1, features.slots)
    theirs = theirs.transpose(1, 2).float()
    truth = torch.cat([1 - theirs.sum(0, keepdim=True), theirs]) * (1 - features.own)
    return -(truth * log_belief).sum() / truth.sum().clamp(min=1)


def _apply(layer: nn.Linear, planes: Tensor) -> Tensor:
    """From features x seats x N to seats x N x width."""
    return layer(planes.flatten(1).T).unflatten(0, planes.shape[1:])


def _weighted_clues(weights: Tensor, seat: Tensor, clues: list[Tensor]) -> Tensor:
    """A score for each card: the sum of its clues, weighted by its family and seat's vector."""
    chosen = (4 * weights) @ seat.flatten(0, 1).t()
    score, *factors = chosen.reshape(len(clues) + 1, seat.shape[0], 1, seat.shape[1]).unbind()
    for factor, clue in zip(factors, clues, strict=True):
        score = torch.addcmul(score, factor, clue)
    return score
