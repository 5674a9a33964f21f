"""Making the network that a recipe asks for, new or from a policy file."""

import torch
from torch import nn

from parlour.envs import Layout, ParlourError, Rules
from parlour.envs.errors import quote
from parlour.policies.loading import policy_file
from parlour.training.recipe import Recipe

from .asking import AskingNetwork
from .base import Network, PlainNetwork, perceptron
from .sevens import SevensNetwork


def network_of(layout: Layout, width: int = 32) -> Network:
    """Weight-sharing on the `knowledge` encoding, and a plain perceptron on the others."""
    if layout.encoding == "knowledge":
        return (SevensNetwork if layout.game == "sevens" else AskingNetwork)(layout, width)
    network = PlainNetwork(
        layout,
        perceptron(layout.width, width, Rules.of(layout.game, layout.players).actions),
        width,
    )
    network.sizes = {"width": width}
    return network


def network_for(recipe: Recipe, module: nn.Module | None) -> Network:
    layout = recipe.layout()
    if module is None:
        return _from_file(recipe.init, recipe) if recipe.init else network_of(layout, recipe.width)
    if recipe.init or recipe.tables or not isinstance(module, nn.Module):
        raise ParlourError("your own network must be a torch module, for one table, with no init")
    network = PlainNetwork(layout, module, recipe.width)
    try:
        network.cpu()(torch.zeros(2, layout.width))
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
    network, saved = network_of(recipe.layout(), notes.network["width"]), file.weights()
    for name, weight in network.named_parameters():
        found = saved.get(f"network.{name}")
        if found is None or found.shape != weight.shape:
            raise ParlourError(f"{label} does not fit {recipe.main_table()}: see its weight {name}")
        weight.data = torch.tensor(found)
    return network
