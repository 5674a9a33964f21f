"""PPO in one file, in CleanRL's style: a plain network in one seat, against three `expert` bots.

python cleanrl_ppo.py [STEPS]
"""

import sys

import gymnasium
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from parlour import evaluation, training

total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
NUM_ENVS, NUM_STEPS, MINIBATCH, EPOCHS = 256, 16, 512, 2
LEARNING_RATE, GAE_LAMBDA, CLIP = 1e-3, 0.7, 0.2

torch.manual_seed(0)
# Resetting within the step gives every row a move to make.
envs = gymnasium.make_vec("parlour/HappyFamilies-v1", NUM_ENVS, autoreset_mode="same_step")
width, action_count = envs.get_attr("layout")[0].width, envs.get_attr("rules")[0].actions  # type: ignore[attr-defined]


def mlp(outputs: int) -> nn.Sequential:
    hidden = nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


def policy(observations: Tensor, masks: Tensor) -> Categorical:
    return Categorical(logits=actor(observations).masked_fill(masks == 0, -1e8))


actor, critic = mlp(action_count), mlp(1)
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, LEARNING_RATE, eps=1e-5)
seen, infos = envs.reset(seed=0)

for _ in range(total_steps // (NUM_ENVS * NUM_STEPS)):
    steps = []
    with torch.no_grad():
        for _ in range(NUM_STEPS):
            observation, mask = torch.tensor(seen), torch.tensor(infos["action_mask"])
            moves = policy(observation, mask)
            action = moves.sample()
            seen, reward, done, _, infos = envs.step(action.numpy())
            outcome = torch.tensor(reward), torch.tensor(done)
            steps.append((observation, mask, action, moves.log_prob(action), *outcome))
        observations, masks, actions, log_probs, rewards, dones = map(
            torch.stack, zip(*steps, strict=True)
        )
        values = critic(torch.cat([observations, torch.tensor(seen)[None]]))[:, :, 0]
        advantages = torch.zeros_like(values)
        for t in reversed(range(NUM_STEPS)):
            ahead = values[t + 1] + GAE_LAMBDA * advantages[t + 1]
            advantages[t] = rewards[t] + ~dones[t] * ahead - values[t]

    returns = (advantages + values)[:-1]
    batch = [
        x.flatten(0, 1) for x in (observations, masks, actions, log_probs, advantages, returns)
    ]
    for _ in range(EPOCHS):
        for rows in torch.randperm(NUM_ENVS * NUM_STEPS).split(MINIBATCH):
            observation, mask, action, log_prob, advantage, target = (x[rows] for x in batch)
            ratio = (policy(observation, mask).log_prob(action) - log_prob).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
            value_loss = (critic(observation)[:, 0] - target).square().mean()
            optimizer.zero_grad()
            (policy_loss + 0.5 * value_loss).backward()
            nn.utils.clip_grad_norm_(parameters, 0.5)
            optimizer.step()

file = training.save_policy(actor, "cleanrl.onnx", envs)
print(evaluation.evaluate("happy_families", file, against="expert"))
