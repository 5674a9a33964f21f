"""The policy file: one ONNX graph, with metadata that says which tables it fits."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import BaseModel, ValidationError

from parlour.core.errors import quote
from parlour.core.files import MEGABYTE, PathLike, first_problem, read_bytes, write_atomically
from parlour.core.version import __version__
from parlour.envs import Layout, ParlourError, Rules
from parlour.envs.spec.layout import ENCODINGS, HISTORY_LENGTH, VERSION

MOST_BYTES = 200 * MEGABYTE
_KEY = "parlour"
# A policy fits whatever values these take, so long as the deck has a shape that it fits.
_FREE = ("families", "roles", "suits", "stall_limit")
_ORDER = "ranks"  # It moves the starting rank, so only a policy for any deck is free of it.
# What a version 1 file meant by "any rules": the options of its day.
_VERSION_1_OPTIONS = {
    "happy_families": (
        "next_turn", "hand_size", "fishing_penalty", "teams", "open_memory", "tiebreak",
    ),
    "sept_familles": ("next_turn", "hand_size", "lucky_draw"),
    "sevens": ("start", "hands"),
}  # fmt: skip


class Metadata(BaseModel):
    version: Literal[1, 2] = 1
    parlour: str | None = None
    """The release that wrote the file."""
    game: str
    players: list[int]
    decks: list[tuple[int, int]] | None = None
    """The decks that it fits, as families and roles, or None for any. Version 1 has no say."""
    rules: dict[str, list[Any]] | None
    """The values that each option may take, or None for any. One left out takes its default."""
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
        """For a policy that fits these tables. Give `decks=None` if it fits any deck."""
        values: dict[str, list[Any]] = {}
        for table in tables:
            for name in table.spec.options:
                if name not in _FREE and _written(table, name) not in values.setdefault(name, []):
                    values[name].append(_written(table, name))
        fields = {
            "version": 2,
            "parlour": __version__,
            "game": layout.game,
            "players": sorted({table.players for table in tables}),
            "decks": sorted({table.deck.shape for table in tables}),
            "rules": None if any_rules else values,
            "encoding": layout.encoding,
            "history_length": layout.history_length,
        }
        return cls.model_validate(fields | more)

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
        decks = [_own_deck(rules.game)] if self.version == 1 else self.decks
        if decks is not None and rules.deck.shape not in decks:
            fitted = " or ".join(map(_deck_text, decks[:4]))
            return f"is for a deck of {fitted}, not {_deck_text(rules.deck.shape)}"
        for name in rules.spec.options:
            if name in _FREE or (name == _ORDER and decks is None):
                continue
            value, listed = _written(rules, name), (self.rules or {}).get(name)
            if listed is not None and value not in listed and rules.option(name) not in listed:
                if decks is None and not any(
                    _possible(rules, name, other) for other in listed[:99]
                ):
                    continue  # Such as a starting card that this deck lacks.
                return f"was made for {quote(name)} in {quote(listed)}, not {quote(value)}"
            if listed is None and name in rules.changed and not self._takes_any(name, rules):
                return f"was not made for {name}={quote(value)}"
        return None

    def _takes_any(self, name: str, rules: Rules) -> bool:
        if self.rules is not None or self.version > 1:
            return self.rules is None
        value = rules.changed[name]
        possible_then = {
            "teams": rules.players == 6,
            "start": value in ("7D", "domino"),
            "hand_size": value != "all"
            and Rules.of(rules.game, rules.players, **_without(rules.changed, name)).hand_size,
        }
        return name in _VERSION_1_OPTIONS.get(self.game, ()) and bool(possible_then.get(name, True))


@functools.cache
def _own_deck(game: str) -> tuple[int, int]:
    return Rules.of(game).deck.shape


def _deck_text(shape: tuple[int, int]) -> str:
    return f"{shape[0]} x {shape[1]} cards"


def _written(rules: Rules, name: str) -> Any:
    """An option as given, which is None where the table decides its default."""
    return rules.changed.get(name, rules.spec.options[name].default)


def _possible(rules: Rules, name: str, value: Any) -> bool:
    try:
        return bool(Rules(rules.game, rules.players, rules.changed | {name: value}))
    except ParlourError:
        return False


def _without(options: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key != name}


@dataclass(frozen=True, eq=False)
class PolicyFile:
    name: str
    data: bytes
    metadata: Metadata
    loops: bool = False
    """Whether the graph has a loop, which might never end."""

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
        parts = list(_parts(model))
        if any(map(_reaches_outside, parts)):
            raise ParlourError(
                f"{label} refers to other files or to operators outside standard ONNX"
            )
        loops = any(getattr(part, "op_type", None) in ("Loop", "Scan") for part in parts)
        try:
            return cls(name or str(path), data, Metadata.model_validate_json(notes[_KEY]), loops)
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
