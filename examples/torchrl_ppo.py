"""TorchRL's PPO with action masks, in one seat of Happy Families."""

import sys

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

updates = int(sys.argv[1]) if len(sys.argv) > 1 else 100
game = gymnasium.make("parlour.envs:parlour/HappyFamilies-v0", opponents="novice", reward="score")
env = GymWrapper(game, categorical_action_encoding=True)
width, actions = env.observation_spec["observation"].shape[0], env.action_spec.n


class Scorer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(width, actions)

    def forward(self, seen: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.layer(seen), mask.bool()


scorer = TensorDictModule(Scorer(), ["observation", "action_mask"], ["logits", "mask"])
actor = ProbabilisticActor(
    scorer, ["logits", "mask"], distribution_class=MaskedCategorical, return_log_prob=True
)
critic = TensorDictModule(torch.nn.Linear(width, 1), ["observation"], ["state_value"])
advantage, loss = GAE(gamma=1.0, lmbda=0.8, value_network=critic), ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 1e-3)

for _ in range(updates):
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        rollout = advantage(env.rollout(512, actor, break_when_any_done=False))
    losses = loss(rollout)
    optimizer.zero_grad()
    (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
    optimizer.step()
    print("mean reward", rollout["next", "reward"].mean().item())
