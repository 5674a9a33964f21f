"""The Gymnasium env: one learner in a random seat."""

from typing import Any

import gymnasium

from parlour.envs.adapters.spaces import new_metadata, optional_seed
from parlour.envs.adapters.starts import read_start
from parlour.envs.engine.records import Array
from parlour.envs.errors import IllegalMove

from .learner_games import LearnerGames, OnLearnerGames


class LearnerEnv(OnLearnerGames, gymnasium.Env[Any, Any]):
    metadata = new_metadata()  # gymnasium.make reads the render modes from the class.

    def __init__(self, game: str, **options: Any) -> None:
        super().__init__(games := LearnerGames(game, 1, **options))
        self.metadata, self._over = new_metadata(), False
        self.observation_space, self.action_space = games.observation_space, games.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = optional_seed(seed)
        super().reset(seed=seed)
        self._games.reset(seed, read_start(options, self.rules))
        self._over = False
        return self._show(illegal=False, stalled=False, won=False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise IllegalMove("the game is over: call reset()")
        rewards, outcome = self._games.step([action])
        (self._over,), (illegal,), (stalled,), (won,) = outcome.tolist()
        observation, info = self._show(illegal, stalled, won)
        return observation, rewards.item(), self._over, False, info

    def action_masks(self) -> Array:
        return self._games.masks()[0]

    def render(self) -> Any:
        return self._games.render(0, self.render_mode)

    def _show(self, illegal: bool, stalled: bool, won: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        games = self._games
        observations, masks = games.observe()
        observation, mask = observations[0], masks[0]
        return games.packed(observation, mask), {
            "seat": games.seats.item(),
            "illegal": illegal,
            "stalled": stalled,
            "won": won,
            "action_mask": mask.copy(),
        }
