"""A native Stable-Baselines3 `VecEnv` on the batch engine."""

import time
from typing import Any, cast

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from parlour.envs import ParlourError
from parlour.envs.adapters.spaces import new_metadata
from parlour.envs.adapters.starts import read_start
from parlour.envs.engine.records import Array
from parlour.envs.registration import arguments_of
from parlour.policies.gym_envs.vector import LearnerVectorEnv, info_list


class ParlourVecEnv(DummyVecEnv):
    """Many games with one learner each, like a `DummyVecEnv` of `Monitor`-wrapped envs.

    Args:
        game: A Gymnasium id such as `parlour/Sevens-v1`, whose defaults then apply, or a game's
            name, for the defaults of `-v0`.
        **options: Those of the Gymnasium envs, except `autoreset_mode`.
    """

    def __init__(self, game: str, num_envs: int = 256, **options: Any) -> None:
        if "autoreset_mode" in options:
            raise ParlourError("a VecEnv has no autoreset_mode: it always resets within the step")
        self._vector = vector = LearnerVectorEnv(num_envs=num_envs, **arguments_of(game) | options)
        self.rules, self.layout, self.envs = vector.rules, vector.layout, cast(Any, vector.envs)
        spaces = vector.single_observation_space, vector.single_action_space
        VecEnv.__init__(self, vector.num_envs, *spaces)  # DummyVecEnv's own would create envs.
        self.metadata = new_metadata()
        self._started = time.time()

    def reset(self) -> Any:
        if len(self._options) != self.num_envs:
            raise ParlourError(f"set_options needs {self.num_envs} dicts, not {len(self._options)}")
        starts = [read_start(options, self.rules) for options in self._options]
        alike = not any(starts) or all(options is self._options[0] for options in self._options)
        observations, infos = self._vector.reset_games(
            np.ones(self.num_envs, bool), self._seeds[0], starts[0] if alike else starts
        )
        self.reset_infos = info_list(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        lengths, before = self._vector.episode_lengths + 1, self._vector.episode_returns.copy()
        observations, rewards, terminated, truncated, batched = self._vector.step(self.actions)
        infos, done, returns = info_list(batched), terminated | truncated, before + rewards
        for info in infos:
            info["TimeLimit.truncated"] = False
        if len(rows := done.nonzero()[0]):
            seconds = round(time.time() - self._started, 6)
            finals = info_list(batched["final_info"], rows)
            for row, final in zip(rows.tolist(), finals, strict=True):
                episode = {"r": float(returns[row]), "l": int(lengths[row]), "t": seconds}
                fresh = {key: infos[row][key] for key in ("seat", "action_mask")}
                self.reset_infos[row] = fresh | dict.fromkeys(("illegal", "stalled", "won"), False)
                infos[row] = final | {
                    "TimeLimit.truncated": not terminated[row],
                    "terminal_observation": batched["final_obs"][row],
                    "episode": episode,
                }
        return observations, rewards, done, infos

    def action_masks(self) -> Array:
        """The learners' legal actions, as booleans of shape games x actions."""
        return self._vector.action_masks()

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step.
            return list(self.action_masks(*method_args, **kwargs))
        return super().env_method(method_name, *method_args, indices=indices, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Report that each game is wrapped in a `Monitor`, and in no other wrapper."""
        return [issubclass(Monitor, wrapper_class) for _ in self._get_indices(indices)]
