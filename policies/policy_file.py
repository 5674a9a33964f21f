"""The policy file: one ONNX graph, with metadata that says which tables it fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import BaseModel, ValidationError

from parlour.envs import Layout, ParlourError, Rules
from parlour.envs.errors import quote
from parlour.envs.files import MEGABYTE, PathLike, first_problem, read_bytes, write_atomically
from parlour.envs.layout import ENCODINGS, HISTORY_LENGTH, VERSION
from parlour.envs.rules import OPTIONS

MOST_BYTES = 200 * MEGABYTE
_KEY = "parlour"
_COSMETIC = ("families", "stall_limit")  # A policy fits whatever values these take.


class Metadata(BaseModel):
    version: Literal[1] = 1
    game: str
    players: list[int]
    rules: dict[str, list[Any]] | None
    """The values that each option may take, or None for any."""
    encoding: str
    encoding_version: int = VERSION
    history_length: int = HISTORY_LENGTH
    network: dict[str, int] | None = None
    """The size of one of our own networks, whose weights can be read back by name."""
    recipe: dict[str, Any] = {}

    @classmethod
    def of(
        cls, tables: Sequence[Rules], layout: Layout, any_rules: bool = False, **more: Any
    ) -> "Metadata":
        options = [name for name in OPTIONS[layout.game] if name not in _COSMETIC]
        values = {
            name: list(dict.fromkeys(table.option(name) for table in tables)) for name in options
        }
        return cls(
            game=layout.game,
            players=sorted({table.players for table in tables}),
            rules=None if any_rules else values,
            encoding=layout.encoding,
            history_length=layout.history_length,
            **more,
        )

    def misfit(self, rules: Rules) -> str | None:
        """Why the policy cannot play at a table, if it cannot."""
        if self.game != rules.game:
            return f"is for {quote(self.game)}, not {rules.game!r}"
        if self.encoding not in ENCODINGS or self.encoding_version != VERSION:
            return (
                f"needs version {self.encoding_version} of the encoding {quote(self.encoding)}, "
                "which this release lacks"
            )
        if rules.players not in self.players:
            return f"is for {' or '.join(map(str, self.players[:8]))} players, not {rules.players}"
        for name, values in (self.rules or {}).items():
            if rules.option(name) not in values:
                return f"was made for {quote(name)} in {quote(values)}, not {rules.option(name)!r}"
        return None


@dataclass(frozen=True, eq=False)
class PolicyFile:
    name: str
    data: bytes
    metadata: Metadata

    @classmethod
    def read(cls, path: PathLike, name: str | None = None) -> "PolicyFile":
        data, label = read_bytes(path, "policy file", MOST_BYTES), f"policy file {quote(str(path))}"
        try:
            model = onnx.load_model_from_string(data)
        except DecodeError:
            raise ParlourError(f"{label} is not ONNX, or is cut short") from None
        notes = {entry.key: entry.value for entry in model.metadata_props}
        if _KEY not in notes:
            raise ParlourError(
                f"{label} has no Parlour metadata: it is cut short, or was not saved by Parlour"
            )
        if any(map(_reaches_outside, _parts(model))):
            raise ParlourError(
                f"{label} refers to other files or to operators outside standard ONNX"
            )
        try:
            return cls(name or str(path), data, Metadata.model_validate_json(notes[_KEY]))
        except ValidationError as error:
            raise ParlourError(
                f"{label} has metadata that this release cannot read: {first_problem(error)}"
            ) from None

    def weights(self) -> dict[str, Any]:
        graph = onnx.load_model_from_string(self.data).graph
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}


def write_policy(path: PathLike, model: onnx.ModelProto, metadata: Metadata) -> None:
    """Save an ONNX graph from `observation` to `logits` as a policy file."""
    for part in _parts(model):  # Exporters note the source paths of the machine that they ran on.
        for field in {"metadata_props", "doc_string"}.intersection(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    onnx.helper.set_model_props(model, {_KEY: metadata.model_dump_json()})
    write_atomically(path, model.SerializeToString())


def _parts(message: Message) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def _reaches_outside(part: Message) -> bool:
    if isinstance(part, onnx.TensorProto):
        return part.data_location != onnx.TensorProto.DEFAULT or bool(part.external_data)
    return isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx", "ai.onnx.ml")
