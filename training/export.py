"""Writing a torch module as a policy file, once the file has been seen to play as it does."""

from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from parlour.core.errors import quote
from parlour.core.files import PathLike
from parlour.envs import Batch, Layout, ParlourError, Rules, layout_of
from parlour.envs.engine.records import Array
from parlour.policies.policy_file import Metadata, write_policy

from .graphs import Graph, captured, traced
from .networks.factory import table_with_deck

TOLERANCE = 1e-3
_MOVES_IN = (0, 3, 10, 30, 90)  # When a trial's positions are taken from random games.
_OTHER_TABLES = ((2, (2, 3)), (7, (4, 6)))  # Players and deck.


class _Trial(NamedTuple):
    """Real positions at one table, and what the module makes of them."""

    inputs: dict[str, Tensor]
    masks: Array
    outputs: dict[str, Array]

    def first_row(self) -> "_Trial":
        inputs = {name: rows if name == "deck" else rows[:1] for name, rows in self.inputs.items()}
        outputs = {name: rows[:1] for name, rows in self.outputs.items()}
        return _Trial(inputs, self.masks[:1], outputs)


def export(
    module: nn.Module, path: PathLike, rules: Rules, layout: Layout, metadata: Metadata
) -> None:
    """`module` maps observations to logits, or to logits and values.

    One with a `state_shape` also takes a batch of states, and gives the next ones last.
    """
    model = checked_graph(module, rules, layout)
    if "deck" in (given.name for given in model.graph.input):
        metadata = metadata.model_copy(update={"decks": None})
    if metadata.network:  # Fine-tuning also wants the weights that only training uses.
        present = {tensor.name for tensor in model.graph.initializer}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(weight.detach().cpu().numpy(), name)
            for name, weight in module.named_parameters("network")
            if name not in present
        )
    write_policy(path, model, metadata)


def checked_graph(module: nn.Module, rules: Rules, layout: Layout) -> onnx.ModelProto:
    """The first exporter's graph that agrees with the module, on positions it was not made from."""
    graph = Graph(module)
    example = _trial(graph, rules, layout, 3)
    tables = [(rules, 13)]
    if graph.any_deck:
        tables += [(table_with_deck(rules.game, *table), 4) for table in _OTHER_TABLES]
    trials = [_trial(graph, table, layout, games) for table, games in tables]
    trials.append(trials[0].first_row())  # As a bot is asked at a real table.
    problems = []
    for exporter in (traced, captured):
        try:
            model = exporter(graph, example.inputs, list(example.outputs))
            _compare(model, trials)
            return model
        except Exception as error:  # The exporters' and the runtime's errors share no other base.
            problems.append(error)
    reason = quote(str(problems[0]).strip().partition("\n")[0])
    raise ParlourError(f"the network cannot be saved faithfully: {reason}") from problems[-1]


@torch.no_grad()
def _trial(graph: Graph, rules: Rules, layout: Layout, games: int) -> _Trial:
    layout = layout_of(rules, layout.encoding, layout.history_length)
    observations, masks = _positions(rules, layout, games)
    inputs = {"observation": torch.from_numpy(observations)}
    if graph.any_deck:
        inputs["deck"] = torch.zeros(rules.deck.shape)
    try:
        if graph.state_shape is not None:  # A state that it has made, so not all zeros.
            blank = torch.zeros(len(masks), *graph.state_shape)
            inputs["state"] = graph(inputs["observation"].flip(0), blank)[-1]
        if graph.any_deck:  # With the true layout, which the graph must work out for itself.
            outputs = graph.network.at(layout).outputs(inputs["observation"])
        else:
            outputs = graph(*inputs.values())
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        raise ParlourError(
            f"the network must take batch x {layout.width} observations: {quote(error)}"
        ) from error
    if outputs[0].shape != masks.shape:
        raise ParlourError(
            f"the network must give {rules.actions} logits a row, not {tuple(outputs[0].shape[1:])}"
        )
    if outputs[0].isnan().any():
        raise ParlourError("the network gives logits that are not numbers")
    named = zip(graph.output_names(len(outputs)), outputs, strict=False)
    return _Trial(inputs, masks, {name: output.numpy() for name, output in named})


def _positions(rules: Rules, layout: Layout, games: int) -> tuple[Array, ...]:
    batch, seen = Batch(rules, games, games, None, layout.history_length), []
    batch.reset()
    for move in range(max(_MOVES_IN) + 1):
        if move in _MOVES_IN:
            seen.append(batch.observe(None, layout))
        batch.step(batch.random_actions())
    return tuple(map(np.concatenate, zip(*seen, strict=True)))


def _compare(model: onnx.ModelProto, trials: list[_Trial]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    for trial in trials:
        inputs = {name: given.numpy() for name, given in trial.inputs.items()}
        found = session.run(list(trial.outputs), inputs)
        for (name, wanted), got in zip(trial.outputs.items(), found, strict=True):
            counted = trial.masks != 0 if name == "logits" else ...
            if got.shape != wanted.shape or not np.allclose(
                got[counted], wanted[counted], TOLERANCE, TOLERANCE
            ):
                raise ParlourError(f"the file and the module differ in their {name}")
