"""The actor of a Stable-Baselines3 policy, as a module from an observation to logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from parlour.envs import Layout, ParlourError
from parlour.envs.spec.layout import legal_mask
from parlour.policies.graph import trial_positions
from parlour.training.networks.base import modes_kept

from .policy import SharedPolicy

_GAMES_COMPARED, _MOVES_COMPARED, _TOLERANCE = 16, 12, 1e-3


def actor_of(policy: Any, layout: Layout, scalers: Sequence[VecNormalize]) -> nn.Module:
    """A module that is checked to play as `policy` does. `scalers` lists the innermost first."""
    actor: nn.Module
    rules, inputs = layout.rules, _Inputs(policy.observation_space, layout, scalers)
    if isinstance(policy, SharedPolicy):
        if scalers:
            raise ParlourError("SharedPolicy needs unscaled observations: use norm_obs=False")
        actor = policy.get_submodule("features_extractor.network")
    elif isinstance(policy, DQNPolicy):
        actor = nn.Sequential(inputs, policy.q_net.features_extractor, policy.q_net.q_net)
    elif isinstance(policy, RecurrentActorCriticPolicy):
        if (rules.option("hands") or 1) > 1 or rules.option("tiebreak") == "replay":
            raise ParlourError(
                "a policy file resets its state with each hand, but this model kept it through "
                f"a game of several: train it without hands or tiebreak, not on {rules}"
            )
        actor = _RecurrentActor(inputs, policy)
    elif isinstance(policy, ActorCriticPolicy | MaskableActorCriticPolicy):
        actor = nn.Sequential(inputs, policy.pi_features_extractor, _Head(policy))
    else:
        raise ParlourError(
            f"a {type(policy).__name__} cannot be saved: it is not the policy of a "
            "MaskablePPO, PPO, RecurrentPPO, A2C or DQN model"
        )
    with modes_kept(policy):
        policy.set_training_mode(False)
        _compare(actor.to(policy.device), policy, layout, scalers)
    return actor


class _Inputs(nn.Module):
    """A policy file is given only the observation, so the mask is computed from it here."""

    def __init__(self, space: spaces.Space[Any], layout: Layout, scalers: Sequence[Any]) -> None:
        super().__init__()
        self.layout, self.flat = layout, not isinstance(space, spaces.Dict)
        keys = list(space.spaces) if isinstance(space, spaces.Dict) else ["observation"]
        scalings = {key: nn.Sequential() for key in keys}
        for scaler in scalers:
            moments = scaler.obs_rms
            by_key = moments if isinstance(moments, dict) else {"observation": moments}
            for key in by_key.keys() & keys:
                scalings[key].append(_Scaling(by_key[key].mean, by_key[key].var, scaler))
        self.scalings = nn.ModuleDict(scalings)

    def forward(self, observation: Tensor) -> Any:
        if self.flat:
            return self.scalings["observation"](observation)
        mask = legal_mask(self.layout, observation)
        given = {"observation": observation, "action_mask": mask.float()}
        return {key: scaling(given[key]) for key, scaling in self.scalings.items()}


class _Scaling(nn.Module):
    """`VecNormalize` in float32. The mean is split in two parts, to keep float64's precision."""

    def __init__(self, mean: Any, variance: Any, scaler: VecNormalize) -> None:
        super().__init__()
        self.limit = float(scaler.clip_obs)
        moments = mean, mean - mean.astype(np.float32), np.sqrt(variance + scaler.epsilon)
        self.register_buffer("moments", torch.from_numpy(np.array(moments, np.float32)))

    def forward(self, values: Tensor) -> Tensor:
        mean, remainder, deviation = self.get_buffer("moments")
        return ((values - mean - remainder) / deviation).clamp(-self.limit, self.limit)


class _Head(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.hidden, self.output = policy.mlp_extractor, policy.action_net

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.hidden.forward_actor(features))


class _RecurrentActor(nn.Module):
    """Its state is batch x (hidden, cell) x layers x width."""

    def __init__(self, inputs: _Inputs, policy: RecurrentActorCriticPolicy) -> None:
        super().__init__()
        self.features = nn.Sequential(inputs, policy.pi_features_extractor)
        self.lstm, self.head = policy.lstm_actor, _Head(policy)
        self.state_shape = (2, self.lstm.num_layers, self.lstm.hidden_size)

    def forward(self, observation: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        before = state.permute(1, 2, 0, 3).contiguous()
        output, after = self.lstm(self.features(observation)[None], (before[0], before[1]))
        # While it exports, torch 2.10 gives the LSTM's state an extra axis of size 1.
        return self.head(output[0]), torch.stack(after).reshape(before.shape).permute(2, 0, 1, 3)


@torch.no_grad()
def _compare(
    actor: nn.Module, policy: Any, layout: Layout, scalers: Sequence[VecNormalize]
) -> None:
    """Check on real positions that `actor` plays as `policy` does, which a subclass may change."""
    positions = trial_positions(layout, _GAMES_COMPARED * _MOVES_COMPARED)
    their_state, keys = None, getattr(policy.observation_space, "spaces", None)
    recurrent = isinstance(actor, _RecurrentActor)
    maskable = isinstance(policy, MaskableActorCriticPolicy)
    shape = getattr(actor, "state_shape", None) or ()
    state = torch.zeros(_GAMES_COMPARED, *shape, device=policy.device)
    for rows, legal in zip(*(np.split(part, _MOVES_COMPARED) for part in positions), strict=True):
        parts = _scaled(rows, legal, scalers)
        seen = {key: parts[key] for key in keys} if keys else parts["observation"]
        # A policy that takes masks need not score an illegal move at all.
        masks = {"action_masks": legal > 0} if maskable else {}
        moves, their_state = policy.predict(seen, their_state, deterministic=True, **masks)
        observation = torch.tensor(rows, device=policy.device)
        outputs = actor(observation, state) if recurrent else actor(observation)
        logits, state = (outputs, state) if torch.is_tensor(outputs) else outputs[:2]
        scores = logits.cpu().numpy()
        chosen = scores[np.arange(len(rows)), moves]
        best = scores.max(1, where=masks.get("action_masks", True), initial=-np.inf)
        if not np.allclose(chosen, best, _TOLERANCE, _TOLERANCE * scores.std()):
            raise ParlourError(
                f"a {type(policy).__name__} chooses its actions with its own code, so a file "
                "would play differently: pass a torch module from observations to logits"
            )


def _scaled(observations: Any, masks: Any, scalers: Sequence[VecNormalize]) -> Any:
    """The observations and the masks by name, as these scalers pass them on."""
    seen: Any = {"observation": observations, "action_mask": masks}
    for scaler in scalers:
        if scaler.norm_obs_keys:
            seen = scaler.normalize_obs(seen)
        else:
            seen["observation"] = scaler.normalize_obs(seen["observation"])
    return seen
