"""Answering a position, in the same way on the command line and over HTTP."""

import copy
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from parlour.envs import ParlourError, PositionError, Rules, View, read_position
from parlour.envs.dealing import check_seed
from parlour.envs.positions.schema import check_id
from parlour.envs.positions.view import view_log
from parlour.policies import Bot
from parlour.policies.loading import load_for, names_file
from parlour.policies.policy import blamed_on
from parlour.policies.policy_file import PolicyFile


@dataclass(frozen=True)
class Adviser:
    """A position and a seed always get the same answer, whatever was asked before.

    The default seed is 0, except for a position without a full history, which can occur again after
    a miss. Such a position gets a random seed, so that the bots do not repeat their moves for ever.
    """

    policy: str | PolicyFile
    seed: int | None = None
    temperature: float = 0
    playouts: int | None = None
    holders: bool = False
    explain: bool = False
    any_table: bool = False

    def __post_init__(self) -> None:
        if self.seed is not None:
            check_seed(self.seed)
        if names_file(self.policy):
            object.__setattr__(self, "policy", PolicyFile.read(str(self.policy)))

    def answer(self, position: object) -> dict[str, Any]:
        view = read_position(position)
        bot = self._bot_for(view)
        try:
            advice = bot.advise(view, self.explain)
        except ParlourError:
            raise
        except Exception as error:
            raise blamed_on(bot.name, error) from error
        return advice | ({"holders": view.holders()} if self.holders else {})

    def _bot_for(self, view: View) -> Bot:
        """Seed the bot from the position too, or it would draw the same numbers in every one."""
        settings = self.temperature, self.playouts, self.any_table
        bot = copy.copy(_bot(self.policy, view.rules, *settings))
        seed = 0 if self.seed is None and not view.may_recur else check_seed(self.seed)
        bot.reseed(hashed_seed(seed, _facts(view)))
        return bot


@functools.lru_cache(maxsize=128)
def _bot(policy: str | PolicyFile, rules: Rules, *settings: Any) -> Bot:
    return load_for(policy, rules, 0, *settings)


def hashed_seed(*facts: object) -> int:
    """A seed that depends on all of the facts, and reveals none of them."""
    return int.from_bytes(hashlib.blake2b(repr(facts).encode(), digest_size=8).digest())


def _facts(view: View) -> list[object]:
    """The content of a position, independent of its spelling, order and omitted defaults."""
    position, deck = view.position, view.rules.deck
    cards = [sorted(map(deck.card, position.get(key, ()))) for key in ("hand", "table")]
    match = position.get("totals") if position.get("hands_played") else None
    return [
        str(view.rules),
        view.seat,
        position.get("dealer"),
        position.get("sizes"),
        match,
        cards,
        view_log(view).tobytes(),
    ]


def split_id(request: Any) -> tuple[dict[str, Any], Any]:
    """The `id` to send back with the answer, as a dict that may be empty, and the rest."""
    if not isinstance(request, Mapping):
        return {}, request
    keys = [key for key in request if key.strip().lower() == "id"]
    if not keys:
        return {}, request
    if len(keys) > 1:
        raise ParlourError("the key 'id' appears twice")
    rest = dict(request)
    return {"id": check_id(rest.pop(keys[0]))}, rest


def error_answer(error: ParlourError) -> dict[str, Any]:
    event = error.event if isinstance(error, PositionError) else None
    return {"error": str(error)} | ({} if event is None else {"event": event})
