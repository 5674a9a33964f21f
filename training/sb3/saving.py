"""Saving a Stable-Baselines3 model, or a torch module, as a policy file."""

from pathlib import Path
from typing import Any

from parlour.envs import Rules, layout_of
from parlour.envs.files import PathLike
from parlour.envs.layout import HISTORY_LENGTH
from parlour.policies.policy_file import Metadata
from parlour.training.export import export
from parlour.training.networks.base import Network


def save_policy(
    model: Any,
    path: PathLike,
    game: str,
    players: int = 4,
    encoding: str = "knowledge",
    history_length: int = HISTORY_LENGTH,
    **rules: Any,
) -> Path:
    """Save a MaskablePPO, PPO or DQN model, or a torch module from observation to logits."""
    table = Rules.of(game, players, **rules)
    layout = layout_of(table, encoding, history_length)
    from .policy import logits_module  # Stable-Baselines3 is slow to import.

    module = logits_module(model, table, layout)
    sizes = module.sizes if isinstance(module, Network) else None
    export(module, path, table, layout, Metadata.of([table], layout, network=sizes))
    return Path(path)
