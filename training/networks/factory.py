"""Making the network that a recipe asks for: new, from a policy file, or for a checkpoint."""

import copy
import inspect
import pkgutil
from collections.abc import Callable, Collection

import torch
from torch import nn

from parlour.core.errors import quote
from parlour.envs import Layout, ParlourError
from parlour.policies.loading import policy_file
from parlour.training.recipe import COUNTING, Recipe, network_named_in

from .asking import AskingNetwork
from .base import Network, SharedNetwork
from .belief_asking import AskingBeliefNetwork
from .belief_sevens import SevensBeliefNetwork
from .families import GRUNetwork, TransformerNetwork
from .modules import ModuleNetwork, perceptron
from .residual import ResidualNetwork
from .sevens import SevensNetwork

# For each rule set: its counting network on `knowledge`, and on the other encodings.
NETWORKS = {
    "asking": (AskingNetwork, AskingBeliefNetwork),
    "sevens": (SevensNetwork, SevensBeliefNetwork),
}
# These are trained and saved just as a user's module is.
MODULES: dict[str, Callable[[Layout, int], nn.Module]] = {
    "mlp": lambda layout, width: perceptron(layout.width, width, layout.rules.actions),
    "gru": GRUNetwork,
    "transformer": TransformerNetwork,
}
_NEEDS_NO_ORDER = (
    "our networks share their weights across the cards, so they take no canonical order: "
    "set canonical=False, or use a plain network"
)


def network_of(layout: Layout, width: int = 32) -> SharedNetwork:
    """Make our counting network for a game and encoding, with new weights.

    It maps observations to outputs named `logits` and `value`, which also unpack as that pair.
    Only the logits of legal actions are meaningful. `width` is the size of its layers.
    """
    if layout.canonical:
        raise ParlourError(_NEEDS_NO_ORDER)
    rule_set = layout.rules.spec.rule_set
    if rule_set not in NETWORKS:
        raise ParlourError(f"NETWORKS has no network for the rule set {rule_set}: bring your own")
    on_knowledge, with_belief = NETWORKS[rule_set]
    return (on_knowledge if layout.encoding == "knowledge" else with_belief)(layout, width)


def network_for(recipe: Recipe, module: nn.Module | None, saved: Collection[str] = ()) -> Network:
    """Make the network. `module` is the user's own, and `saved` names any checkpoint's weights."""
    network: Network
    if module is None and recipe.imports_network:
        module = _imported(recipe.network, recipe.layout())
    if module is not None:
        if recipe.init or not isinstance(module, nn.Module):
            raise ParlourError("your own network must be a torch module, with no init")
        if recipe.canonical and isinstance(module, SharedNetwork):
            raise ParlourError(_NEEDS_NO_ORDER)
        network = ModuleNetwork(recipe.layout(), module, recipe.width)
    elif recipe.init:
        network = _from_file(recipe.init, recipe)
    else:
        network = _built_in(recipe.network, saved, recipe.layout(), recipe.width, recipe.depth)
    sizes = {(recipe.layout(rules).width, rules.actions) for rules, _ in recipe.mix()}
    own_sizes = network.layout.width, network.layout.rules.actions
    if not network.fits_any_table and sizes != {own_sizes}:
        raise ParlourError("this network fits one table size and deck, so tables cannot vary them")
    if network.state_shape is not None and recipe.algo != "ppo":
        raise ParlourError("a network with a state needs the ppo algo")
    return network


def _imported(name: str, layout: Layout) -> nn.Module:
    """`module:object` is a torch module, or a function that makes one and may take the layout."""
    try:
        found = pkgutil.resolve_name(name)
        if not isinstance(found, nn.Module):
            first = next(iter(inspect.signature(found).parameters.values()), None)
            named = first and first.kind is not first.VAR_POSITIONAL
            asks = first and named and (first.name == "layout" or first.default is first.empty)
            found = found(layout) if asks else found()
        return copy_of(found) if isinstance(found, nn.Module) else found
    except (Exception, SystemExit) as error:  # A user's code can raise anything.
        reason = error if isinstance(error, ParlourError) else quote(error)
        raise ParlourError(f"cannot make the network {quote(name)}: {reason}") from error


def copy_of(module: nn.Module) -> nn.Module:
    """A copy that shares no weights with the module, so that training it changes only the copy."""
    # `deepcopy` refuses a tensor that a layer kept from its last pass, as `weight_norm` does.
    values = [value for layer in module.modules() for value in vars(layer).values()]
    kept = [value for value in values if torch.is_tensor(value) and not value.is_leaf]
    return copy.deepcopy(module, {id(tensor): tensor.detach().clone() for tensor in kept})


def _built_in(name: str, saved: Collection[str], layout: Layout, width: int, depth: int) -> Network:
    if any(weight.endswith("module.0.weight") for weight in saved):
        name = "mlp"  # Release 0.1.0 used an MLP on `hand` and `history`, but stored no name.
    if name == COUNTING:
        return network_of(layout, width)
    if name == "residual":
        return ResidualNetwork(layout, width, depth)
    network = ModuleNetwork(layout, MODULES[name](layout, width), width)
    network.width, network.sizes = width, {"width": width}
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
    width, depth = ((notes.network or {}).get(name, 1) for name in ("width", "depth"))
    if not (4 <= width <= 2048 and 1 <= depth <= 32):
        raise ParlourError(
            f"{label} is not one of Parlour's own networks, so it cannot be fine-tuned"
        )
    if network_named_in(notes) != recipe.network:
        raise ParlourError(f"{label} has the network {network_named_in(notes)}")
    saved = file.weights()
    network = _built_in(recipe.network, saved, recipe.layout(), width, depth)
    for name, weight in network.named_parameters():
        found = saved.get(f"network.{name}")
        if found is None or found.shape != weight.shape:
            raise ParlourError(f"{label} does not fit {recipe.main_table()}: see its weight {name}")
        weight.data = torch.tensor(found).to(weight.dtype)
    return network
