"""From a name, a path or `module:object` to a bot."""

import functools
import inspect
import json
import os
import pkgutil
import re
import shlex
from pathlib import Path
from typing import Any

from parlour.core.errors import fold, quote, suggest
from parlour.envs import ParlourError, Rules, lineup
from parlour.envs.dealing import check_seed
from parlour.envs.errors import BotFailed

from .bots import Bot
from .foreign import ForeignBot, blaming
from .levels import LEVELS, LevelBot
from .policy_file import PolicyFile
from .scripted import STYLES, ScriptedBot
from .search import SearchBot
from .trained import TrainedBot, trained_bot

BUILT_IN = {
    "random": "Any legal move",
    "novice": "No memory: asks within its longest family, or plays toward its farthest card",
    "expert": "A card counter that forgets nothing; in Sevens, a rule of thumb that blocks",
    "champion": "A network trained on the engine's deductions, for the published decks",
    "grandmaster": "A network that reads the raw events, and plays any deck and table",
    "search": "The grandmaster, checked by playing out deals that fit what it has seen",
    "beginner": "The weakest opponent for people: a grandmaster that forgets almost at once",
    "easy": "A grandmaster with a short memory",
    "medium": "A grandmaster that forgets enough to be a match for the card counter",
    "hard": "A grandmaster that forgets only what happened long ago",
}
_WEIGHTS = Path(__file__).parent / "weights"
_SHIPPED = {"champion": "{game}.onnx", "grandmaster": "grandmaster_{game}.onnx"}
_IMPORTABLE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load(
    policy: Any,
    game: str | None = None,
    players: int | None = None,
    seed: int | None = None,
    *,
    temperature: float = 0,
    playouts: int | None = None,
    **rules: Any,
) -> Bot:
    """A bot from a built-in name, a policy file, `module:object`, or a bot of your own.

    A policy file supplies `game` and `players` if they are left out. `temperature` softens a
    trained bot, and `playouts` is the budget of `search`.
    """
    if names_file(policy):
        policy = PolicyFile.read(policy)
        game, sizes = game or policy.metadata.game, policy.metadata.players
        if players is None and len(sizes) == 1:
            players = sizes[0]
    if game is None:
        raise ParlourError(f"say which game {quote(policy)} is to play, with game=")
    table = Rules.of(game, 4 if players is None else players, **rules)
    return load_for(policy, table, seed, temperature, playouts)


def load_for(
    policy: Any,
    rules: Rules,
    seed: int | None = None,
    temperature: float = 0,
    playouts: int | None = None,
) -> Bot:
    """`load`, for rules that are already checked."""
    name = built_in_name(policy)
    if playouts is not None and name != "search":
        raise ParlourError("only search takes a budget of playouts")
    if name in _SHIPPED:
        return _shipped_bot(shipped_file(name, rules.game), rules, seed, temperature)
    if name in LEVELS:
        return LevelBot(name, shipped_file("grandmaster", rules.game), rules, seed, temperature)
    if names_file(policy) or isinstance(policy, PolicyFile):
        return trained_bot(policy_file(policy, rules.game), rules, seed, temperature)
    if temperature:
        raise ParlourError(f"only a network takes a temperature, and {quote(policy)} is not one")
    if name == "search":
        network = _shipped_bot(shipped_file("grandmaster", rules.game), rules)
        return SearchBot(network, seed, playouts)
    if name in STYLES:
        return ScriptedBot(name, rules, seed)
    if isinstance(policy, Bot) and type(policy).__module__.startswith("parlour."):
        policy.check_fits(rules)
        return policy.at(rules) if isinstance(policy, TrainedBot) else policy
    return _guest(policy, rules, seed)


def _shipped_bot(
    file: PolicyFile, rules: Rules, seed: int | None = None, temperature: float = 0
) -> TrainedBot:
    if misfit := file.metadata.misfit(rules):
        raise ParlourError(
            f"policy {quote(file.name)} {misfit}. To train one for this table: "
            f"{train_command(rules)}"
        )
    return trained_bot(file, rules, seed, temperature)


def train_command(rules: Rules) -> str:
    words = ["parlour", "train", rules.game, "--players", str(rules.players)]
    for name, value in rules.changed.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words += ["--rule", f"{name}={text}"]
    return shlex.join(words)


def _guest(policy: Any, rules: Rules, seed: int | None) -> ForeignBot:
    named = isinstance(policy, str)
    label = policy if named else getattr(policy, "__name__", type(policy).__name__)
    try:
        with blaming(label):
            bot = pkgutil.resolve_name(policy) if named else policy
            if inspect.isclass(bot) or (inspect.isfunction(bot) and not lineup.is_bot(bot)):
                bot = bot()
            label = policy if named else lineup.name_of(bot)
    except BotFailed as failure:
        raise ParlourError(f"cannot load {quote(label)}: {failure.reason}") from failure
    if not lineup.is_bot(bot):
        raise ParlourError(
            f"{quote(policy)} is not a bot: it needs move(position), "
            "or encoding and act(observations, masks)"
        )
    # A `Bot` was seeded when it was made.
    return ForeignBot(bot, label, rules, None if isinstance(bot, Bot) else check_seed(seed))


def policy_file(policy: Any, game: str) -> PolicyFile:
    """The file behind a path, or a shipped network's name."""
    if isinstance(policy, PolicyFile):
        return policy
    name = built_in_name(policy)
    return shipped_file(name, game) if name in _SHIPPED else PolicyFile.read(policy)


@functools.cache
def shipped_file(name: str, game: str) -> PolicyFile:
    return PolicyFile.read(_WEIGHTS / _SHIPPED[name].format(game=game), name)


def built_in_name(policy: Any) -> str | None:
    name = fold(policy) if isinstance(policy, str) and len(policy) < 100 else None
    return name if name in BUILT_IN else None


def names_file(policy: Any) -> bool:
    if isinstance(policy, os.PathLike):
        return True
    if not isinstance(policy, str) or built_in_name(policy) or _IMPORTABLE.fullmatch(policy):
        return False
    if re.fullmatch(r"[\w -]{0,200}", policy) and not Path(policy).is_file():
        raise ParlourError(f"unknown policy {quote(policy)}: {suggest(policy, BUILT_IN)}")
    return True
