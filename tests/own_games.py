"""Users' games, registered only while a test needs them, so that `envs.GAMES` stays as it is."""

import contextlib
import importlib
import warnings

import gymnasium
import pytest
from helpers import ROOT

from parlour import envs
from parlour.envs.spec import catalog

GO_FISH = ROOT / "examples" / "go_fish"
_SOURCES = {
    "go_fish": (GO_FISH, "GoFish"),
    "tricks": (ROOT / "tests", "Tricks"),
}


@contextlib.contextmanager
def registered(name):
    """Yields the game's module."""
    folder, spec = _SOURCES[name]
    with restored(), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        module = importlib.import_module(name)
        envs.register_game(getattr(module, spec))
        yield module


@contextlib.contextmanager
def restored():
    """Forget the games that are registered inside the block."""
    before, ids = set(envs.GAMES), set(gymnasium.registry)
    try:
        with warnings.catch_warnings():  # PettingZoo's registry keeps the ids.
            warnings.filterwarnings("ignore", "Overriding environment")
            yield
    finally:
        for name in set(envs.GAMES) - before:
            del catalog.SPECS[name], catalog.GAMES[name]
        for env_id in set(gymnasium.registry) - ids:
            del gymnasium.registry[env_id]
