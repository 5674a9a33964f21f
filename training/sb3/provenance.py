"""What a Stable-Baselines3 model was trained on: its table, its encoding and any scaling."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

from parlour.core.errors import quote
from parlour.envs import Layout, ParlourError
from parlour.envs.adapters.spaces import observation_part, read_label, spaces_of


def trained_on(model: Any) -> Layout | None:
    """From the model's env or, without one, its spaces. Those of release 0.1 do not say."""
    first = read_label(model.observation_space, model.action_space)
    env = getattr(model, "env", None)
    latest = None if env is None else read_label(env.observation_space, env.action_space)
    if first and latest and first.encoding != latest.encoding:
        raise ParlourError(
            f"the model was made for the encoding {first.encoding}, "
            f"but its env gives {latest.encoding}"
        )
    return latest or first


def scalers_of(model: Any, given: Any) -> list[VecNormalize]:
    """The wrappers that scale the model's observations, innermost first."""
    if given is not None and not isinstance(given, VecNormalize):
        raise ParlourError(f"vec_normalize must be a VecNormalize, not {quote(given)}")
    # Only under VecNormalize does an on-policy model keep original observations.
    if (
        isinstance(model, OnPolicyAlgorithm)
        and model._last_original_obs is not None
        and model._last_obs is None
        and given is model.get_vec_normalize_env() is None
    ):
        raise ParlourError("the model learnt under a VecNormalize: pass it as vec_normalize=")
    env = getattr(model, "env", None) if given is None else given
    found: list[VecNormalize] = []
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize) and env.norm_obs:
            found.insert(0, env)
        env = env.venv
    return found


def check_observations(model: Any, layout: Layout, scaled: bool) -> None:
    """Refuse a model whose spaces, or the last observations that it kept, are not the env's own."""
    ours, actions = spaces_of(layout)
    theirs = model.observation_space
    parts = theirs.spaces if isinstance(theirs, spaces.Dict) else {"observation": theirs}
    assert isinstance(ours, spaces.Dict)
    if model.action_space != actions or any(
        part != ours.spaces.get(key) for key, part in parts.items()
    ):
        raise ParlourError(
            f"the model's spaces are not those of {layout.rules}, encoding {layout.encoding}: "
            "a wrapper that changes observations or actions cannot go into a policy file"
        )
    seen = observation_part(getattr(model, "_last_obs", None))
    if seen is None or scaled:
        return
    named = layout.split(seen)
    if seen.min() < 0 or seen.max() > layout.high or not np.isin(named["hand"], (0, 1)).all():
        raise ParlourError(
            "the model learnt from scaled observations: pass its VecNormalize as vec_normalize=. "
            "No other wrapper's changes can go into a policy file"
        )
    if "to_move" in named and not named["to_move"][:, 0].all():
        raise ParlourError(
            f"the model's last observations are not in the encoding {layout.encoding}: "
            "pass the one that it learnt from"
        )
