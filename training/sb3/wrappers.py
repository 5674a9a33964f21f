"""What stood between a Stable-Baselines3 model and its games.

A policy file is shown the env's own observations, and gives its own actions. So each stack of
wrappers is copied onto new games, and played beside the same games bare.
"""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize

from parlour.core.errors import ParlourError, quote
from parlour.envs import Layout
from parlour.envs.adapters.spaces import observation_part, read_label
from parlour.envs.spec.layout import legal_mask
from parlour.policies.gym_envs.single import LearnerEnv

from .env import ParlourVecEnv

_GAMES, _MOST_MOVES = 3, 100
# The copies go without these.
_WRITE_FILES = Monitor, gymnasium.wrappers.RecordVideo, vec_env.VecMonitor, vec_env.VecVideoRecorder


def checked_scalers(model: BaseAlgorithm, given: Any, layout: Layout) -> list[VecNormalize]:
    """The wrappers that scale its observations, innermost first. No other may change them."""
    if given is not None and not isinstance(given, VecNormalize):
        raise ParlourError(f"vec_normalize must be a VecNormalize, not {quote(given)}")
    for env in (model.env, given):
        if env is not None:
            _check_wrappers(env, layout)
    found = _normalizers(model.env if given is None else given)
    scalers = [scaler for scaler in found if scaler.norm_obs]
    # A zip holds no wrappers, but its last observations went through those that it learnt under.
    # `load` drops `_last_obs` if it is given an env. A DQN has the other even with no scaling.
    if model._last_obs is None and model._last_original_obs is not None and not found:
        raise ParlourError(
            "the model may have learnt under a VecNormalize, which its env lacks: "
            "pass that as vec_normalize=, or load the model without an env"
        )
    if model._last_obs is not None and not scalers and not _are_positions(model._last_obs, layout):
        raise ParlourError(
            f"the model's last observations are not in the encoding {layout.encoding}: pass its "
            "encoding=, or its vec_normalize=. No other wrapper's changes can go into a policy file"
        )
    return scalers


def scaled(observations: Any, masks: Any, scalers: Sequence[VecNormalize]) -> Any:
    """An observation's two parts by name, as they come out of these scalers."""
    seen: Any = {"observation": observations, "action_mask": masks}
    for scaler in scalers:
        if scaler.norm_obs_keys:
            seen = scaler.normalize_obs(seen)
        else:
            seen["observation"] = scaler.normalize_obs(seen["observation"])
    return seen


def _normalizers(env: Any) -> list[VecNormalize]:
    if not isinstance(env, VecEnvWrapper):
        return []
    return _normalizers(env.venv) + ([env] if isinstance(env, VecNormalize) else [])


def _are_positions(seen: Any, layout: Layout) -> bool:
    observations = observation_part(seen)
    parts, masks = layout.split(observations), legal_mask(layout, observations)
    held = parts["size"][:, 0, 0] * len(layout.rules.deck.cards)
    shown_masks = seen.get("action_mask", masks) if isinstance(seen, dict) else masks
    return bool(
        0 <= observations.min() <= observations.max() <= layout.high
        and np.allclose(parts["hand"].sum(1), held, atol=0.01)
        and (parts["to_move"][:, 0] == 1).all()
        and masks.any(1).all()
        and np.array_equal(masks, shown_masks)
    )


def _check_wrappers(env: VecEnv, layout: Layout) -> None:
    if isinstance(env, VecEnvWrapper) and env.venv is None:  # A VecNormalize that was unpickled.
        return
    base = env.unwrapped
    if base.env_is_wrapped(_ChangingWrapper, [0])[0]:
        name = base.env_method("__str__", indices=[0])[0]
    elif env is not base and _changes_play(env, layout):
        name = type(env).__name__
    else:
        return
    raise ParlourError(
        f"a wrapper in {name} changes observations, masks or actions, or fails when it is copied, "
        "so a policy file may play differently: make such a change the network's own layer"
    )


class _ByBehaviour(type):
    def __instancecheck__(cls, env: Any) -> bool:
        layout = read_label(env.unwrapped.observation_space, env.unwrapped.action_space)
        return layout is not None and _changes_play(env, layout)


class _ChangingWrapper(gymnasium.Wrapper[Any, Any, Any, Any], metaclass=_ByBehaviour):
    """Any wrapper that `_changes_play` is an instance.

    A `SubprocVecEnv` cannot hand over its envs, but asks its workers what wrappers they have.
    """


def _changes_play(env: Any, layout: Layout) -> bool:
    """Whether the wrappers of a Gymnasium env or a `VecEnv` show or play other than it does."""
    rules, flat = layout.rules, isinstance(env.unwrapped.observation_space, gymnasium.spaces.Box)
    options = {"players": rules.players, "opponents": "random", **rules.changed}
    options |= {"flat": flat, "encoding": layout.encoding, "canonical": layout.canonical}
    if "events" in layout.table:
        options["history_length"] = layout.history_length
    try:
        if isinstance(env, VecEnv):
            bare: VecEnv = ParlourVecEnv(rules.game, env.num_envs, **options)
            wrapped = _copied_onto(bare, env, "venv", {})
        else:
            one = LearnerEnv(rules.game, **options)
            bare = DummyVecEnv([lambda: one])
            wrapped = DummyVecEnv([lambda: _copied_onto(one, env, "env", {})])
        return not all(_plays_alike(wrapped, bare, seed) for seed in range(_GAMES))
    except Exception:  # The wrappers are the user's, and an error would end a worker.
        return True


def _copied_onto(base: Any, layer: Any, link: str, copies: dict[int, Any]) -> Any:
    """A stack of wrappers, each holding the next as `link`, with `base` for the env inside it."""
    if not isinstance(layer, gymnasium.Wrapper | VecEnvWrapper):
        return copies.setdefault(id(layer), base)
    inner = _copied_onto(base, getattr(layer, link), link, copies)
    if isinstance(layer, _WRITE_FILES):
        return copies.setdefault(id(layer), inner)
    # By its attributes, since a `VecEnvWrapper` can be neither pickled nor copied.
    twin = copies[id(layer)] = object.__new__(type(layer))
    for name, value in vars(layer).items():
        vars(twin)[name] = value if name == "class_attributes" else copy.deepcopy(value, copies)
    return twin


def _plays_alike(wrapped: VecEnv, inside: VecEnv, seed: int) -> bool:
    """Make the same moves through the wrappers, and in a copy of the games inside them."""
    wrapped.seed(seed)
    wrapped.reset()
    bare, random = copy.deepcopy(inside), np.random.default_rng(seed)
    masks = np.array(bare.env_method("action_masks"))
    for _ in range(_MOST_MOVES):
        if not np.array_equal(wrapped.env_method("action_masks"), masks):
            return False
        actions = (random.random(masks.shape) * masks).argmax(1)
        (seen, _, done, infos), (true, _, over, _) = wrapped.step(actions), bare.step(actions)
        if done.any():  # A wrapper may set a time limit, or choose the next deal.
            return all(over[row] or infos[row]["TimeLimit.truncated"] for row in done.nonzero()[0])
        masks = np.array(bare.env_method("action_masks"))
        wanted = scaled(observation_part(true), masks, _normalizers(wrapped))
        parts = seen if isinstance(seen, dict) else {"observation": seen}
        if not all(np.allclose(part, wanted[key]) for key, part in parts.items()):
            return False
    return True
