"""Deep Monte Carlo on a Collector: fit each move's value to the result of its game, in Sevens."""

import sys

import numpy as np
import torch

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
torch.manual_seed(0)
random = np.random.default_rng(0)
collector = training.Collector("sevens", size=256, reward="score", seed=0, skip_forced=True)
network = training.network_of(collector.layout)  # A move's Q-value is its logit plus the value.
optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)


@torch.no_grad()
def act(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    values = network(torch.from_numpy(observations)).logits.numpy()
    exploring = random.random((len(masks), 1)) < 0.1
    scores = np.where(exploring, random.random(masks.shape), values)
    return np.where(masks, scores, -np.inf).argmax(1)


while collector.moves < steps:
    rollout = collector.collect(act, steps=64, whole_games=True)
    observations, actions, returns = map(
        torch.from_numpy, (rollout.observations, rollout.actions, rollout.returns())
    )
    for rows in torch.randperm(len(rollout)).split(512):
        moves, position = network(observations[rows])
        values = position + moves.gather(1, actions[rows, None])[:, 0]
        optimizer.zero_grad()
        (values - returns[rows]).square().mean().backward()
        optimizer.step()

policy = training.save_policy(network, "deep_monte_carlo.onnx", collector)
print(evaluation.evaluate("sevens", policy, against="random"))
