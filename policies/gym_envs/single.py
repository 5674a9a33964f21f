"""The Gymnasium env: one learner in a random seat."""

from typing import Any

import gymnasium

from parlour.envs.adapters.spaces import new_metadata, optional_seed
from parlour.envs.adapters.starts import read_start
from parlour.envs.engine.records import Array
from parlour.envs.errors import IllegalMove

from .learner_games import OnLearnerGames
from .one_game import OneGame


class LearnerEnv(OnLearnerGames, gymnasium.Env[Any, Any]):
    metadata = new_metadata()  # gymnasium.make reads the render modes from the class.
    _games: OneGame

    def __init__(self, game: str, **options: Any) -> None:
        super().__init__(games := OneGame(game, **options))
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
        reward, self._over, illegal, stalled, won = self._games.move(action)
        observation, info = self._show(illegal, stalled, won)
        return observation, reward, self._over, False, info

    def action_masks(self) -> Array:
        self._games.check_playable()
        return self._games.show()[1].astype(bool)

    def render(self) -> Any:
        return self._games.render(0, self.render_mode)

    def _show(self, illegal: bool, stalled: bool, won: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        games = self._games
        observation, mask = games.show()
        return games.packed(observation, mask), {
            "seat": games.seat,
            "illegal": illegal,
            "stalled": stalled,
            "won": won,
            "action_mask": mask.copy(),
        }
