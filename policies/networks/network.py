"""A counting network's weights and layout, in the form that compiled code runs."""

import functools
import threading
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from numba import from_dtype, types
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError
from parlour.envs import Layout
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import MAX_SEATS, Array

from . import asking, belief_asking, belief_sevens, sevens
from .compiling import address_of_kernel, call
from .layers import LAYER, MOST_UNITS, aligned_zeros, packed
from .reading import OFFSETS, offsets_of
from .vectors import LANES

# For each rule set: its network for the `knowledge` encoding, then its network for the others.
_NETWORKS = {"asking": (asking, belief_asking), "sevens": (sevens, belief_sevens)}
_LAYERS = (
    "ask_weights attend belief_to_family belief_to_seat clue_weights clues_in end_in end_mix "
    "end_out end_to_seat family_in family_mix family_out family_to_ask family_to_belief "
    "family_to_seat family_value half_in half_mix half_out seat_in seat_mix seat_out "
    "seats_to_family table_in table_mix table_to_end table_to_family table_to_half table_value "
    "win_head_0 win_head_2"
)
# All networks share one record type, so a loop over bots compiles once. `forward` is an address.
NETWORK = np.dtype(
    [("forward", "i8"), ("offsets", OFFSETS), *((name, LAYER) for name in _LAYERS.split())],
    align=True,
)
ROW, MASK, WORK = types.float32[::1], types.int8[::1], types.float32[:, :, ::1]
_FORWARD = from_dtype(NETWORK), ROW, MASK, WORK, ROW, ROW


class Outputs(NamedTuple):
    """Only the logits of legal actions are valid. With no win head, the chances are NaN."""

    logits: Array
    values: Array
    win_chances: Array


def _module_for(layout: Layout) -> ModuleType:
    rule_set = layout.rules.spec.rule_set
    if rule_set not in _NETWORKS:
        raise ParlourError(f"{layout.game} has no network of its own")
    return _NETWORKS[rule_set][layout.encoding != "knowledge"]


def _checked(layout: Layout, observations: ArrayLike) -> Array:
    rows = np.require(observations, np.float32, ["C", "A", "W"])
    if rows.ndim != 2 or rows.shape[1] != layout.width:
        raise ParlourError(
            f"the network takes batch x {layout.width} observations, not {rows.shape}"
        )
    return rows


def features(layout: Layout, observations: ArrayLike) -> dict[str, Array]:
    """The input features of the layout's network for a batch, named as its torch module expects."""
    offsets = np.array([offsets_of(layout)], OFFSETS)
    return _module_for(layout).features(offsets, _checked(layout, observations))


class CompiledNetwork:
    """A copy of a network's weights, keyed by their torch names. Threads may share an instance."""

    def __init__(self, layout: Layout, weights: Mapping[str, Array]) -> None:
        self.layout, module = layout, _module_for(layout)
        self._weights = {name: np.array(weight, np.float32) for name, weight in weights.items()}
        given = {
            name.removesuffix(".weight").replace(".", "_"): weight
            for name, weight in self._weights.items()
        }
        if "table_in" not in given:
            raise ParlourError(f"those are not the weights of a network for {layout.game}")
        self.record, self._packed = np.zeros(1, NETWORK), []
        for name in _LAYERS.split():
            layer = given.get(name, np.empty((0, 0)))
            self.record[name], rows = packed(layer, given.get(f"{name}_bias", 0))
            self._packed.append(rows)
        self.record["offsets"] = offsets_of(layout)
        self.record["forward"] = address_of_kernel(module.forward, *_FORWARD)
        self.widest = max(max(rows.shape) for rows in self._packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.layout, self._weights)  # Addresses are valid in one process only.

    def for_layout(self, layout: Layout) -> Self:
        """A network that shares these weights, for another deck or number of players."""
        if layout is self.layout:
            return self
        if _module_for(layout) is not _module_for(self.layout):
            raise ParlourError(f"this network is not for {layout.game} with {layout.encoding}")
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), layout=layout, record=self.record.copy())
        twin.record["offsets"] = offsets_of(layout)
        return twin

    def outputs(self, observations: ArrayLike, masks: ArrayLike) -> Outputs:
        rows, legal = _checked(self.layout, observations), np.require(masks, np.int8, ["C", "W"])
        shape = len(rows), self.layout.rules.actions
        if legal.shape != shape:
            raise ParlourError(f"expected masks of shape {shape}, not {legal.shape}")
        logits, estimates = np.empty(shape, np.float32), np.full((len(rows), 2), np.nan, np.float32)
        _run_batch(self.record, rows, legal, workspace(self.widest), logits, estimates)
        return Outputs(logits, estimates[:, 0], estimates[:, 1])


def workspace(widest: int) -> Array:
    """This thread's buffer for activations. A row fits the outputs of any two layers."""
    return _workspace(threading.get_ident(), widest)


@functools.lru_cache(maxsize=64)
def _workspace(_thread: int, widest: int) -> Array:
    vectors = 2 * widest // LANES + 4 | 1  # An odd number, so that rows spread over the cache.
    return aligned_zeros(4 + 2 * MAX_SEATS, MOST_UNITS, LANES * vectors)


@kernel
def _run_batch(
    records: Array, observations: Array, masks: Array, work: Array, logits: Array, estimates: Array
) -> None:
    net = records[0]
    for row, seen in enumerate(observations):
        call(net.forward, (net, seen, masks[row], work, logits[row], estimates[row]))
