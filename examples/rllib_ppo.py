"""RLlib's PPO with action masks, in one seat of Sevens. For a cluster, pass its address."""

import sys
from typing import Any

import gymnasium
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from parlour import evaluation


def make_env(_config: Any) -> gymnasium.Env[Any, Any]:
    """RLlib's masking module wants the key `observations`, and a mask of floats."""
    env = gymnasium.make("parlour.envs:parlour/Sevens-v0", opponents="expert", flat=True)
    mask = gymnasium.spaces.Box(0, 1, (52,))
    space = gymnasium.spaces.Dict(observations=env.observation_space, action_mask=mask)
    masks = env.get_wrapper_attr("action_masks")
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"observations": seen, "action_mask": masks().astype("float32")}, space
    )


updates = int(sys.argv[1]) if len(sys.argv) > 1 else 50
with evaluation.ray_cluster(sys.argv[2] if len(sys.argv) > 2 else "local"):
    register_env("sevens", make_env)
    algorithm = (
        PPOConfig()
        .environment("sevens")
        .env_runners(num_env_runners=1)
        .training(gamma=1, train_batch_size_per_learner=1000, num_epochs=2)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
        .build_algo()
    )
    for _ in range(updates):
        print("mean return", algorithm.train()["env_runners"]["episode_return_mean"])
    algorithm.stop()
