"""Your own training loop on the batch engine: REINFORCE in Sevens, one network in every seat."""

import sys

import numpy as np
import torch

from parlour import envs, evaluation, training

updates = int(sys.argv[1]) if len(sys.argv) > 1 else 300
torch.manual_seed(0)
batch = envs.batch("sevens", size=256, seed=0, redeal=False)
network = training.network_of(batch.layout)
optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)

for _ in range(updates):
    step = batch.reset()
    log_probs = torch.zeros(batch.size, 4)  # The sum over each seat's actions.
    returns = np.zeros((batch.size, 4), np.float32)
    while not step.done.all():
        logits, _ = network(torch.tensor(step.observation))  # A copy: the batch reuses its arrays.
        moves = torch.distributions.Categorical(
            logits=logits.masked_fill(torch.tensor(step.action_mask) == 0, -1e9)
        )
        actions = moves.sample()
        movers = torch.tensor(step.seat[:, None] == np.arange(4))  # All False if game over.
        log_probs = log_probs + movers * moves.log_prob(actions)[:, None]
        step = batch.step(actions.numpy())
        returns += step.rewards
    optimizer.zero_grad()
    (-(log_probs * torch.tensor(returns)).mean()).backward()
    optimizer.step()

policy = training.save_policy(network, "own_loop.onnx", batch)
print(evaluation.evaluate("sevens", policy, against="random"))
