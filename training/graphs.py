"""Turning a torch module into an ONNX graph, which may fit any deck."""

import contextlib
import copy
import dataclasses
import io
import itertools
import logging
import warnings
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from parlour.envs import Layout, ParlourError, layout_of

from .networks.base import Network
from .networks.factory import table_with_deck

OPSET = 18
_KNOWN_DECKS = ((3, 4), (4, 4), (3, 5), (4, 5))


class Graph(nn.Module):
    """A copy of a module, with a policy file's inputs and outputs.

    Its one child prefixes the weights' names in the file.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.network: Any = copy.deepcopy(module).cpu()
        self.state_shape = getattr(module, "state_shape", None)
        self.any_deck = isinstance(module, Network) and module.fits_any_table
        self._formulas = _size_formulas(cast(Network, module).layout) if self.any_deck else {}
        self.eval()

    def forward(self, observation: Tensor, *more: Tensor) -> tuple[Tensor, ...]:
        """`more` is the deck, or the state, or nothing."""
        if self.any_deck:
            return self._for_deck(*more[0].shape).outputs(observation)
        outputs = self.network(observation, *more)
        return (outputs,) if torch.is_tensor(outputs) else tuple(outputs)

    def output_names(self, count: int) -> list[str]:
        last = [] if self.state_shape is None else ["next_state"]
        return ["logits", "seat_value", "belief", "win_chance"][: count - len(last)] + last

    def _for_deck(self, families: Any, roles: Any) -> Network:
        """The sizes are traced, so the graph works out the layout for itself."""
        blocks, terms = {}, (families, roles, families * roles)
        for block, formulas in self._formulas.items():
            sizes = [
                sum(
                    (factor * term for factor, term in zip(factors, terms, strict=True) if factor),
                    fixed,
                )
                for fixed, *factors in formulas.values()
            ]
            ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
            blocks[block] = {name: slice(*end) for name, end in zip(formulas, ends, strict=True)}
        return self.network.at(
            dataclasses.replace(self.network.layout, **blocks), (families, roles)
        )


def _size_formulas(layout: Layout) -> dict[str, dict[str, list[int]]]:
    """Each part's size as a + b x families + c x roles + d x cards, solved from four decks."""
    known = [
        layout_of(table_with_deck(layout.game, 4, deck), layout.encoding, layout.history_length)
        for deck in _KNOWN_DECKS
    ]
    terms = [(1, families, roles, families * roles) for families, roles in _KNOWN_DECKS]

    def formula(block: str, name: str) -> list[int]:
        parts = [getattr(other, block)[name] for other in known]
        sizes = [part.stop - part.start for part in parts]
        return np.linalg.solve(terms, sizes).round().astype(int).tolist()

    return {
        block: {name: formula(block, name) for name in getattr(known[0], block)}
        for block in ("table", "seat")
    }


def traced(graph: Graph, inputs: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    """By TorchScript's tracer. It takes a moment, but knows less than `captured`."""
    file = io.BytesIO()
    with _quietly() as warned, _Traceably():
        if not graph.any_deck:  # A user's rare branch could slip past the trials; ours have none.
            warnings.filterwarnings(
                "always", "Converting a tensor", torch.jit.TracerWarning, r"(?!torch\.)"
            )
        torch.onnx.export(
            graph,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
            dynamic_axes={name: _free_axes(graph, name) for name in (*inputs, *outputs)},
            # These two keep every weight under its own name.
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    if warned:
        raise ParlourError("its Python code branches on a tensor, or reads a number from one")
    model = onnx.load_model_from_string(file.getvalue())
    given = [value for value in model.graph.input if value.name in inputs]
    del model.graph.input[:]
    model.graph.input.extend(given)
    return model


def captured(graph: Graph, inputs: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    """By `torch.export`, which reasons about every size in Python, for many seconds."""
    first, *more = (
        dict.fromkeys(_free_axes(graph, name), torch.export.Dim.AUTO) for name in inputs
    )
    with _quietly():
        program = torch.onnx.export(
            graph,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamic_shapes=(first, tuple(more)) if more else (first,),
            external_data=False,
            optimize=False,  # It would fold weights under new names; the runtime optimises anyway.
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def _free_axes(graph: Graph, name: str) -> dict[int, str]:
    by_deck = {
        "observation": ["batch", "width"],
        "deck": ["families", "roles"],
        "logits": ["batch", "actions"],
        "belief": ["batch", "seats", "cards"],
    }
    return dict(enumerate(by_deck.get(name, ["batch"]) if graph.any_deck else ["batch"]))


def _unflatten(tensor: Tensor, axis: int, sizes: tuple[int, ...]) -> Tensor:
    axis %= tensor.ndim
    return tensor.reshape(*tensor.shape[:axis], *sizes, *tensor.shape[axis + 1 :])


def _index_add(tensor: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
    shape = [-1 if other == axis % tensor.ndim else 1 for other in range(tensor.ndim)]
    return tensor.scatter_add(axis, index.reshape(shape).expand_as(source), source)


class _Traceably(TorchFunctionMode):
    """The tracer freezes the sizes out of `unflatten`, and drops `index_add`'s repeated indices."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs:
            return func(*args, **kwargs)
        rewritten: dict[Any, Any] = {Tensor.unflatten: _unflatten, Tensor.index_add: _index_add}
        return rewritten.get(func, func)(*args)


@contextlib.contextmanager
def _quietly() -> Iterator[list[warnings.WarningMessage]]:
    """A failed export would print pages of its graph. Gives any warnings turned back on."""
    logging.disable(logging.WARNING)
    try:
        with (
            warnings.catch_warnings(record=True, action="ignore") as warned,
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield warned
    finally:
        logging.disable(logging.NOTSET)
