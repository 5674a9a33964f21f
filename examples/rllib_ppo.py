"""RLlib's PPO with action masks: an MLP in one seat, against three `expert` bots.

python rllib_ppo.py [STEPS] [RAY_ADDRESS]
"""

import sys
from typing import Any

import gymnasium
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
BATCH = 4096


def make_env(_config: Any) -> gymnasium.Env[Any, Any]:
    """RLlib's masking module wants the key `observations`, and a mask of floats."""
    env = gymnasium.make("parlour.envs:parlour/HappyFamilies-v1")
    mask = gymnasium.spaces.Box(0, 1, (env.get_wrapper_attr("rules").actions,))
    space = gymnasium.spaces.Dict(observations=env.observation_space, action_mask=mask)
    masks = env.get_wrapper_attr("action_masks")
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"observations": seen, "action_mask": masks().astype("float32")}, space
    )


with evaluation.ray_cluster(sys.argv[2] if len(sys.argv) > 2 else "local"):
    register_env("happy_families", make_env)
    algorithm = (
        PPOConfig()
        .environment("happy_families")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .training(gamma=1, lambda_=0.7, lr=1e-3, clip_param=0.2, use_kl_loss=False)
        .training(train_batch_size_per_learner=BATCH, minibatch_size=512, num_epochs=2)
        .rl_module(
            rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule),
            model_config={"fcnet_hiddens": [64, 64], "vf_share_layers": False},
        )
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(steps // BATCH):
        print("mean return", algorithm.train()["env_runners"]["episode_return_mean"])
    module = algorithm.get_module()
    algorithm.stop()

actor = torch.nn.Sequential(module.encoder.actor_encoder.net, module.pi.net)
file = training.save_policy(actor, "rllib.onnx", "happy_families", canonical=True)
print(evaluation.evaluate("happy_families", file, against="expert"))
