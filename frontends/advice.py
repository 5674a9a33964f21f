"""Answering a position, alike for the command line and for HTTP."""

import copy
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from parlour.envs import ParlourError, PositionError, Rules, read_position
from parlour.envs.dealing import check_seed
from parlour.envs.files import MEGABYTE
from parlour.envs.positions.schema import MOST_BYTES
from parlour.policies import Bot
from parlour.policies.loading import load_for, names_file
from parlour.policies.policy_file import PolicyFile


@dataclass(frozen=True)
class Adviser:
    """The same position always gets the same answer, whatever was asked before."""

    policy: str | PolicyFile
    seed: int = 0
    temperature: float = 0
    playouts: int | None = None
    holders: bool = False

    def __post_init__(self) -> None:
        if names_file(self.policy):
            object.__setattr__(self, "policy", PolicyFile.read(str(self.policy)))

    def answer(self, position: object) -> dict[str, Any]:
        view = read_position(position)
        bot = copy.copy(_bot(self.policy, view.rules, self.temperature, self.playouts))
        # One fixed seed would have a chancy bot make the same choice at every turn of a game.
        bot.reseed(check_seed(self.seed) ^ len(view.position.get("events", ())))
        return bot.advise(view) | ({"holders": view.holders()} if self.holders else {})


@functools.lru_cache(maxsize=128)
def _bot(policy: str | PolicyFile, rules: Rules, temperature: float, playouts: int | None) -> Bot:
    return load_for(policy, rules, 0, temperature, playouts)


def error_answer(error: ParlourError) -> dict[str, Any]:
    event = error.event if isinstance(error, PositionError) else None
    return {"error": str(error)} | ({} if event is None else {"event": event})


def answer_lines(adviser: Adviser, lines: BinaryIO) -> Iterator[dict[str, Any]]:
    """One answer or error for each line that is not blank."""
    while line := lines.readline(MOST_BYTES + 2):
        rest = line
        while len(line) > MOST_BYTES and rest and not rest.endswith(b"\n"):
            rest = lines.readline(MEGABYTE)
        if line.strip():
            try:
                yield adviser.answer(line.rstrip(b"\r\n"))
            except ParlourError as error:
                yield error_answer(error)
