"""TorchRL's PPO with action masks: an MLP in one seat, against three `expert` bots.

python torchrl_ppo.py [STEPS]
"""

import sys

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600_000
NUM_ENVS, NUM_STEPS = 256, 16

torch.manual_seed(0)
# TorchRL wants the mask in the observation, and resets the finished games itself.
games = gymnasium.make_vec(
    "parlour/HappyFamilies-v1", NUM_ENVS, flat=False, autoreset_mode="disabled"
)
env = GymWrapper(games, categorical_action_encoding=True)
width, actions = env.observation_spec["observation"].shape[1], env.action_spec.n
network = MLP(width, actions, num_cells=[64, 64])


class Scorer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = network

    def forward(self, seen: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.network(seen), mask.bool()


scorer = TensorDictModule(Scorer(), ["observation", "action_mask"], ["logits", "mask"])
actor = ProbabilisticActor(
    scorer, ["logits", "mask"], distribution_class=MaskedCategorical, return_log_prob=True
)
critic = TensorDictModule(MLP(width, 1, num_cells=[64, 64]), ["observation"], ["state_value"])
advantage = GAE(gamma=1.0, lmbda=0.7, value_network=critic, vectorized=False)
loss = ClipPPOLoss(actor, critic, normalize_advantage=True, entropy_bonus=False)
optimizer = torch.optim.Adam(loss.parameters(), 1e-3)

env.set_seed(0)
state = env.reset()
for _ in range(steps // (NUM_ENVS * NUM_STEPS)):
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        rollout = []
        for _ in range(NUM_STEPS):
            step, state = env.step_and_maybe_reset(actor(state))
            rollout.append(step)
        batch = advantage(torch.stack(rollout, 1)).reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(batch)).split(512):
            losses = loss(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()

file = training.save_policy(network, "torchrl.onnx", env)
print(evaluation.evaluate("happy_families", file, against="expert"))
