"""A recipe's `population`: its members, when each is trained, and the opponents that it gives."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlour.core.interrupts import ctrl_c_held

from .checkpoint import Progress, load_checkpoint
from .folder import CHECKPOINT, POLICY
from .learner import Learner, weights_in
from .loop import export_policy, learn
from .networks.base import Network
from .networks.factory import network_for
from .recipe import Recipe, exploit_settings, layered, with_defaults

LEARNER = "learner"  # What an exploiter's recipe calls the policy that it trains against.
_INHERITED = {"game", "players", "rules", "tables", "fits_any_rules", "threads", "device"}


def grow_population(
    learner: Learner,
    progress: Progress,
    folder: Path,
    quiet: bool,
    train_members: Callable[[dict[Path, Recipe], dict[str, Path]], None],
) -> None:
    """The seeds come first. Each exploiter then trains against the learner as it is by then."""
    recipe, network = progress.recipe, learner.network
    exploiters = exploiters_of(recipe, network).items()
    rounds = [seeds_of(recipe), *({name: member} for name, member in exploiters)]
    for index, members in enumerate(rounds):
        learn(learner, progress, folder, quiet, until=index / len(rounds))
        if progress.fraction == 1 and not all(
            (folder / name / POLICY).exists() for name in members
        ):
            warnings.warn(
                "the budget ran out before the learner met its whole population", stacklevel=1
            )
        to_train = {
            folder / name: member
            for name, member in members.items()
            if not (folder / name / POLICY).exists()
        }
        with tempfile.TemporaryDirectory() as scratch:
            files = {LEARNER: Path(scratch, POLICY)} if index and to_train else {}
            if files:
                with ctrl_c_held():
                    export_policy(network, progress, files[LEARNER])
            train_members(to_train, files)
        learner.meet([one for name in members for one in opponents_in(folder / name, network)])


def seeds_of(recipe: Recipe) -> dict[Path, Recipe]:
    """Each by its folder. They follow the game's default recipe, from scratch."""
    return {folder: _member(recipe, folder, {}) for folder in recipe.population.seed_folders}


def exploiters_of(recipe: Recipe, network: Network) -> dict[Path, Recipe]:
    """Each by its folder. They start from the learner's weights, if its network is ours."""
    settings = exploit_settings(LEARNER, from_weights=bool(network.sizes))
    if network.sizes:
        settings["network"] = recipe.network
    folders = recipe.population.exploiter_folders
    return {folder: _member(recipe, folder, settings) for folder in folders}


def _member(recipe: Recipe, folder: Path, settings: dict[str, Any]) -> Recipe:
    own = recipe.model_dump(include=_INHERITED) | {"checks": 1}
    own["seed"] = int(np.random.default_rng([recipe.seed, *folder.name.encode()]).integers(2**32))
    own["minutes"] = recipe.minutes and recipe.minutes * recipe.population.budget
    own["steps"] = recipe.steps and max(1, round(recipe.steps * recipe.population.budget))
    return with_defaults(layered(settings, own), {LEARNER: recipe})


def opponents_in(folder: Path, learner: Network) -> list[Network]:
    """A finished member as it ended and, unless it began as the learner, as it was earlier."""
    progress, arrays = load_checkpoint(folder / CHECKPOINT)
    recipe, (last, *snapshots) = progress.recipe, weights_in(arrays)
    versions = [last] if recipe.init else [last, snapshots[len(snapshots) // 2]]
    if recipe.init:
        recipe = recipe.model_copy(update={"init": None, "width": learner.width})
    with torch.random.fork_rng(devices=[]):
        networks = [network_for(recipe, None).to(learner.device) for _ in versions]
    for network, weights in zip(networks, versions, strict=True):
        network.load_state_dict(weights)
    return networks
