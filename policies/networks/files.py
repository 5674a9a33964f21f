"""Loading a policy file's network into compiled code, if that gives the same outputs as ONNX."""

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
    """None unless the file holds an unedited counting network that agrees with its ONNX graph."""
    layout = file.metadata.layout(rules)
    ours = file.metadata.network and not layout.canonical
    network = _checked_network(_FileKey(file.data, file, layout)) if ours else None
    return network.for_layout(layout) if network else None


@dataclass(frozen=True)
class _FileKey:
    """A cache key that depends only on the file's bytes, so that each file is checked once."""

    data: bytes
    file: PolicyFile = field(compare=False)
    layout: Layout = field(compare=False)


@functools.lru_cache(maxsize=32)
def _checked_network(key: _FileKey) -> CompiledNetwork | None:
    file = key.file
    if not is_as_exported(onnx.load_model_from_string(file.data).graph, file.metadata.fingerprint):
        return None
    weights = {name.removeprefix("network."): array for name, array in file.weights().items()}
    try:
        network = CompiledNetwork(key.layout, weights)
        return network if _agrees(network, Graph(file)) else None
    except (ParlourError, ValueError):  # The weights or outputs belong to another kind of network.
        return None


def _agrees(network: CompiledNetwork, graph: Graph) -> bool:
    observations, masks = trial_positions(network.layout, POSITIONS_COMPARED)
    logits, _, win_chances = network.outputs(observations, masks)
    names = ["logits", *{"win_chance"} & graph.outputs]
    wanted, *chances = graph.run(names, network.layout.rules.deck.shape, observation=observations)
    errors = [(logits - wanted) * masks, *(win_chances - chance for chance in chances)]
    return all(np.abs(error).max() <= TOLERANCE for error in errors)
