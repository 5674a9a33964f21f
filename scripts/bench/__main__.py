"""Our speed and other libraries' speed, measured alternately in one run: see `make bench`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from parlour import envs, evaluation
from parlour.core.workers import worker_count

from .go_fish import go_fish_paths
from .paths import PATHS, batched, vector_env
from .peers import PEERS, UNIT, Burst, steps_a_second
from .peers import __file__ as peers_program
from .service import CLIENTS, serve_moves

GAMES, TITLES = list(envs.GAMES), list(envs.GAMES.values())
# `go_fish` comes last, because it registers another game.
PARTS = (
    "peers",
    "paths",
    "training",
    "threads",
    "cores",
    "scaling",
    "startup",
    "service",
    "gpu",
    "go_fish",
)
# The opponents are fixed here, because more games against `expert` would inflate the step count.
SELF_PLAY: dict[str, dict[str, Any]] = {
    "knowledge": {"opponents": {"self": 1}},
    "events": {"opponents": {"self": 0.7, "expert": 0.3}, "alone": 0},
}
SECONDS, SIZES = 0.25, (256, 1024, 4096, 16_384)
_FIRST_STEPS = {
    "A batch": "games = envs.batch('happy_families'); games.reset(); "
    "games.step(games.random_actions())",
    "A PettingZoo `-v1` env": "env = pettingzoo.make('aec', 'parlour/HappyFamilies-v1'); "
    "env.reset(); env.step(env.last()[0]['action_mask'].argmax())",
    "A Gymnasium `-v1` env": "env = gymnasium.make('parlour/HappyFamilies-v1'); "
    "env.step(env.reset()[1]['action_mask'].argmax())",
}
_START = """
import gymnasium, pettingzoo, sys
from parlour import envs
{}
assert "torch" not in sys.modules
"""
_MEMORY = """
import resource, sys
from pathlib import Path
from parlour.scripts.bench.paths import batched
def pages(): return int(Path("/proc/self/statm").read_text().split()[1])
def used(): return pages() * resource.getpagesize() / 1e6
batched(sys.argv[1], "knowledge", size=1)
empty, burst = used(), batched(sys.argv[1], "knowledge", size=int(sys.argv[2]))
full, steps = used(), 0
while steps < 10_000_000: steps += burst()
print(f"{full - empty:.0f} MB, then {used() - full:+.1f}")
"""


def _rounded(number: float) -> str:
    """To three significant figures."""
    number = float(f"{number:.3g}")
    return f"{number / 1e6:g} million" if number >= 1e6 else f"{number:,g}"


def _cell(pairs: Iterable[tuple[float, float]]) -> str:
    """The median speed, and its median ratio to the `UNIT` peer's speed measured just before."""
    speeds, ratios = zip(*((speed, speed / unit) for unit, speed in pairs), strict=True)
    return f"{_rounded(median(speeds))} ({_rounded(median(ratios))})"


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _header(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


@dataclass
class Bench:
    """Each method that is named in `PARTS` prints a table for docs/results.md."""

    peer: Callable[[str], tuple[float, int]]
    peers_python: str
    rounds: int
    words: list[str]

    def peers(self) -> None:
        _header("Peer", "Steps a second (units)", "Observation")
        for name in self._picked(PEERS):
            pairs = [(self._unit(), self.peer(name)[0]) for _ in range(self.rounds)]
            _row(name, _cell(pairs), self.peer(name)[1])

    def paths(self) -> None:
        _header("Path", *TITLES)
        for name in self._picked(PATHS):
            _row(name, *(self._against_the_unit(PATHS[name](game)) for game in GAMES))

    def training(self) -> None:
        _header("Self-play, default recipe, 2 cores", *TITLES)
        for encoding in self._picked(["knowledge", "events"]):
            _row(f"`{encoding}`", *(self._self_play(game, encoding) for game in GAMES))

    def threads(self) -> None:
        _header("Speed-up from `threads=2`", *(f"{size:,} games" for size in SIZES))
        for encoding in self._picked(["hand", "knowledge"]):
            pairs = ([batched(GAMES[0], encoding, 4, size, n) for n in (2, 1)] for size in SIZES)
            _row(f"`{encoding}`", *(self._ratio(*pair) for pair in pairs))

    def cores(self) -> None:
        """The suite and the sweep are long jobs, so each is timed only once."""
        from parlour.training import sweep

        def suite(game: str, workers: int | None, deals: int | None = None) -> None:
            evaluation.run_suite(game, "grandmaster", deals=deals, workers=workers)

        def two_seeds(game: str, workers: int | None, steps: int = 2_000_000) -> None:
            with tempfile.TemporaryDirectory() as out:
                settings: dict[str, Any] = {"steps": steps, "threads": 1, "quiet": True}
                sweep(game, seeds=[1, 2], out=out, workers=workers, **settings)

        def gain(job: Callable[..., None], game: str) -> str:
            job(game, 1, 1)  # Run the smallest job first, so that compilation is not timed.
            one, every = (timeit.timeit(partial(job, game, n), number=1) for n in (1, None))
            return f"{one / every:.2f} ({one:.1f} s on one)"

        _header("Speed-up on every core", *TITLES)
        jobs: dict[str, Callable[..., None]]
        jobs = {"The suite of `grandmaster`": suite, "A sweep of two seeds": two_seeds}
        for name in self._picked(jobs):
            _row(name, *(gain(jobs[name], game) for game in GAMES))
        for name in self._picked(["`make_vec` against `grandmaster`"]):
            counts = worker_count(None), 1
            pairs = ([vector_env(game, "grandmaster", threads=n) for n in counts] for game in GAMES)
            _row(name, *(self._ratio(*pair) for pair in pairs))

    def scaling(self) -> None:
        _header("Large batches", *TITLES)
        for encoding in ("hand", "knowledge"):
            pairs = ([batched(game, encoding, size=n) for n in (1000, 100_000)] for game in GAMES)
            label = f"Time per step with 100,000 games ÷ with 1,000, `{encoding}`"
            _row(label, *(self._ratio(*pair) for pair in pairs))
        for size in (1000, 100_000):
            commands = ([sys.executable, "-c", _MEMORY, game, str(size)] for game in GAMES)
            cells = (subprocess.check_output(command, text=True).strip() for command in commands)
            _row(f"Memory of {size:,} games, and its growth in 10 million steps", *cells)

    def startup(self) -> None:
        def seconds(program: str, cache: str) -> float:
            started, settings = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", _START.format(program)], env=settings, check=True)
            return time.perf_counter() - started

        _header("Seconds from starting Python to the first step", "First use", "Later")
        for name in self._picked(_FIRST_STEPS):
            with tempfile.TemporaryDirectory() as cache:
                times = [seconds(_FIRST_STEPS[name], cache) for _ in range(1 + self.rounds)]
            _row(name, f"{times[0]:.1f}", f"{median(times[1:]):.2f}")

    def service(self) -> None:
        _header(f"Over HTTP, {CLIENTS} clients on the same cores", *TITLES)
        for bot in self._picked(["champion", "grandmaster"]):
            cells = (f"{speed:,.0f}, {errors} errors" for speed, errors in serve_moves(bot, GAMES))
            _row(f"Moves of `{bot}` a second", *cells)

    def gpu(self) -> None:
        import torch

        from . import gpu

        if not torch.cuda.is_available():
            print("\nThere is no CUDA device, so the GPU part is skipped.")
            return
        _header("Random play of 131,072 games", "Million steps a second", "Observation")
        for row in gpu.rows(self.peers_python):
            _row(*row)
        _header("One minute of training", "Million steps a second", "Wins against `grandmaster`")
        for row in gpu.training_rows():
            _row(*row)

    def go_fish(self) -> None:
        _header("Go Fish, 4 random players", "Steps a second (units)", "Observation")
        _row("OpenSpiel", _rounded(self._unit()), self.peer(UNIT)[1])
        for name, burst, size in go_fish_paths():
            _row(name, self._against_the_unit(burst), size)

    def _picked(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if any(word.lower() in name.lower() for word in self.words)]

    def _unit(self) -> float:
        return self.peer(UNIT)[0]

    def _against_the_unit(self, burst: Burst) -> str:
        return _cell((self._unit(), steps_a_second(burst, SECONDS)) for _ in range(self.rounds))

    def _ratio(self, one: Burst, other: Burst) -> str:
        ratios = (
            steps_a_second(one, SECONDS) / steps_a_second(other, SECONDS)
            for _ in range(self.rounds)
        )
        return f"{median(ratios):.2f}"

    def _self_play(self, game: str, encoding: str) -> str:
        from parlour.training import train

        with tempfile.TemporaryDirectory() as folder:
            settings = {"encoding": encoding, "quiet": True, **SELF_PLAY[encoding]}
            run = partial(train, game, None, folder, **settings)
            run(steps=1)  # Compile before timing.
            done = run(minutes=self.rounds / 10, checks=2, overwrite=True)
        return _cell((self._unit(), done.steps / done.seconds) for _ in range(self.rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has the peers installed")
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--rows", nargs="+", default=[""], help="only rows with one of these words")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(PARTS):
        parser.error(f"no part is named {min(unknown)!r}")
    command = [arguments.python, "-P", peers_program]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as them:

        def peer(name: str) -> tuple[float, int]:
            assert them.stdin and them.stdout
            print(SECONDS, name, file=them.stdin, flush=True)
            speed, size = them.stdout.readline().split()
            return float(speed), int(size)

        bench = Bench(peer, arguments.python, arguments.rounds, arguments.rows)
        for name in arguments.only or PARTS:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
