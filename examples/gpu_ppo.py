"""Your own PPO on a `TensorBatch`: the games, the rollout and the update stay on one device.

python gpu_ppo.py [STEPS]
"""

import sys

import torch
from torch import Tensor, nn

from parlour import evaluation, training

device = "cuda" if torch.cuda.is_available() else "cpu"
GAMES, ROLLOUT_STEPS = (16_384 if device == "cuda" else 512), 16
total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100 * GAMES * ROLLOUT_STEPS
GAE_LAMBDA, CLIP = 0.7, 0.2

# The opponents move inside `step`, so each row is one trajectory, as in a single-agent env.
games = training.TensorBatch(
    "happy_families", GAMES, device, seed=0, canonical=True, reward="score", opponents="expert"
)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = nn.Linear(games.layout.width, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(128, games.rules.actions + 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(observations)
        return outputs[:, :-1], outputs[:, -1]


def policy(observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    logits, values = network(observations)
    return logits.masked_fill(masks == 0, -1e4).log_softmax(1), values


torch.manual_seed(0)
network = Network().to(device)
optimizer = torch.optim.Adam(network.parameters(), 2e-3)
step = games.reset()

for _ in range(total_steps // (GAMES * ROLLOUT_STEPS)):
    moves = []
    with torch.no_grad():
        for _ in range(ROLLOUT_STEPS):
            # The batch reuses its tensors, so clone those that are needed after the step.
            seen, mask, seat = step.observation.clone(), step.action_mask.clone(), step.seat.clone()
            log_probs, value = policy(seen, mask)
            action = log_probs.exp().multinomial(1)
            step = games.step(action[:, 0])
            outcome = step.rewards.gather(1, seat[:, None])[:, 0], step.done.clone()
            moves.append((seen, mask, action, log_probs.gather(1, action)[:, 0], value, *outcome))
        *taken, values, rewards, done = map(torch.stack, zip(*moves, strict=True))
        returns, ahead = torch.zeros_like(values), network(step.observation)[1]
        for t in reversed(range(ROLLOUT_STEPS)):
            returns[t] = rewards[t] + ~done[t] * ahead
            ahead = values[t].lerp(returns[t], GAE_LAMBDA)

    rollout = [part.flatten(0, 1) for part in (*taken, returns, returns - values)]
    for rows in torch.randperm(GAMES * ROLLOUT_STEPS, device=device).split(GAMES):
        seen, mask, action, old_log_prob, target, advantage = (part[rows] for part in rollout)
        log_probs, value = policy(seen, mask)
        ratio = (log_probs.gather(1, action)[:, 0] - old_log_prob).exp()
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        optimizer.zero_grad()
        (0.5 * (value - target).square() - gain).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()

file = training.save_policy(network, "gpu_ppo.onnx", games)
print(evaluation.evaluate("happy_families", file, against="expert"))
