"""MAPPO in TorchRL: one actor for every seat, and a central critic that sees every hand.

python torchrl_mappo.py [STEPS] [SEED]

Each seat has its own rewards, values and advantages, at every step of the Parallel env. A seat that
is not to move has one legal action, so it adds nothing to the policy gradient.
"""

import sys

import pettingzoo
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, SerialEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 81_920
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
NUM_ENVS, BATCH, MINIBATCHES, EPOCHS = 16, 1024, 4, 4
LEARNING_RATE, GAE_LAMBDA = 2e-3, 0.7


def make_env() -> PettingZooWrapper:
    # Each seat gets the state as it would see it: counted from itself, and in its own card order.
    game = pettingzoo.make("parallel", "parlour/HappyFamilies-v1", flat=True, state_per_agent=True)
    return PettingZooWrapper(game, return_state=True, categorical_actions=True)


torch.manual_seed(seed)
env = SerialEnv(NUM_ENVS, make_env)
env.set_seed(seed)
shapes = env.observation_spec
network = MLP(
    shapes["player", "observation"].shape[-1],
    shapes["player", "action_mask"].shape[-1],
    num_cells=[64, 64],
)
actor = ProbabilisticActor(
    TensorDictModule(network, [("player", "observation")], [("player", "logits")]),
    in_keys={"logits": ("player", "logits"), "mask": ("player", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
values = MLP(shapes["state"].shape[-1], 1, num_cells=[64, 64])
critic = TensorDictModule(values, ["state"], [("player", "state_value")])

loss = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=False)
loss.set_keys(
    action=env.action_key,
    reward=env.reward_key,
    value=("player", "state_value"),
    done=("player", "done"),
    terminated=("player", "terminated"),
)
loss.make_value_estimator(ValueEstimators.GAE, gamma=1.0, lmbda=GAE_LAMBDA, vectorized=False)
optimizer = torch.optim.Adam(loss.parameters(), fused=True)

collector = Collector(
    env, actor, frames_per_batch=BATCH, total_frames=steps, auto_register_policy_transforms=False
)
for update, rollout in enumerate(collector):
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update * BATCH / steps)
    with torch.no_grad():
        loss.value_estimator(rollout, params=loss.critic_network_params)
    batch = rollout.exclude("next").reshape(-1)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(batch)).chunk(MINIBATCHES):
            losses = loss(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()

file = training.save_policy(network, "mappo.onnx", make_env())  # The file needs no critic.
score = evaluation.evaluate("happy_families", file, against="expert")
print(score)
