"""An encoding of your own, as a network's first layer, so that it is saved in the policy file.

It keeps one fact from the raw events: which seat was last seen to take each card.
"""

import sys

import torch
from torch import Tensor, nn

from parlour import envs, evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
rules = envs.Rules.of("happy_families")
layout = envs.layout_of(rules, "events", history_length=64)
CARDS, HIT = len(rules.deck.cards), 1


class LastTaker(nn.Module):
    """Output batch x opponents x cards x 2: this opponent took the card last; anyone took it."""

    def forward(self, observations: Tensor) -> Tensor:
        parts = layout.split(observations)
        kind, seat, _, card = parts["events"].reshape(-1, layout.history_length, 4).unbind(2)
        # A hit's stamp is 8 * recency + seat, so the largest stamp % 8 is the last taker's seat.
        stamps = (kind == HIT) * (8 * torch.arange(layout.history_length, 0, -1) + seat)
        about = card[:, :, None] == torch.arange(1, CARDS + 1)
        taker = (stamps[:, :, None] * about).amax(1) % 8
        took = (taker[:, None] == torch.arange(2, rules.players + 1)[:, None]).float()
        return torch.stack([took, (taker > 0)[:, None].float().expand_as(took)], 3)


# One small layer scores every ask with the same weights. Actions are ordered as opponents x cards.
network = nn.Sequential(LastTaker(), nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1), nn.Flatten())
run = training.train(
    "happy_families",
    out="runs/own_encoding",
    network=network,
    encoding="events",
    history_length=layout.history_length,
    steps=steps,
    games=256,
    overwrite=True,
)
print(evaluation.evaluate("happy_families", run.policy, against="novice", deals=200))
