"""Writing a torch module as a policy file, after checking that both give the same outputs."""

from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from parlour.core.errors import printable, quote
from parlour.core.files import PathLike
from parlour.envs import Layout, ParlourError
from parlour.envs.engine.records import Array
from parlour.policies.graph import new_session, trial_positions
from parlour.policies.networks import fingerprint
from parlour.policies.policy_file import Metadata, write_policy
from parlour.training.networks.base import SharedNetwork

from .any_table import graph_of_network
from .exporter import FileModule, graph_of_module

TOLERANCE = 1e-3
# The graph is exported from the first trial. The others check a single row and a large batch.
_TRIAL_ROWS = (15, 1, 256)
_ROWS_ALONE = range(0, 256, 17)  # These rows of the last trial are also run one at a time.


class _Trial(NamedTuple):
    """Real positions, and the module's outputs for them."""

    inputs: dict[str, Tensor]
    masks: Array
    outputs: dict[str, Array]


def export(module: nn.Module, path: PathLike, layout: Layout, metadata: Metadata) -> None:
    """Write a policy file, or refuse a module whose graph would play differently.

    The module gives logits, `(logits, value)`, or outputs by name. One with a `state_shape` also
    takes a batch of states, and gives the next ones last.
    """
    model = check_export(module, layout)
    if metadata.network:  # Fine-tuning also needs the weights that only training uses.
        present = {tensor.name for tensor in model.graph.initializer}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(weight.detach().cpu().numpy(), name)
            for name, weight in module.named_parameters("network")
            if name not in present
        )
    if isinstance(module, SharedNetwork):
        ours = {"decks": None, "fingerprint": fingerprint(model.graph)}
        metadata = metadata.model_copy(update=ours)
    write_policy(path, model, metadata)


def check_export(module: nn.Module, layout: Layout) -> onnx.ModelProto:
    """Export a module, and check its graph on positions that the export did not use."""
    network, deck = None, {}
    if isinstance(module, SharedNetwork):
        module = network = module.for_layout(layout)
        network.is_graph, deck = True, {"deck": torch.zeros(network.shape)}
    try:
        as_file = FileModule(module)
        trials = [_trial(as_file, layout, rows) for rows in _TRIAL_ROWS]
        model = graph_of_network(network) if network else graph_of_module(as_file, trials[0].inputs)
        session = new_session(model.SerializeToString())
        for trial in trials:
            if name := _differing_output(session, trial, deck, slice(None)):
                raise ParlourError(f"the file and the module differ in their {name}")
        for row in _ROWS_ALONE:
            if name := _differing_output(session, trials[-1], deck, slice(row, row + 1)):
                raise ParlourError(
                    f"one row's {name} would depend on the other rows of the batch, "
                    "which hold other seats' hands: compute each row by itself"
                )
    except Exception as error:  # The exporter's and the runtime's errors share no other base.
        raise ParlourError(f"the network cannot be saved faithfully: {_cause(error)}") from error
    return model


@torch.no_grad()
def _trial(module: FileModule, layout: Layout, rows: int) -> _Trial:
    observations, masks = trial_positions(layout, rows)
    inputs = {"observation": torch.from_numpy(observations)}
    try:
        if module.state_shape is not None:  # Use a state that is not all zeros.
            blank = torch.zeros(rows, *module.state_shape)
            inputs["state"] = module(inputs["observation"].flip(0), blank)["next_state"]
        outputs = {name: output.numpy() for name, output in module(**inputs).items()}
    except ParlourError:
        raise
    except Exception as error:  # A user's module can raise anything.
        raise ParlourError(
            f"it must take batch x {layout.width} observations: {quote(error)}"
        ) from error
    if (shape := outputs["logits"].shape) != masks.shape:
        raise ParlourError(
            f"it must give {masks.shape[1]} logits a row, not {shape} for {rows} input rows"
        )
    shapes = {
        "logits": masks.shape,
        "belief": (rows, layout.players, len(layout.rules.deck.cards)),
        "next_state": (rows, *(module.state_shape or ())),
    }
    for name, output in outputs.items():
        if output.shape != (shape := shapes.get(name, (rows,))):
            raise ParlourError(
                f"for {rows} rows its {name} must be of shape {shape}, not {output.shape}"
            )
    if np.isnan(outputs["logits"]).any():
        raise ParlourError("it gives logits that are not numbers")
    return _Trial(inputs, masks, outputs)


def _differing_output(
    session: Any, trial: _Trial, deck: dict[str, Tensor], rows: slice
) -> str | None:
    """Run the file on these rows of a trial, and name an output that is not the module's."""
    inputs = {name: given[rows] for name, given in trial.inputs.items()} | deck
    found = session.run(list(trial.outputs), {name: one.numpy() for name, one in inputs.items()})
    for (name, output), got in zip(trial.outputs.items(), found, strict=True):
        wanted, counted = output[rows], trial.masks[rows] != 0 if name == "logits" else ...
        if got.shape != wanted.shape or not np.allclose(
            got[counted], wanted[counted], TOLERANCE, TOLERANCE
        ):
            return name
    return None


def _cause(error: BaseException) -> str:
    """The first line of what went wrong, without the exporter's long advice."""
    if isinstance(error, ParlourError):
        return str(error)
    cause = error.__cause__ or error
    if isinstance(cause, torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode):
        return "its Python code branches on a tensor's values: use torch.where"
    return printable(str(cause).strip().partition("\n")[0][:200])
