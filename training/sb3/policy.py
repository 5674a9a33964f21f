"""Our network as a Stable-Baselines3 policy, and any SB3 policy as a module that gives logits."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.errors import quote
from parlour.envs.rules import TABLE_SIZES
from parlour.training.networks.base import Network, features_of
from parlour.training.networks.factory import network_of


class _Extractor(BaseFeaturesExtractor):
    """Its "features" are already the logits, followed by the value."""

    def __init__(
        self, space: spaces.Space[Any], width: int = 32, network: Network | None = None
    ) -> None:
        rules = (
            _table_of(space)
            if network is None
            else Rules.of(network.layout.game, network.layout.players)
        )
        super().__init__(space, rules.actions + 1)
        self.network = network_of(layout_of(rules), width) if network is None else network

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        seen = observations["observation"] if isinstance(observations, dict) else observations
        logits, value = self.network.think(
            features_of(self.network, seen.contiguous().cpu().numpy())
        )
        return torch.cat([logits, value[:, None]], 1)


def _table_of(space: spaces.Space[Any]) -> Rules:
    shape = (space["observation"] if isinstance(space, spaces.Dict) else space).shape
    for rules in (
        Rules.of(game, players) for game, sizes in TABLE_SIZES.items() for players in sizes
    ):
        if shape == (layout_of(rules).width,):
            return rules
    raise ParlourError("the weight-sharing policy needs a Parlour env with the knowledge encoding")


class _Split(nn.Module):
    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        return features[:, :-1]

    def forward_critic(self, features: Tensor) -> Tensor:
        return features[:, -1:]


class SharedPolicy(MaskableActorCriticPolicy):
    """For MaskablePPO. `features_extractor_kwargs={"width": …}` sets the network's size."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["features_extractor_class"] = _Extractor
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        for name, layer in {
            "mlp_extractor": _Split(),
            "action_net": nn.Identity(),
            "value_net": nn.Identity(),
        }.items():
            self.add_module(name, layer)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)


class _Logits(nn.Module):
    """A policy file has one input, so a policy that also reads the mask gets it worked out here."""

    def __init__(
        self, layers: nn.Module, layout: Layout, reads_mask: bool, family_size: int
    ) -> None:
        super().__init__()
        self.layers, self.layout, self.reads_mask, self.family_size = (
            layers,
            layout,
            reads_mask,
            family_size,
        )

    def forward(self, observation: Tensor) -> Tensor:
        if not self.reads_mask:
            return self.layers(observation)
        return self.layers({"action_mask": self._mask(observation), "observation": observation})

    def _mask(self, observation: Tensor) -> Tensor:
        layout = self.layout
        hand = observation[:, layout.table["hand"]]
        if layout.game == "sevens":
            return hand * observation[:, layout.table["playable"]]
        families = hand.unflatten(1, (-1, self.family_size))
        askable = (families.amax(2, keepdim=True) - families).flatten(1)
        has_cards = observation[
            :, layout.table_width + layout.seat_width :: layout.seat_width
        ].ceil()
        return (has_cards[:, :, None] * askable[:, None]).flatten(1)


def logits_module(model: Any, rules: Rules, layout: Layout) -> nn.Module:
    if isinstance(model, BaseAlgorithm) and model.get_vec_normalize_env() is not None:
        raise ParlourError(
            "a model trained under VecNormalize cannot be saved: observations are already scaled"
        )
    policy = model.policy if isinstance(model, BaseAlgorithm) else model
    if isinstance(policy, SharedPolicy):
        return policy.get_submodule("features_extractor.network")
    if isinstance(policy, DQNPolicy):
        layers = nn.Sequential(policy.q_net.features_extractor, policy.q_net.q_net)
    elif isinstance(policy, ActorCriticPolicy | MaskableActorCriticPolicy):
        layers = nn.Sequential(
            policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net
        )
    elif isinstance(model, nn.Module) and not isinstance(model, BasePolicy):
        return model
    else:
        raise ParlourError(
            f"{quote(model)} is not a MaskablePPO, PPO or DQN model, or a torch module"
        )
    return _Logits(
        layers, layout, isinstance(policy.observation_space, spaces.Dict), len(rules.deck.roles)
    )
