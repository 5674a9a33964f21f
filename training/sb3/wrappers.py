"""Finding the Parlour env inside a stack of wrappers, and checking those wrappers by name.

A policy file reads the env's own observations and returns the env's own actions, so it cannot
replace a network that was trained behind a wrapper that changes either. No wrapper is ever run.
"""

import inspect
import re
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv
from pettingzoo import ParallelEnv
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
from torch import nn

from parlour.core.errors import ParlourError, quote
from parlour.envs import Layout
from parlour.envs.adapters.spaces import observation_part, read_label

# The attributes in which wrappers and vector envs keep what they wrap.
_INNER = ("env", "venv", "par_env", "aec_env", "_env", "envs", "vec_envs", "_envs")
# These change neither observations nor actions. The exceptions are `VecNormalize`, whose scaling
# goes into the file, and a few that reshape observations, which the check of shapes refuses.
_SUPPORTED = {
    "gymnasium": """Autoreset ClipReward DictInfoToList FlattenObservation HumanRendering
        NormalizeReward NumpyToTorch OrderEnforcing PassiveEnvChecker RecordEpisodeStatistics
        RecordVideo RenderCollection TimeLimit TransformReward AsyncVectorEnv SyncVectorEnv""",
    "stable_baselines3": """Monitor DummyVecEnv SubprocVecEnv VecCheckNan VecExtractDictObs
        VecMonitor VecNormalize VecVideoRecorder""",
    "sb3_contrib": "ActionMasker",
    "pettingzoo": """AssertOutOfBoundsWrapper CaptureStdoutWrapper ClipRewardParallelV1
        ClipRewardV1 OrderEnforcingWrapper RecordVideo RecordVideoParallel TerminateIllegalWrapper
        aec_to_parallel_wrapper parallel_to_aec_wrapper turn_based_aec_to_parallel_wrapper""",
    "supersuit": """ConcatVecEnv MarkovVectorEnv SB3VecEnvWrapper SingleVecEnv aec_reward_lambda
        black_death_par gym_reward_lambda""",
    "torchrl": """ActionMask Compose DoubleToFloat GymEnv GymWrapper InitTracker PettingZooWrapper
        RewardScaling RewardSum SerialEnv StepCounter TransformedEnv VecGymEnvTransform""",
    "torch": "ModuleList",
    "tianshou": "PettingZooEnv",
}


def checked_scalers(
    model: Any, env: Any, vec_normalize: Any, layout: Layout, trusted: bool
) -> list[VecNormalize]:
    """The wrappers that scale a model's observations. No other wrapper may change them."""
    if not isinstance(vec_normalize, VecNormalize | None):
        raise ParlourError(f"vec_normalize must be a VecNormalize, not {quote(vec_normalize)}")
    envs = [vec_normalize, env, model.env]
    scalers = next(filter(None, map(scalers_in, envs)), [])
    # A zip holds no wrappers, but it holds the last observations that came out of them.
    if model._last_obs is not None and not scalers and not _saw_plain_observations(model, layout):
        raise ParlourError(
            f"the model's last observations are not in the encoding {layout.encoding}: give "
            "save_policy the encoding= that it was trained on, or its VecNormalize as "
            "vec_normalize=. No other wrapper's changes can go into a policy file"
        )
    layers = [layer for one in envs for layer in _layers_of(one)]
    if hasattr(model.policy, "lstm_actor") and any(isinstance(x, ParallelEnv) for x in layers):
        raise ParlourError(
            "in a Parallel env, a recurrent model also updates its state on other seats' turns, "
            "which a policy file cannot do: train it on a Gymnasium env or a ParlourVecEnv"
        )
    if trusted:
        return scalers
    if env is None and model.env is None and (vec_normalize is None or vec_normalize.venv is None):
        raise ParlourError(
            "a model that was loaded without its env has lost its wrappers: pass the env that it "
            "was trained on as game=, or trust_wrappers=True if no wrapper changed its "
            "observations or actions"
        )
    for one in envs:
        check_wrappers(one)
    # `load` drops `_last_obs` if it is given an env, so the check above cannot run. Then
    # `_last_original_obs` is the only sign of a `VecNormalize`, although a DQN always sets it.
    normalized = any(isinstance(layer, VecNormalize) for layer in layers)
    if model._last_obs is None and model._last_original_obs is not None and not normalized:
        raise ParlourError(
            "the model may have been trained under a VecNormalize, which its env lacks: "
            "pass that as vec_normalize=, or trust_wrappers=True if there was none"
        )
    return scalers


def scalers_in(env: Any) -> list[VecNormalize]:
    """The wrappers that scale observations, innermost first."""
    return [one for one in _layers_of(env)[::-1] if isinstance(one, VecNormalize) and one.norm_obs]


def _saw_plain_observations(model: Any, layout: Layout) -> bool:
    seen = observation_part(model._last_obs)
    if not 0 <= seen.min() <= seen.max() <= layout.high:
        return False
    parts, cards = layout.split(seen), len(layout.rules.deck.cards)
    if read_label(model.observation_space, model.action_space) or "size" not in parts:
        return True
    # A zip of release 0.1 does not name its encoding, and two encodings have the same width.
    return np.allclose(parts["hand"].sum(1), parts["size"][:, 0, 0] * cards, atol=0.01)


def _layers_of(env: Any) -> list[Any]:
    """The env and all that it wraps, outermost first, as far as they are in this process."""
    if env is None:
        return []
    if _library(env) == "parlour":
        return [env]
    inner: Any = next((_own(env, name) for name in _INNER if _own(env, name) is not None), [])
    inner = [*inner] if isinstance(inner, list) else [inner]
    if _library(env) in ("torchrl", "torch") and isinstance(env, nn.Module):
        inner += env.children()  # TorchRL's envs and transforms are modules.
    return [env, *(layer for one in inner for layer in _layers_of(one))]


def _own(layer: Any, name: str) -> Any:
    """An attribute or None, without a wrapper's `__getattr__`, which asks the envs inside it."""
    return None if inspect.getattr_static(layer, name, None) is None else getattr(layer, name)


def layout_in(env: Any) -> Layout | None:
    """The layout of the innermost env. If that is in another process, its spaces name it."""
    for layer in reversed(_layers_of(env)):
        if isinstance(layout := _own(layer, "layout"), Layout):
            return layout
        actions = _own(layer, "single_action_space") or _own(layer, "action_space")
        if layout := read_label(_own(layer, "observation_space"), actions):
            return layout
    return None


def check_wrappers(env: Any) -> None:
    """Refuse the first wrapper that is not known to be supported."""
    for layer in _layers_of(env):
        library, name = _library(layer), type(layer).__name__
        if library != "parlour" and name not in _SUPPORTED.get(library, "").split():
            raise _unsupported(f"{type(layer).__module__}.{name}")
        for name in _wrappers_in_workers(layer):
            if not any(name in names.split() for names in _SUPPORTED.values()):
                raise _unsupported(name)


def _wrappers_in_workers(layer: Any) -> list[str]:
    """A worker process cannot send its env, but it can send `<Monitor<TimeLimit<Env<id>>>>`."""
    if not isinstance(layer, SubprocVecEnv | AsyncVectorEnv):
        return []
    if layer.closed:
        raise _unsupported(f"{type(layer).__name__}, whose workers do not answer,")
    texts = (layer.env_method if isinstance(layer, SubprocVecEnv) else layer.call)("__str__")
    return [name for text in texts for name in re.findall(r"\w+", text.partition("<LearnerEnv")[0])]


def _library(layer: Any) -> str:
    return type(layer).__module__.partition(".")[0]


def _unsupported(name: str) -> ParlourError:
    return ParlourError(
        f"the wrapper {name} may change observations or actions, which a policy file cannot do. "
        "If neither it nor anything inside it does, pass trust_wrappers=True. "
        "Otherwise, make that change a layer of the network"
    )
