"""The policy file: one ONNX graph, with metadata that says which configurations it fits."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import BaseModel, ValidationError, model_validator

from parlour.core.errors import quote
from parlour.core.files import MEGABYTE, PathLike, first_problem, read_bytes, write_atomically
from parlour.core.version import __version__
from parlour.envs import Layout, ParlourError, Rules
from parlour.envs.spec.layout import ENCODINGS, HISTORY_LENGTH, VERSION, layout_of
from parlour.envs.spec.order import ORDER_VERSION

MOST_BYTES = 200 * MEGABYTE
_KEY, _MOST_SPELLINGS = "parlour", 10_000
# A policy fits any value of these options, as long as it fits the shape of the deck.
_FREE = ("families", "roles", "suits", "stall_limit")
_ORDER = "ranks"  # Changing it renumbers the starting card, so it needs a policy for any deck.
# In a version 1 file, "any rules" means the options that existed in that release.
_ASKING_1: dict[str, Any] = {"next_turn": ["left", "asked"], "hand_size": [None, *range(1, 61)]}
VERSION_1_RULES: dict[str, dict[str, list[Any]]] = {
    "happy_families": {
        **_ASKING_1,
        **{flag: [False, True] for flag in ("fishing_penalty", "teams", "open_memory")},
        "tiebreak": ["shared", "replay"],
    },
    "sept_familles": {**_ASKING_1, "lucky_draw": [False, True]},
    "sevens": {"start": ["7H", "7D", "domino"], "hands": [*range(1, 101)]},
}


class Metadata(BaseModel):
    version: Literal[1, 2, 3] = 1
    """Version 3 marks a policy that uses the canonical order, so earlier releases refuse it."""
    parlour: str | None = None
    """The release that wrote the file."""
    game: str
    players: list[int]
    decks: list[tuple[int, int]] | None = None
    """The decks that it fits, as families and roles, or None for any."""
    rules: dict[str, list[Any]] | None
    """The values that each option may take, or None for any. An unlisted option has its default."""
    encoding: str
    encoding_version: int = VERSION
    history_length: int = HISTORY_LENGTH
    canonical: int = 0
    """The version of the canonical order of its observations and actions, or 0 for none."""
    network: dict[str, int] | None = None
    """The layer sizes, if it is a built-in network, whose weights can be read back by name."""
    fingerprint: str | None = None
    """A hash of the exported graph, if it is a built-in network."""
    recipe: dict[str, Any] = {}

    @model_validator(mode="after")
    def _brought_up_to_date(self) -> Self:
        if self.version == 1 and self.game in VERSION_1_RULES:
            self.decks = [Rules.of(self.game).deck.shape]
            self.rules = VERSION_1_RULES[self.game] if self.rules is None else self.rules
        return self

    @classmethod
    def of(
        cls, tables: Sequence[Rules], layout: Layout, any_rules: bool = False, **more: Any
    ) -> "Metadata":
        """Describe a policy for these configurations. Pass `decks=None` if it fits any deck."""
        values: dict[str, list[Any]] = {}
        for table in tables:
            for name in table.spec.options:
                if name not in _FREE and _written(table, name) not in values.setdefault(name, []):
                    values[name].append(_written(table, name))
        fields = {
            "version": 3 if layout.canonical else 2,
            "parlour": __version__,
            "game": layout.game,
            "players": sorted({table.players for table in tables}),
            "decks": sorted({table.deck.shape for table in tables}),
            "rules": None if any_rules else values,
            "encoding": layout.encoding,
            "history_length": layout.history_length,
            "canonical": ORDER_VERSION * layout.canonical,
        }
        return cls.model_validate(fields | more)

    def layout(self, rules: Rules) -> Layout:
        return layout_of(rules, self.encoding, self.history_length, bool(self.canonical))

    def misfit(self, rules: Rules) -> str | None:
        """Return the reason why the policy cannot play this configuration, or None if it can."""
        if self.game != rules.game:
            return f"is for {quote(self.game)}, not {rules.game!r}"
        if self.encoding not in ENCODINGS or self.encoding_version != VERSION:
            return (
                f"needs version {self.encoding_version} of the encoding {quote(self.encoding)}, "
                "which this release lacks"
            )
        if self.canonical not in (0, ORDER_VERSION):
            return (
                f"needs version {self.canonical} of the canonical order, which this release lacks"
            )
        if rules.players not in self.players:
            return f"is for {' or '.join(map(str, self.players[:8]))} players, not {rules.players}"
        if self.decks is not None and rules.deck.shape not in self.decks:
            fitted = " or ".join(map(_deck_text, self.decks[:4]))
            return f"is for a deck of {fitted}, not {_deck_text(rules.deck.shape)}"
        return None if self.rules is None else self._option_misfit(rules, self.rules)

    def _option_misfit(self, rules: Rules, values: dict[str, list[Any]]) -> str | None:
        free = (*_FREE, _ORDER) if self.decks is None else _FREE
        if self.version == 1 and rules.players != 6:  # In version 1, teams needed six players.
            values = {name: listed for name, listed in values.items() if name != "teams"}
        for name, value in rules.changed.items():
            if name not in free and name not in values:
                return f"was not made for {name}={quote(value)}"
        limits = {name: values[name] for name in rules.spec.options if name in values.keys() - free}
        wrong = [name for name, listed in limits.items() if not self._allows(rules, name, listed)]
        # A listed value may have no effect in this configuration. `Rules` then uses the default.
        spellings = itertools.islice(itertools.product(*limits.values()), _MOST_SPELLINGS)
        if not wrong or any(
            _with_options(rules, dict(zip(limits, one, strict=True))) == rules for one in spellings
        ):
            return None
        name = next((name for name in wrong if name in rules.changed), wrong[0])
        value = _written(rules, name)
        return f"was made for {quote(name)} in {quote(limits[name])}, not {quote(value)}"

    def _allows(self, rules: Rules, name: str, listed: list[Any]) -> bool:
        if _written(rules, name) in listed or rules.option(name) in listed:
            return True
        others = [_with_options(rules, {name: other}) for other in listed[:99]]
        # A policy for any deck also fits a deck that lacks, for example, its starting card.
        return rules in others or (self.decks is None and not any(others))


def _deck_text(shape: tuple[int, int]) -> str:
    return f"{shape[0]} x {shape[1]} cards"


def _written(rules: Rules, name: str) -> Any:
    """An option's value as a file lists it. A default that depends on other settings is None."""
    return rules.changed.get(name, rules.spec.options[name].default)


def _with_options(rules: Rules, options: dict[str, Any]) -> Rules | None:
    """The same configuration with some options replaced, or None if that is not valid."""
    try:
        return Rules(rules.game, rules.players, rules.changed | options)
    except ParlourError:
        return None


@dataclass(frozen=True, eq=False)
class PolicyFile:
    name: str
    data: bytes
    metadata: Metadata
    loops: bool = False
    """Whether the graph has a loop, which might never end."""
    any_table: bool = False
    """Whether to ignore the metadata's limits, and test the graph on each configuration."""

    @classmethod
    def read(cls, path: PathLike, name: str | None = None) -> "PolicyFile":
        return cls.parse(read_bytes(path, "policy file", MOST_BYTES), name or os.fspath(path))

    @classmethod
    def parse(cls, data: bytes, name: str) -> "PolicyFile":
        label = f"policy file {quote(name)}"
        if data.startswith(b"PK\x03\x04"):
            raise ParlourError(
                f"{label} is a zip archive, not ONNX. If it holds a Stable-Baselines3 model or "
                "torch weights, load them and write a policy file with training.save_policy"
            )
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
            return cls(name, data, Metadata.model_validate_json(notes[_KEY]), loops)
        except ValidationError as error:
            raise ParlourError(
                f"{label} has metadata that this release cannot read: {first_problem(error)}"
            ) from None

    def weights(self) -> dict[str, Any]:
        graph = onnx.load_model_from_string(self.data).graph
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}


def write_policy(path: PathLike, model: onnx.ModelProto, metadata: Metadata) -> None:
    """Save an ONNX graph from `observation` to `logits` as a policy file."""
    for part in _parts(model):  # Exporters record local source paths, which must not be shared.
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
