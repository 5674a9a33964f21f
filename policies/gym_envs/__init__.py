"""The Gymnasium envs, which live here because bots play in them. Env specs name this module."""

from typing import Any

from gymnasium.vector import AutoresetMode

from parlour.envs.adapters.spaces import RENDERING

from .learner_games import LearnerGames
from .single import LearnerEnv
from .vector import LearnerVectorEnv


def make_env(game: str, **options: Any) -> LearnerEnv:
    return LearnerEnv(LearnerGames(game, 1, **options))


def make_vector_env(
    game: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    max_episode_steps: int | None = None,
    **options: Any,
) -> LearnerVectorEnv:
    return LearnerVectorEnv(
        LearnerGames(game, num_envs, **options), autoreset_mode, max_episode_steps
    )


def make_vector_env_v1(game: str, num_envs: int = 1, **options: Any) -> LearnerVectorEnv:
    """It resets as Gymnasium's own vector envs do by default."""
    options.setdefault("autoreset_mode", AutoresetMode.NEXT_STEP)
    return make_vector_env(game, num_envs, **options)


make_env.metadata = RENDERING  # type: ignore[attr-defined]  # gymnasium.make reads it here.
