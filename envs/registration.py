"""Registering the games' env ids with Gymnasium and PettingZoo."""

import warnings
from typing import Any

import gymnasium
import pettingzoo

from parlour.core.errors import ParlourError, quote, suggest
from parlour.envs.spec import GameSpec

_GYM_ENVS = "parlour.policies.gym_envs"  # Those envs need bots, so they are in `policies`.


def register_ids(spec: GameSpec) -> None:
    v0, v1 = spec.env_id, spec.env_id.replace("-v0", "-v1")
    plain: dict[str, Any] = {"game": spec.name}
    learnable = plain | {"canonical": spec.has_canonical_order, "reward": "score"}
    single, vector = f"{_GYM_ENVS}:make_env", f"{_GYM_ENVS}:make_vector_env"
    gymnasium.register(v0, single, vector_entry_point=vector, kwargs=plain)
    gymnasium.register(
        v1, single, vector_entry_point=f"{vector}_v1", kwargs=learnable | {"flat": True}
    )
    # Gymnasium would call the older id out of date, but the two differ only in their defaults.
    warnings.filterwarnings("ignore", f".*{v0} is out of date", DeprecationWarning)
    aec, parallel = "parlour.envs:make", "parlour.envs:make_parallel"
    pettingzoo.register("aec", v0, aec, kwargs=plain)
    pettingzoo.register("aec", v1, aec, kwargs=learnable)
    pettingzoo.register("parallel", v0, parallel, kwargs=plain)
    # Penalise illegal actions: many Parallel tools, even PettingZoo's seed test, ignore masks.
    forfeiting = learnable | {"illegal_penalty": 0.1}
    pettingzoo.register("parallel", v1, parallel, kwargs=forfeiting)


def arguments_of(name: str) -> dict[str, Any]:
    """Return the env's keyword arguments, given one of our Gymnasium ids or a game's name."""
    if not isinstance(name, str) or "/" not in name:
        return {"game": name}
    ours = {
        env_id: spec.kwargs
        for env_id, spec in gymnasium.registry.items()
        if spec.entry_point == f"{_GYM_ENVS}:make_env"
    }
    if (env_id := name.removeprefix("parlour.envs:")) not in ours:
        raise ParlourError(f"unknown env id {quote(name)}: {suggest(env_id, ours)}")
    return dict(ours[env_id])
