"""The policies that a server offers. A request can name these and nothing else."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from parlour.core.errors import fold, one_of, quote
from parlour.envs import GAMES, ParlourError
from parlour.policies import BUILT_IN
from parlour.policies.policy_file import PolicyFile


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
        """`players` and `rules` are null where any will do."""
        return [_listed(name, policy) for name, policy in self._policies.items()]


def _listed(name: str, policy: str | PolicyFile) -> dict[str, Any]:
    fits: dict[str, Any] = {"games": list(GAMES), "players": None, "rules": None}
    if isinstance(policy, PolicyFile):
        notes = policy.metadata
        fits = {"games": [notes.game], "players": notes.players, "rules": notes.rules}
    return {"name": name, **fits, "description": BUILT_IN.get(name, "A trained policy")}
