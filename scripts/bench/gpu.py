"""The GPU part of `make bench`: `TensorBatch` compared with Pgx, and then training."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from parlour import envs, evaluation, training
from parlour.training.ppo.capture import Captured

STEPS = 100
GAMES = {game: envs.GAMES[game] for game in ("happy_families", "sept_familles", "sevens")}
OURS: dict[str, dict[str, Any]] = {
    "`hand`": {"encoding": "hand"},
    "`events`": {"encoding": "events"},
    "`knowledge`": {},
    "`knowledge`, canonical": {"canonical": True},
    "`knowledge`, canonical, against three `expert`": {"canonical": True, "opponents": "expert"},
}
PGX = ("leduc_holdem", "sparrow_mahjong", "backgammon")
RECIPES: dict[str, dict[str, Any]] = {
    "`--config gpu`": {"config": "gpu"},
    "The default network": {"games": 65_536},
    "`gru`": {"network": "gru", "games": 65_536},
}


def rows(peers_python: str, device: str = "cuda", size: int = 131_072) -> Iterator[list[str]]:
    """Random play: a name, then the millions of steps a second and the observation's size."""
    for name, settings in OURS.items():
        for game, title in GAMES.items():
            games = training.TensorBatch(game, size, device, seed=0, **settings)
            yield [f"{title}, {name}", f"{_speed(games) / 1e6:.3g}", str(games.layout.width)]
    del games
    torch.cuda.empty_cache()
    program = Path(__file__).with_name("gpu_peer.py")
    for name in PGX:
        command = [peers_python, "-P", str(program), name, str(size), str(STEPS)]
        shared_gpu = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        platform, speed, width = subprocess.check_output(command, env=shared_gpu, text=True).split()
        yield [f"Pgx {name}, on the {platform.upper()}", f"{float(speed) / 1e6:.3g}", width]


def training_rows(**overrides: Any) -> Iterator[list[str]]:
    """Train for a minute. Yield a name, million steps a second, and win rate vs `grandmaster`."""
    for name, recipe in RECIPES.items():
        for game, title in GAMES.items():
            settings: dict[str, Any] = recipe | {"device": "cuda", "minutes": 1} | overrides
            with tempfile.TemporaryDirectory() as folder:
                run = training.train(game, out=folder, quiet=True, checks=2, **settings)
                wins = evaluation.evaluate(game, run, "grandmaster").win_rate
            yield [f"{title}, {name}", f"{run.steps / run.seconds / 1e6:.3g}", f"{wins:.1%}"]


def _speed(games: training.TensorBatch) -> float:
    """The best of three timings, after a first call that captures the CUDA graph."""
    on_gpu, seconds = games.device.type == "cuda", []
    games.reset()
    play = Captured(lambda: [games.step(games.random_actions()) for _ in range(STEPS)], on_gpu)
    for _ in range(4):
        started = time.perf_counter()
        play()
        games.last.done.cpu()  # This waits for the device.
        seconds.append(time.perf_counter() - started)
    return games.size * STEPS / min(seconds[1:])
