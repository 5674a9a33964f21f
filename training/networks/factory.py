"""Making the network that a recipe asks for: new, from a policy file, or for a checkpoint."""

import importlib
import importlib.util
from collections.abc import Collection
from typing import Any

import torch
from torch import nn

from parlour.core.errors import quote
from parlour.envs import Layout, ParlourError, Rules
from parlour.policies.loading import policy_file
from parlour.training.recipe import Recipe

from .base import Network, PlainNetwork, perceptron


def network_of(layout: Layout, width: int = 32) -> Network:
    """The rule set's own network for this encoding, or a plain perceptron if it has none."""
    stem = "" if layout.encoding == "knowledge" else "belief_"
    file = _file_for(layout.rules, stem)
    return file.NETWORK(layout, width) if file else _perceptron(layout, width)


def table_with_deck(game: str, players: int, shape: tuple[int, int]) -> Rules:
    """For a rule set that has networks: some table whose deck has these families and roles."""
    return Rules.of(game, players, **_file_for(Rules.of(game)).deck_options(*shape))


def network_for(recipe: Recipe, module: nn.Module | None, saved: Collection[str] = ()) -> Network:
    """In evaluation mode. `saved` names the weights that it is about to be given, if any."""
    if module is not None:
        network = _around(module, recipe)
    elif recipe.init:
        network = _from_file(recipe.init, recipe)
    else:
        network = _with_weights_named(saved, recipe.layout(), recipe.width)
    sizes = {(recipe.layout(rules).width, rules.actions) for rules, _ in recipe.mix()}
    if not network.fits_any_table and sizes != {
        (network.layout.width, recipe.main_table().actions)
    }:
        raise ParlourError("this network fits one table size and deck, so tables cannot vary them")
    return network.eval()


def _file_for(rules: Rules, stem: str = "") -> Any:
    name = f"{__package__}.{stem}{rules.spec.rule_set}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _perceptron(layout: Layout, width: int) -> Network:
    network = PlainNetwork(layout, perceptron(layout.width, width, layout.rules.actions), width)
    network.sizes = {"width": width}
    return network


def _with_weights_named(names: Collection[str], layout: Layout, width: int) -> Network:
    """Release 0.1.0 trained a perceptron on `hand` and `history`, and its files still open."""
    plain = any(name.endswith("module.0.weight") for name in names)
    return (_perceptron if plain else network_of)(layout, width)


def _around(module: nn.Module, recipe: Recipe) -> Network:
    if recipe.init or not isinstance(module, nn.Module):
        raise ParlourError("your own network must be a torch module, with no init")
    layout = recipe.layout()
    network = PlainNetwork(layout, module, recipe.width)
    try:
        network.cpu().eval()(torch.zeros(2, layout.width))
    except (RuntimeError, TypeError, ValueError) as error:
        raise ParlourError(
            f"the network must map batch x {layout.width} to logits: {quote(error)}"
        ) from error
    return network


def _from_file(policy: str, recipe: Recipe) -> Network:
    file = policy_file(policy, recipe.game)
    notes, label = file.metadata, f"policy {quote(file.name)}"
    if (notes.game, notes.encoding) != (recipe.game, recipe.encoding):
        raise ParlourError(
            f"{label} is for {quote(notes.game)} with the encoding {quote(notes.encoding)}, "
            f"not {recipe.game} with {recipe.encoding}"
        )
    if not notes.network or not 4 <= notes.network.get("width", 0) <= 2048:
        raise ParlourError(
            f"{label} is not one of Parlour's own networks, so it cannot be fine-tuned"
        )
    saved = file.weights()
    network = _with_weights_named(saved, recipe.layout(), notes.network["width"])
    for name, weight in network.named_parameters():
        found = saved.get(f"network.{name}")
        if found is None or found.shape != weight.shape:
            raise ParlourError(f"{label} does not fit {recipe.main_table()}: see its weight {name}")
        weight.data = torch.tensor(found)
    return network
