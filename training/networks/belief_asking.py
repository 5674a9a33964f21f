"""The belief network of the asking games: from raw requests to who holds what, and then to an ask.

Its weights are shared across families, roles and seats, so they play any deck and table. A family
at a seat is the unit that the layers work on. Each unit then sets its own weights for a few
features of its cards, which costs far less than a layer for every card.
"""

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.envs.engine.records import Array

from .base import Network
from .belief_asking_features import (
    CLOCK_PERIOD,
    FAMILY,
    SEAT,
    TABLE,
    Features,
    features_from,
    seen_in,
)
from .belief_events import fitted, unpadded
from .belief_evidence import evidence_of
from .belief_fast_evidence import fast_evidence

HIT_BIAS = 6.0  # Added to a sure ask's logit, so that training starts from card counting.
WHOLE_ROWS = 8  # Training looks beyond the families in hand in one row of this many.
MOST_ACTIONS = 7 * 60
BELIEF_CLUES, ASK_CLUES = 4, 6


class AskingBeliefNetwork(Network):
    fits_any_table = True
    noise: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.sizes = {"width": width}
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
        noise = np.random.RandomState(0).gumbel(size=CLOCK_PERIOD + MOST_ACTIONS)
        self.register_buffer("noise", torch.from_numpy(noise).float(), persistent=False)

    def prepare(self, observation: Tensor) -> Features:
        parts = self.parts(observation)
        seen = seen_in(parts, self.shape)
        seen = seen._replace(events=unpadded(seen.events))
        return features_from(parts, seen, evidence_of(seen), None)

    def prepare_quickly(self, observations: Array) -> Features:
        self.seat_starts(observations)  # Refuses a width that compiled code could not trust.
        parts = self.parts(torch.from_numpy(observations))
        seen = seen_in(parts, self.shape)
        chosen = seen.hand.sum(2) > 0
        chosen[::WHOLE_ROWS] |= seen.laid[::WHOLE_ROWS] == 0
        slots = torch.from_numpy(np.flatnonzero(chosen.numpy()))
        return features_from(parts, seen, fast_evidence(seen, chosen), slots)

    def think(self, features: Features) -> tuple[Tensor, Tensor]:
        return self.judge(features)[:2]

    def judge(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        return self._choose(features, *self._believe(features))

    def learn(self, features: Features, hands: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        family, seat, log_belief = self._believe(features)
        assert features.slots is not None
        truth = hands[:, 1:].transpose(0, 1).reshape(len(log_belief) - 1, -1, self.shape[1])
        truth = truth.index_select(1, features.slots).transpose(1, 2).float()
        truth = torch.cat([1 - truth.sum(0, keepdim=True), truth]) * (1 - features.own)
        loss = -(truth * log_belief).sum() / truth.sum().clamp(min=1)
        return *self._choose(features, family, seat, log_belief)[:2], loss

    def outputs(self, observation: Tensor) -> tuple[Tensor, ...]:
        features = self.prepare(observation)
        family, seat, log_belief = self._believe(features)
        # Counting gives no chance to the observer's cards, nor to those laid down.
        belief = self._by_card(features, log_belief.exp() * features.counted.sum(0))
        parts = self.parts(observation)
        sizes = (parts["size"][:, 1:, 0] * belief.shape[2]).round()
        rest = (belief.sum(2).sum(1, keepdim=True) - sizes.sum(1, keepdim=True)).relu()
        belief = fitted(belief, torch.cat([rest, sizes], 1))
        belief = torch.cat([parts["hand"][:, None], belief[:, 1:]], 1)
        logits, value, summary = self._choose(features, family, seat, log_belief)
        return logits, value, belief, *self.win_chance(summary)

    def _believe(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """Units for families and for seats, and log chances: (pile, opponents) x roles x N."""
        facts = features.family.t()
        seat = (_apply(self.seat_in, features.seat) + self.family_to_seat(facts)).relu_()
        family = self.family_in(facts).add_(self.seats_to_family(seat.sum(0))).relu_()
        seat = self.seat_mix(seat).add_(self.family_to_belief(family)).relu_()
        clues = [features.counted[1:], *features.cards[:, 1:].unbind()]
        shift = _weighed(self.clue_weights, seat, clues)
        shift = torch.cat([torch.zeros_like(shift[:1]), shift])
        return family, seat, (shift + (features.counted + 1e-5).log()).log_softmax(0)

    def _choose(
        self, features: Features, family: Tensor, seat: Tensor, log_belief: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chance = log_belief[1:].detach()  # The belief answers to the true hands alone.
        chance = log_chance.exp() * (1 - features.own)
        best, expected = chance.amax(0), chance.sum(1)
        hopes = [best.sum(0) / 2, (best + features.own).prod(0), best.amax(0), expected.amax(0) / 2]
        family = self.family_mix(family).add_(self.belief_to_family(torch.stack(hopes).t())).relu_()
        pooled = self._pooled(features, family * features.held)
        table = self.table_in(torch.cat([features.table, pooled / 4], 1)).relu_()
        context = self.table_to_family(table).index_select(0, features.rows)
        family = self.family_out(family).add_(context).relu_()
        value = self._pooled(features, self.family_value(family) * features.held)

        odds = torch.stack([expected, chance.amax(1), (1 - chance).prod(1)])
        seat = self.seat_out(seat).add_(_apply(self.belief_to_seat, odds))
        seat = seat.add_(self.family_to_ask(family)).relu_()
        clues = [
            chance, chance.square().square(), (30 * chance).clamp(max=1), features.cards[0, 1:],
            best, features.cards[2, 0],
        ]  # fmt: skip
        asks = _weighed(self.ask_weights, seat, clues) + HIT_BIAS * chance
        logits = self._by_card(features, asks).flatten(1)
        if torch.jit.is_tracing() or features.impatience.any():
            noise = self.noise[features.clock + torch.arange(logits.shape[1], device=logits.device)]
            restless = self._by_card(features, 3 * log_chance).flatten(1) + noise
            logits = logits + features.impatience * (restless - logits)
        value = self.table_value(table) + value
        return logits, value[:, 0], torch.cat([value, features.table, table], 1)

    def _pooled(self, features: Features, units: Tensor) -> Tensor:
        """Sum N x width over each row's families."""
        batch, width = features.table.shape[0], units.shape[1]
        if features.slots is None:
            return units.reshape(batch, -1, width).sum(1)
        return units.new_zeros(batch, width).index_add(0, features.rows, units)

    def _by_card(self, features: Features, planes: Tensor) -> Tensor:
        """From seats x roles x N to batch x seats x cards."""
        batch, (families, roles), seats = features.table.shape[0], self.shape, planes.shape[0]
        planes = planes.permute(2, 0, 1)
        if features.slots is not None:
            blank = planes.new_zeros(batch * families, seats, roles)
            planes = blank.index_copy_(0, features.slots, planes.contiguous())
        return planes.reshape(batch, families, seats, roles).transpose(1, 2).flatten(2)


def _apply(layer: nn.Linear, planes: Tensor) -> Tensor:
    """From features x seats x N to seats x N x width."""
    units: Tensor = layer(planes.flatten(1).t())
    return units.reshape(*planes.shape[1:], layer.out_features)


def _weighed(weights: Tensor, seat: Tensor, clues: list[Tensor]) -> Tensor:
    """A score for each card: its clues, under weights that its family and seat choose."""
    chosen = (4 * weights) @ seat.flatten(0, 1).t()
    score, *factors = chosen.reshape(len(clues) + 1, seat.shape[0], 1, seat.shape[1]).unbind()
    for factor, clue in zip(factors, clues, strict=True):
        score = torch.addcmul(score, factor, clue)
    return score


NETWORK = AskingBeliefNetwork
