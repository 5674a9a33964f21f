"""A native Stable-Baselines3 `VecEnv` on the batch engine."""

import time
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from parlour.envs import ParlourError
from parlour.envs.adapters.spaces import RENDERING, first_hand
from parlour.envs.engine.records import Array
from parlour.policies.gym_envs import make_vector_env
from parlour.policies.gym_envs.vector import SubEnv, info_list


class ParlourVecEnv(VecEnv):
    """Many games with one learner each, like a `DummyVecEnv` of envs under a `Monitor` each.

    Args:
        game: The game's name.
        num_envs: The number of games.
        **options: Those of the Gymnasium envs, but for `autoreset_mode`.
    """

    get_images = DummyVecEnv.get_images

    def __init__(self, game: str, num_envs: int = 256, **options: Any) -> None:
        if "autoreset_mode" in options:
            raise ParlourError("a VecEnv has no autoreset_mode: it always resets within the step")
        self._vector = vector = make_vector_env(game, num_envs, **options)
        self.rules, self.layout, self.envs = vector.rules, vector.layout, vector.envs
        super().__init__(
            vector.num_envs, vector.single_observation_space, vector.single_action_space
        )
        self.metadata = dict(RENDERING)
        self._returns, self._started = np.zeros(self.num_envs), time.time()

    def reset(self) -> Any:
        """Deal every game again.

        Returns:
            The learners' observations.
        """
        if len(self._options) != self.num_envs:
            raise ParlourError(f"set_options needs {self.num_envs} dicts, not {len(self._options)}")
        hands = [first_hand(options) for options in self._options]
        alike = not any(hands) or all(options is self._options[0] for options in self._options)
        observations, infos = self._vector.reset_games(
            np.ones(self.num_envs, bool), self._seeds[0], hands[0] if alike else hands
        )
        self.reset_infos = info_list(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        """Note the moves for `step_wait` to make.

        Args:
            actions: One for each game.
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play each game to its learner's next move, and deal again those that end.

        Returns:
            Observations, rewards, dones and infos.
        """
        lengths = self._vector.episode_lengths + 1
        observations, rewards, terminated, truncated, batched = self._vector.step(self._actions)
        self._returns = np.where(lengths == 1, 0, self._returns) + rewards
        infos, done = info_list(batched), terminated | truncated
        for info in infos:
            info["TimeLimit.truncated"] = False
        if len(rows := done.nonzero()[0]):
            seconds = round(time.time() - self._started, 6)
            for row, final in zip(
                rows.tolist(), info_list(batched["final_info"], rows), strict=True
            ):
                fresh = {key: infos[row][key] for key in ("seat", "action_mask")}
                self.reset_infos[row] = fresh | dict.fromkeys(("illegal", "stalled", "won"), False)
                infos[row] = final | {
                    "TimeLimit.truncated": not terminated[row],
                    "terminal_observation": batched["final_obs"][row],
                    "episode": {
                        "r": float(self._returns[row]),
                        "l": int(lengths[row]),
                        "t": seconds,
                    },
                }
        return observations, rewards, done, infos

    def action_masks(self) -> Array:
        """The learners' legal moves.

        Returns:
            Booleans, as games x actions.
        """
        return self._vector.action_masks()

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """Call a method of each game.

        Args:
            method_name: Its name.
            *method_args: Its arguments.
            indices: The games, or None for all.
            **method_kwargs: Its keywords.

        Returns:
            What each call gave.
        """
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step.
            return list(self.action_masks(*method_args, **method_kwargs))
        methods = self.get_attr(method_name, indices)
        return [method(*method_args, **method_kwargs) for method in methods]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Read an attribute of each game.

        Args:
            attr_name: Its name.
            indices: The games, or None for all.

        Returns:
            The values.
        """
        return [getattr(env, attr_name) for env in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of your own on each game.

        Args:
            attr_name: Its name.
            value: Its value.
            indices: The games, or None for all.
        """
        for env in self._chosen(indices):
            setattr(env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Each game counts as wrapped in a `Monitor` alone.

        Args:
            wrapper_class: The wrapper to look for.
            indices: The games, or None for all.

        Returns:
            Whether each has it.
        """
        return [issubclass(Monitor, wrapper_class) for _ in self._chosen(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _chosen(self, indices: VecEnvIndices) -> list[SubEnv]:
        return [self.envs[row] for row in self._get_indices(indices)]
