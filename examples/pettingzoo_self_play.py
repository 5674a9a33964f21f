"""Self-play PPO on the plain PettingZoo AEC loop, with one network for every seat.

python pettingzoo_self_play.py [STEPS] [SEED]
"""

import sys

import pettingzoo
import torch
from torch import Tensor, nn

from parlour import evaluation, training

total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
BATCH, MINIBATCHES, EPOCHS = 2048, 8, 4
LEARNING_RATE, GAE_LAMBDA, CLIP = 2e-3, 0.3, 0.2

torch.manual_seed(seed)
env = pettingzoo.make("aec", "parlour/HappyFamilies-v1", flat=True)
env.reset(seed=seed)
(width,), action_count = env.observation_space("player_0").shape, env.action_space("player_0").n


def mlp(outputs: int) -> nn.Sequential:
    hidden = nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


def log_policy(observations: Tensor, masks: Tensor) -> Tensor:
    return actor(observations).masked_fill(masks == 0, -1e8).log_softmax(-1)


def play_game() -> list[list[list[Tensor]]]:
    """Return a trajectory for each seat. One shared trajectory would mix the seats' rewards."""
    env.reset()
    trajectories: dict[str, list[list[Tensor]]] = {agent: [] for agent in env.agents}
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, info = env.last()
        if trajectories[agent]:  # The reward is all that this seat got since its previous action.
            trajectories[agent][-1].append(torch.tensor(reward))
        if terminated or truncated:
            env.step(None)
            continue
        observation, mask = torch.tensor(seen), torch.tensor(info["action_mask"])
        log_probs = log_policy(observation, mask)
        action = log_probs.exp().multinomial(1)
        trajectories[agent].append([observation, mask, action, log_probs[action]])
        env.step(action.item())
    return [trajectory for trajectory in trajectories.values() if trajectory]


def with_advantages(trajectory: list[list[Tensor]]) -> list[Tensor]:
    *decisions, rewards = map(torch.stack, zip(*trajectory, strict=True))
    values = critic(decisions[0])[:, 0]
    advantages = rewards + torch.cat([values[1:], torch.zeros(1)]) - values
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += GAE_LAMBDA * advantages[t + 1]
    return [*decisions, advantages, advantages + values]


actor, critic = mlp(int(action_count)), mlp(1)
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
steps = 0
while steps < total_steps:
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - steps / total_steps)
    with torch.no_grad():
        trajectories: list[list[list[Tensor]]] = []
        while (size := sum(map(len, trajectories))) < BATCH:
            trajectories += play_game()
        batch = [torch.cat(part) for part in zip(*map(with_advantages, trajectories), strict=True)]
    steps += size
    for _ in range(EPOCHS):
        for rows in torch.randperm(size).chunk(MINIBATCHES):
            observations, masks, actions, log_probs, advantages, returns = (x[rows] for x in batch)
            ratios = (log_policy(observations, masks).gather(1, actions) - log_probs)[:, 0].exp()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
            policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
            value_loss = (critic(observations)[:, 0] - returns).square().mean()
            optimizer.zero_grad()
            (policy_loss + 0.5 * value_loss).backward()
            optimizer.step()

file = training.save_policy(actor, "self_play.onnx", env)
score = evaluation.evaluate("happy_families", file, against="expert")
print(score)
