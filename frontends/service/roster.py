"""The policies that a server offers. A request can name these and nothing else."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from parlour.core.errors import fold, one_of, quote
from parlour.envs import ParlourError
from parlour.envs.spec.catalog import SPECS
from parlour.envs.spec.rules import usual_rules
from parlour.policies import BUILT_IN
from parlour.policies.loading import shipped_file
from parlour.policies.policy_file import PolicyFile
from parlour.policies.scripted.bot import STYLES, scripted_bots


class Roster:
    def __init__(self, files: Sequence[str]) -> None:
        self._policies: dict[str, str | PolicyFile] = {name: name for name in BUILT_IN}
        for entry in map(str, files):
            name, _, written = (
                entry.partition("=")
                if "=" in entry and not Path(entry).exists()
                else ("", "", entry)
            )
            path = Path(written)
            name = name or (path.resolve().parent.name if path.name == "policy.onnx" else path.stem)
            if fold(name) in map(fold, self._policies):
                raise ParlourError(f"two policies are named {quote(name)}: name one with NAME=FILE")
            self._policies[name] = PolicyFile.read(path, name)

    def __getitem__(self, name: str) -> str | PolicyFile:
        return self._policies[one_of("policy", name, self._policies)]

    def listing(self) -> list[dict[str, Any]]:
        """`players` and `rules` are null if the policy accepts any."""
        return [_listed(name, policy) for name, policy in self._policies.items()]


def games_of(name: str) -> list[str]:
    """The games in which a built-in bot answers positions. A plug-in game has no networks."""
    games = [game for game, spec in SPECS.items() if spec.reads_positions]
    if name in STYLES:
        return [game for game in games if name in scripted_bots(usual_rules(game))]
    return [game for game in games if _has_networks(game)]


def _has_networks(game: str) -> bool:
    try:
        return bool(shipped_file("grandmaster", game))
    except ParlourError:
        return False


def _listed(name: str, policy: str | PolicyFile) -> dict[str, Any]:
    fits: dict[str, Any] = {"games": games_of(name), "players": None, "rules": None}
    if isinstance(policy, PolicyFile):
        notes = policy.metadata
        fits = {"games": [notes.game], "players": notes.players, "rules": notes.rules}
    return {"name": name, **fits, "description": BUILT_IN.get(name, "A trained policy")}
