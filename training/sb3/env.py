"""A native Stable-Baselines3 `VecEnv` on the batch engine."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from parlour.envs.adapters.spaces import RENDERING, first_hand
from parlour.envs.engine.records import Array
from parlour.policies.gym_envs import present


class ParlourVecEnv(VecEnv):
    """`num_envs` games with one learner each. The options are those of the Gymnasium envs."""

    def __init__(self, game: str, num_envs: int = 256, **options: Any) -> None:
        self._presenter = presenter = present(game, num_envs, **options)
        self.tables, self.render_mode = presenter.tables, presenter.render_mode
        super().__init__(num_envs, presenter.observation_space, presenter.action_space)
        self.metadata = dict(RENDERING)
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, int)

    def reset(self) -> Any:
        self.tables.reset(self._seeds[0], **first_hand(self._options[0]))
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._presenter.observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, done, outcome = self.tables.step(self._actions)
        columns = zip(*(values.tolist() for values in outcome.values()), strict=True)
        infos = [dict(zip(outcome, values, strict=True)) for values in columns]
        self._returns += rewards
        self._lengths += 1
        ended = np.flatnonzero(done)
        for row, observation in zip(ended, self._presenter.observe_each(ended), strict=True):
            episode = {"r": float(self._returns[row]), "l": int(self._lengths[row])}
            infos[row] |= {
                "terminal_observation": observation,
                "TimeLimit.truncated": False,
                "episode": episode,
            }
        self._returns[ended] = self._lengths[ended] = 0
        self.tables.deal(ended)
        return self._presenter.observe(), rewards, done, infos

    def action_masks(self) -> Array:
        return self.tables.masks()

    def get_images(self) -> list[Any]:
        return [self._presenter.render(row) for row in range(self.num_envs)]

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """Call a method of this env that has a result for each game, such as `action_masks`."""
        results = getattr(self, method_name)(*method_args, **method_kwargs)
        return [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
