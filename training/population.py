"""A recipe's `population`: the recipes of its members, and the opponents that they become."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlour.core.errors import ParlourError

from .checkpoint import load_checkpoint
from .folder import CHECKPOINT
from .layers import exploit_settings, layered, read_settings, with_defaults
from .learner import weights_in
from .networks.base import Network
from .networks.factory import network_for
from .recipe import Recipe

LEARNER = "learner"  # An exploiter's recipe uses this name for the policy that it trains against.
_INHERITED = {"game", "players", "rules", "tables", "fits_any_rules", "threads", "device"}
_NOT_FOR_MEMBERS = "init", "algo", "stages", "population"


def members_of(recipe: Recipe, network: Network) -> list[dict[Path, Recipe]]:
    """The members' recipes by folder, in rounds: all the seeds, and then each exploiter.

    A *seed* is a policy trained from scratch with its own random seed. An exploiter starts from the
    learner's weights if the learner has a built-in network.
    """
    group, base = recipe.population, exploit_settings(LEARNER, from_weights=bool(network.sizes))
    if network.sizes:
        base["network"] = recipe.network
    seeds = {
        folder: _member(recipe, folder, {}, group.seed_settings) for folder in group.seed_folders
    }
    folders, settings = group.exploiter_folders, group.exploiter_settings
    return [seeds, *({folder: _member(recipe, folder, base, settings)} for folder in folders)]


def _member(recipe: Recipe, folder: Path, base: dict[str, Any], settings: dict[str, Any]) -> Recipe:
    own = recipe.model_dump(include=_INHERITED) | {"checks": 1}
    own["seed"] = int(np.random.default_rng([recipe.seed, *folder.name.encode()]).integers(2**32))
    own["minutes"] = recipe.minutes and recipe.minutes * recipe.population.budget
    own["steps"] = recipe.steps and max(1, round(recipe.steps * recipe.population.budget))
    settings = read_settings(settings)
    if fixed := settings.keys() & {*own, *base.keys() & {"opponents"}, *_NOT_FOR_MEMBERS}:
        raise ParlourError(f"recipe: a member of the population cannot have its own {min(fixed)}")
    return with_defaults(layered(base | settings, own), {LEARNER: recipe})


def opponents_in(folder: Path, learner: Network) -> list[Network]:
    """A member's final weights and, if it started from scratch, a snapshot from halfway."""
    progress, arrays = load_checkpoint(folder / CHECKPOINT)
    recipe, (last, *snapshots) = progress.recipe, weights_in(arrays)
    versions = [last] if recipe.init else [last, snapshots[len(snapshots) // 2]]
    if recipe.init:
        recipe = recipe.model_copy(update={"init": None, **(learner.sizes or {})})
    with torch.random.fork_rng(devices=[]):
        networks = [network_for(recipe, None).to(learner.device) for _ in versions]
    for network, weights in zip(networks, versions, strict=True):
        network.load_state_dict(weights)
    return networks
