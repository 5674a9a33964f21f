"""Making the network that a recipe asks for: new, from a policy file, or for a checkpoint."""

from collections.abc import Collection

import torch
from torch import nn

from parlour.core.errors import quote
from parlour.envs import Layout, ParlourError
from parlour.policies.loading import policy_file
from parlour.training.recipe import Recipe

from .asking import AskingNetwork
from .base import Network, SharedNetwork
from .belief_asking import AskingBeliefNetwork
from .belief_sevens import SevensBeliefNetwork
from .modules import ModuleNetwork, perceptron
from .sevens import SevensNetwork

# For each rule set: its network on `knowledge`, and on the other encodings.
NETWORKS = {
    "asking": (AskingNetwork, AskingBeliefNetwork),
    "sevens": (SevensNetwork, SevensBeliefNetwork),
}
_NEEDS_NO_ORDER = (
    "our networks share their weights across the cards, so they take no canonical order: "
    "set canonical=False, or use a plain network"
)


def network_of(layout: Layout, width: int = 32) -> SharedNetwork:
    """Make our network for a game and encoding, with new weights.

    Args:
        layout: The layout of the observations.
        width: The size of the layers.

    Returns:
        A torch module from observations to outputs with the names `logits` and `value`, which
        also unpack as that pair. Only the logits of legal actions mean anything.
    """
    if layout.canonical:
        raise ParlourError(_NEEDS_NO_ORDER)
    rule_set = layout.rules.spec.rule_set
    if rule_set not in NETWORKS:
        raise ParlourError(f"NETWORKS has no network for the rule set {rule_set}: bring your own")
    on_knowledge, with_belief = NETWORKS[rule_set]
    return (on_knowledge if layout.encoding == "knowledge" else with_belief)(layout, width)


def network_for(recipe: Recipe, module: nn.Module | None, saved: Collection[str] = ()) -> Network:
    """`module` is a user's. `saved` names the weights that it is about to be given, if any."""
    network: Network
    if module is not None:
        if recipe.init or not isinstance(module, nn.Module):
            raise ParlourError("your own network must be a torch module, with no init")
        if recipe.canonical and isinstance(module, SharedNetwork):
            raise ParlourError(_NEEDS_NO_ORDER)
        network = ModuleNetwork(recipe.layout(), module, recipe.width)
    elif recipe.init:
        network = _from_file(recipe.init, recipe)
    else:
        network = _with_weights_named(saved, recipe.layout(), recipe.width)
    sizes = {(recipe.layout(rules).width, rules.actions) for rules, _ in recipe.mix()}
    own_sizes = network.layout.width, network.layout.rules.actions
    if not network.fits_any_table and sizes != {own_sizes}:
        raise ParlourError("this network fits one table size and deck, so tables cannot vary them")
    return network


def _with_weights_named(names: Collection[str], layout: Layout, width: int) -> Network:
    """A perceptron reads the canonical order. Release 0.1.0 trained one on `hand` and `history`."""
    if not layout.canonical and not any(name.endswith("module.0.weight") for name in names):
        return network_of(layout, width)
    network = ModuleNetwork(layout, perceptron(layout.width, width, layout.rules.actions), width)
    network.sizes = {"width": width}
    return network


def _from_file(policy: str, recipe: Recipe) -> Network:
    file = policy_file(policy, recipe.game)
    notes, label = file.metadata, f"policy {quote(file.name)}"
    if (notes.game, notes.encoding) != (recipe.game, recipe.encoding):
        raise ParlourError(
            f"{label} is for {quote(notes.game)} with the encoding {quote(notes.encoding)}, "
            f"not {recipe.game} with {recipe.encoding}"
        )
    if bool(notes.canonical) != recipe.canonical:
        raise ParlourError(f"{label} needs canonical={bool(notes.canonical)}")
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
