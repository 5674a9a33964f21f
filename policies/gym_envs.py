"""Gymnasium's entry points: envs whose opponents may be given by name."""

from typing import Any

from gymnasium.vector import AutoresetMode

from parlour.envs.adapters.gymnasium import LearnerEnv
from parlour.envs.adapters.gymnasium_vector import LearnerVectorEnv
from parlour.envs.adapters.learner_games import LearnerGames
from parlour.envs.adapters.spaces import RENDERING

from .loading import load_for


def make_env(game: str, **options: Any) -> LearnerEnv:
    return LearnerEnv(LearnerGames(game, 1, load_for, **options))


def make_vector_env(
    game: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    max_episode_steps: int | None = None,
    **options: Any,
) -> LearnerVectorEnv:
    games = LearnerGames(game, num_envs, load_for, **options)
    return LearnerVectorEnv(games, autoreset_mode, max_episode_steps)


make_env.metadata = RENDERING  # type: ignore[attr-defined]  # gymnasium.make reads it here.
