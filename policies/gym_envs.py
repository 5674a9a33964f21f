"""Gymnasium's entry points: solo envs whose opponents may be given by name."""

from typing import Any

from parlour.envs.adapters.gymnasium import Presenter, SoloEnv, SoloVectorEnv
from parlour.envs.adapters.learner_games import SoloTables
from parlour.envs.adapters.spaces import RENDERING

from .loading import load_for


def present(
    game: str,
    size: int,
    opponents: Any = "expert",
    flat: bool = False,
    render_mode: str | None = None,
    open_hands: bool = False,
    **options: Any,
) -> Presenter:
    return Presenter(
        SoloTables(game, size, opponents, load_for, **options), flat, render_mode, open_hands
    )


def make_env(game: str, **options: Any) -> SoloEnv:
    return SoloEnv(present(game, 1, **options))


def make_vector_env(game: str, num_envs: int = 1, **options: Any) -> SoloVectorEnv:
    return SoloVectorEnv(present(game, num_envs, **options))


make_env.metadata = RENDERING  # type: ignore[attr-defined]  # gymnasium.make reads it here.
