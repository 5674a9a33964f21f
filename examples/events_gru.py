"""A GRU that reads the raw `events` of a hand of Sevens, trained by our PPO."""

import sys

import torch
from torch import Tensor, nn

from parlour import envs, evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
rules = envs.Rules.of("sevens")
layout = envs.layout_of(rules, "events", history_length=16)
CARDS, WIDTH = len(rules.deck.cards), 32


class Reader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # An event is a kind, a seat, a target and a card. Each is a whole number, and 0 is none.
        counts = (9, rules.players + 1, rules.players + 1, CARDS + 1)
        self.embeddings = nn.ModuleList(nn.Embedding(count, WIDTH) for count in counts)
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.head = nn.Sequential(
            nn.Linear(WIDTH + CARDS, 128), nn.ReLU(), nn.Linear(128, CARDS + 1)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        parts = layout.split(observations)
        oldest_first = parts["events"].reshape(-1, layout.history_length, 4).flip(1).long()
        tokens = sum(embed(oldest_first[:, :, at]) for at, embed in enumerate(self.embeddings))
        _, memory = self.gru(tokens)
        out = self.head(torch.cat([memory[0], parts["hand"]], 1))
        return out[:, :CARDS], out[:, CARDS]


torch.manual_seed(0)
run = training.train(
    "sevens",
    out="runs/events_gru",
    network=Reader(),
    encoding="events",
    history_length=layout.history_length,
    steps=steps,
    games=256,
    overwrite=True,
)
print(evaluation.evaluate("sevens", run.policy, against="random", deals=500))
