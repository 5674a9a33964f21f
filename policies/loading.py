"""Loading a bot from a built-in name, a file's path, `module:object` or a user's object."""

import copy
import functools
import json
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from parlour.core.errors import check_flag, fold, quote, suggest
from parlour.envs import ParlourError, Rules
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import MAX_SEATS

from .hint import HintBot
from .levels import LEVELS, LevelBot
from .policy import Bot
from .policy_file import PolicyFile
from .scripted import STYLES, ScriptedBot
from .search import SearchBot
from .trained import TrainedBot
from .user_bots import UserBot

BUILT_IN = {
    "random": "Plays a random legal move",
    "novice": "Has no memory. It asks in the family of which it holds most cards. "
    "In Sevens, it plays toward its card that is farthest from the starting rank",
    "expert": "Counts cards and forgets nothing. In Sevens, a heuristic that blocks other players",
    "champion": "A network that reads the engine's deductions. It plays the default decks",
    "grandmaster": "A network that reads the raw events. It plays any deck and configuration",
    "search": "The grandmaster, improved by simulating deals that fit what it has seen",
    "hint": "Advises people. A grandmaster that avoids sure misses, and completes a family if sure",
    "beginner": "The weakest opponent for people. It mostly follows one simple, fixed rule",
    "easy": "An easy opponent for people. It remembers only the asks that it made or answered. "
    "In Sevens, it follows a better fixed rule than beginner",
    "medium": "A grandmaster that forgets. About as strong as expert, but weaker in Sevens",
    "hard": "A grandmaster that forgets other players' older moves, and makes few mistakes",
    "grandmaster-v1": "The grandmaster's first weights, which will never change",
    "hunter-v1": "A held-out rival in the suite, trained to beat expert",
    "hermit-v1": "A held-out rival in the suite, trained by self-play with a reward for winning",
    "reader-v1": "A held-out rival in the suite, trained by self-play on the raw events",
    "pupil-v1": "A held-out rival in the suite, with a short memory, distilled from expert",
}
"""The names that `load` knows, and what each bot is."""
_WEIGHTS = Path(__file__).parent / "weights"
# Suites play `champion` and the versioned names, so their weights must never change.
_SHIPPED = {
    "champion": "{game}.onnx",
    "grandmaster": "grandmaster_{game}.onnx",
    "grandmaster-v1": "grandmaster_v1_{game}.onnx",
    "hunter-v1": "hunter_v1_{game}.onnx",
    "hermit-v1": "hermit_v1_{game}.onnx",
    "reader-v1": "reader_v1_{game}.onnx",
    "pupil-v1": "pupil_v1_{game}.onnx",
}
_FOLDED = {fold(name): name for name in BUILT_IN}
_IMPORTABLE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load(
    policy: Any,
    game: str | None = None,
    players: int | None = None,
    seed: int | None = None,
    *,
    temperature: float = 0,
    playouts: int | None = None,
    any_table: bool = False,
    **rules: Any,
) -> Bot:
    """Load a bot.

    Args:
        policy: A name in `BUILT_IN`, a policy file, `module:object`, or a bot of your own.
        game: The game to play. A policy file names its own game.
        players: The number of players. The default is 4, or the only number that a file fits.
        seed: Makes the bot's random choices reproducible.
        temperature: Above 0, a network samples its moves.
        playouts: The budget of `search` for each move.
        any_table: Let a policy file play in any configuration in which its graph can run.
        **rules: The game's options.
    """
    if names_file(policy):
        policy = PolicyFile.read(policy)
        game, sizes = game or policy.metadata.game, policy.metadata.players
        if players is None and len(sizes) == 1:
            players = sizes[0]
    if game is None:
        raise ParlourError(f"say which game {quote(policy)} is to play, with game=")
    checked = Rules.of(game, 4 if players is None else players, **rules)
    return load_for(policy, checked, seed, temperature, playouts, any_table)


def load_for(
    policy: Any,
    rules: Rules,
    seed: int | None = None,
    temperature: float = 0,
    playouts: int | None = None,
    any_table: bool = False,
) -> Bot:
    """`load`, for rules that are already checked."""
    if check_flag("any_table", any_table):
        policy = for_any_table(policy, rules.game)
    name = built_in_name(policy)
    if playouts is not None and name != "search":
        raise ParlourError("only search takes a budget of playouts")
    if name in _SHIPPED:
        return TrainedBot(_shipped_for(name, rules), rules, seed, temperature)
    if name in LEVELS:
        return LevelBot(name, _shipped_for(name, rules), rules, seed, temperature)
    if names_file(policy) or isinstance(policy, PolicyFile):
        return TrainedBot(policy_file(policy, rules.game), rules, seed, temperature)
    loaded = isinstance(policy, Bot) and type(policy).__module__.startswith("parlour.")
    if temperature:
        why = f"{quote(policy)} is not a network"
        if loaded:
            why = f"{quote(policy.name)} is already loaded"
        raise ParlourError(f"only a network takes a temperature, and only when loading: {why}")
    if name == "search":
        return SearchBot(TrainedBot(_shipped_for(name, rules), rules), seed, playouts)
    if name == "hint":
        return HintBot(TrainedBot(_shipped_for(name, rules), rules), seed)
    if name in STYLES:
        return ScriptedBot(name, rules, seed)
    if not loaded:
        users = UserBot(policy, rules, seed)
        if not (isinstance(users.bot, Bot) and users.bot.is_slow):
            return users
        policy = users.bot  # Unwrap a `TextBot`, because `UserBot` asks for one move at a time.
    if seed is not None:
        policy = copy.copy(policy)
        policy.reseed(check_seed(seed))
    return policy.for_rules(rules)


def for_any_table(policy: Any, game: str) -> Any:
    """Remove a policy file's limits on players, decks and rules. Other policies are unchanged."""
    if not (
        names_file(policy) or isinstance(policy, PolicyFile) or built_in_name(policy) in _SHIPPED
    ):
        return policy
    file = policy_file(policy, game)
    limits = {"players": [*range(2, MAX_SEATS + 1)], "decks": None, "rules": None}
    return replace(file, metadata=file.metadata.model_copy(update=limits), any_table=True)


def _shipped_for(name: str, rules: Rules) -> PolicyFile:
    file = shipped_file(name, rules.game)
    if misfit := file.metadata.misfit(rules):
        raise ParlourError(
            f"policy {quote(name)} {misfit}. To train one that fits: {train_command(rules)}"
        )
    return file


def train_command(rules: Rules) -> str:
    words = ["parlour", "train", rules.game, "--players", str(rules.players)]
    for name, value in rules.changed.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words += ["--rule", f"{name}={text}"]
    return shlex.join(words)


def policy_file(policy: Any, game: str) -> PolicyFile:
    """The policy file at a path, or the file of a shipped network."""
    if isinstance(policy, PolicyFile):
        return policy
    name = built_in_name(policy)
    return shipped_file(name, game) if name in _SHIPPED else PolicyFile.read(policy)


@functools.cache
def shipped_file(name: str, game: str) -> PolicyFile:
    """The network of a built-in bot. `search`, `hint` and the levels use that of `grandmaster`."""
    network = name if name in _SHIPPED else "grandmaster"
    if not (path := _WEIGHTS / _SHIPPED[network].format(game=game)).exists():
        raise ParlourError(f"{game} has no {name}. To train a bot, run: parlour train {game}")
    return PolicyFile.read(path, network)


def built_in_name(policy: Any) -> str | None:
    return _FOLDED.get(fold(policy)) if isinstance(policy, str) and len(policy) < 100 else None


def names_file(policy: Any) -> bool:
    """Whether a policy is a path. Raise for a plain word that is neither a bot nor a file."""
    if isinstance(policy, os.PathLike):
        return True
    if not isinstance(policy, str) or built_in_name(policy) or _IMPORTABLE.fullmatch(policy):
        return False
    if re.fullmatch(r"[\w -]{0,200}", policy) and not Path(policy).is_file():
        raise ParlourError(f"unknown policy {quote(policy)}: {suggest(policy, BUILT_IN)}")
    return True
