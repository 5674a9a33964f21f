"""Go Fish, the one game that Parlour and OpenSpiel both have, for `make bench`."""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

from parlour import envs

from .paths import batched, turn_env
from .peers import Burst

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "go_fish"


def go_fish_paths() -> Iterator[tuple[str, Burst, int]]:
    """Yield each path's name, burst and observation size. Each path has four random players."""
    if "go_fish" not in envs.GAMES:
        sys.path.append(str(EXAMPLE))
        importlib.import_module("go_fish")  # It registers itself.
    size = envs.layout_of(envs.Rules.of("go_fish")).width
    yield "One PettingZoo env", turn_env("go_fish"), size
    yield "A batch of 1,024 games", batched("go_fish", "knowledge"), size
