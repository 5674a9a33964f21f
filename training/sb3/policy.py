"""Our network as a Stable-Baselines3 policy. Saved models name this module and its classes."""

import warnings
from typing import Any, NoReturn

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.adapters.spaces import observation_part, read_label
from parlour.training.networks.base import Network
from parlour.training.networks.factory import network_of

# Release 0.1 put no label on its spaces. Its policy read only `knowledge`, at these player counts.
_UNLABELLED = {"happy_families": range(2, 8), "sept_familles": range(3, 7), "sevens": range(3, 9)}
_UNUSED_SETTINGS = ("net_arch", "activation_fn")
_NEEDS_MASKS = "SharedPolicy learns with action masks: use it with sb3_contrib.MaskablePPO"


class SharedPolicy(MaskableActorCriticPolicy):
    """Our network as a policy for MaskablePPO. It reads the encoding of its env.

    `policy_kwargs={"features_extractor_kwargs": {"width": 64}}` sets the network's size.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "use_sde" in kwargs:  # PPO, A2C and RecurrentPPO pass it.
            raise ParlourError(_NEEDS_MASKS)
        if kwargs.get("features_extractor_class", NetworkExtractor) is not NetworkExtractor:
            warnings.warn("SharedPolicy has no use for features_extractor_class", stacklevel=2)
        for name in _UNUSED_SETTINGS:
            if name in kwargs and "features_extractor_class" not in kwargs:
                warnings.warn(f"SharedPolicy has no use for {name}", stacklevel=2)
        kwargs["features_extractor_class"] = NetworkExtractor
        super().__init__(*args, **kwargs)

    @property
    def q_net(self) -> NoReturn:
        """Raise an error to refuse DQN, which reads this attribute."""
        raise ParlourError(_NEEDS_MASKS)

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """The extractor is the whole network: its features are the logits and then the value."""
        settings = dict(self.features_extractor_kwargs)
        network = settings.pop("network", None)
        if network is None:
            network = network_of(_layout(self.observation_space, self.action_space), **settings)
        assert isinstance(self.action_space, spaces.Discrete)
        return NetworkExtractor(self.observation_space, network, int(self.action_space.n))

    def _build(self, lr_schedule: Schedule) -> None:
        self.add_module("mlp_extractor", _LogitsAndValue())
        self.add_module("action_net", nn.Identity())
        self.add_module("value_net", nn.Identity())
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)


class NetworkExtractor(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Space[Any], network: Network, actions: int) -> None:
        super().__init__(space, actions + 1)
        self.network = network

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        logits, value = self.network(observation_part(observations))
        return torch.cat([logits, value[:, None]], 1)


class _LogitsAndValue(nn.Module):
    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        return features[:, :-1]

    def forward_critic(self, features: Tensor) -> Tensor:
        return features[:, -1:]


def _layout(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> Layout:
    if label := read_label(observation_space, action_space):
        layouts = [label]
    else:
        candidates = (Rules.of(game, size) for game, sizes in _UNLABELLED.items() for size in sizes)
        layouts = [
            layout_of(rules)
            for rules in candidates
            if action_space == spaces.Discrete(rules.actions)
        ]
    for layout in layouts:
        if getattr(observation_part(observation_space), "shape", None) == (layout.width,):
            return layout
    raise ParlourError(
        "SharedPolicy needs a Parlour env, with no wrapper that reshapes observations"
    )
