"""The network in a policy file, where compiled code can be trusted to play as the graph does."""

import functools
from dataclasses import dataclass, field

import numpy as np
import onnx

from parlour.envs import Layout, ParlourError, Rules
from parlour.policies.graph import Graph, trial_positions
from parlour.policies.policy_file import PolicyFile

from .fingerprints import is_as_exported
from .network import CompiledNetwork

TOLERANCE, POSITIONS_COMPARED = 1e-4, 72


def network_in(file: PolicyFile, rules: Rules) -> CompiledNetwork | None:
    """None unless it is one of our own networks, unedited, and agrees with its graph."""
    layout = file.metadata.layout(rules)
    ours = file.metadata.network and not layout.canonical
    network = _checked_network(_Reading(file.data, file, layout)) if ours else None
    return network.for_layout(layout) if network else None


@dataclass(frozen=True)
class _Reading:
    """Equal for every reading of one file, at whatever table, so that it is checked once."""

    data: bytes
    file: PolicyFile = field(compare=False)
    layout: Layout = field(compare=False)


@functools.lru_cache(maxsize=32)
def _checked_network(reading: _Reading) -> CompiledNetwork | None:
    file = reading.file
    if not is_as_exported(onnx.load_model_from_string(file.data).graph, file.metadata.fingerprint):
        return None
    weights = {name.removeprefix("network."): array for name, array in file.weights().items()}
    try:
        network = CompiledNetwork(reading.layout, weights)
        return network if _agrees(network, Graph(file)) else None
    except (ParlourError, ValueError):  # Its weights or outputs are another network's.
        return None


def _agrees(network: CompiledNetwork, graph: Graph) -> bool:
    observations, masks = trial_positions(network.layout, POSITIONS_COMPARED)
    logits, _, win_chances = network.outputs(observations, masks)
    names = ["logits", *{"win_chance"} & graph.outputs]
    wanted, *chances = graph.run(names, network.layout.rules.deck.shape, observation=observations)
    errors = [(logits - wanted) * masks, *(win_chances - chance for chance in chances)]
    return all(np.abs(error).max() <= TOLERANCE for error in errors)
