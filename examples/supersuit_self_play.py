"""MaskablePPO in self-play, on the Parallel env through SuperSuit's vector env.

python supersuit_self_play.py [STEPS] [SEED]

Each seat of each game is one row of the vector env, so it has its own rewards and its own
trajectory. One step is one move, and it gives a transition for each of the four seats.
"""

import sys
from typing import Any

import pettingzoo
import supersuit
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import set_random_seed
from supersuit.vector.sb3_vector_wrapper import SB3VecEnvWrapper

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 150_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0


class MaskedVecEnv(SB3VecEnvWrapper):
    """SuperSuit passes the masks on in the infos, but MaskablePPO asks the env for them."""

    def reset(self) -> Any:
        observations, self.infos = self.venv.reset(seed=seed)
        return observations

    def step_wait(self) -> Any:
        observations, rewards, dones, self.infos = super().step_wait()
        return observations, rewards, dones, self.infos

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks"

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        assert method_name == "action_masks"
        return [info["action_mask"] for info in self.infos]


game = pettingzoo.make("parallel", "parlour/HappyFamilies-v1", flat=True)
seats = supersuit.pettingzoo_env_to_vec_env_v1(game)
env = MaskedVecEnv(supersuit.concat_vec_envs_v1(seats, 32))

set_random_seed(seed)  # SuperSuit's vector env has no `seed` method for `seed=` to call.
model = MaskablePPO(
    "MlpPolicy",
    env,
    learning_rate=lambda budget_left: 2e-3 * max(budget_left, 0),
    n_steps=64,
    batch_size=1024,
    n_epochs=3,
    gamma=1,
    gae_lambda=0.7,
)
model.learn(steps * seats.num_envs)

# Parlour does not know MaskedVecEnv, but can trust it: it changes no observation or action.
file = training.save_policy(model, "supersuit.onnx", trust_wrappers=True)
score = evaluation.evaluate("happy_families", file, against="expert")
print(score)
