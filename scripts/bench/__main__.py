"""Our speed beside other libraries', taking turns in one run: see `make bench`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from statistics import median

from parlour import envs
from parlour.scripts.commands.options import print_table

from .paths import PATHS, batched
from .peers import PEERS, UNIT, steps_a_second
from .peers import __file__ as peers_program
from .service import CLIENTS, serve_moves

GAMES, ROUNDS, SECONDS = list(envs.GAMES), 5, 0.25
Peer = Callable[[str], tuple[float, int]]
_FIRST_STEP = """
import sys
from parlour import envs
batch = envs.batch("happy_families")
batch.reset()
batch.step(batch.random_actions())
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


def _cell(pairs: Iterable[tuple[float, float]]) -> str:
    """The median speed, and its median ratio to the unit as it was measured just before."""
    speeds, ratios = zip(*((speed, speed / unit) for unit, speed in pairs), strict=True)
    return f"{median(speeds):,.0f} ({float(f'{median(ratios):.3g}'):g}x)"


def peers(peer: Peer) -> None:
    rows = [
        [name, _cell((peer(UNIT)[0], peer(name)[0]) for _ in range(ROUNDS)), str(peer(name)[1])]
        for name in PEERS
    ]
    print_table("Peers", ["game", "steps a second", "observation"], rows)


def paths(peer: Peer) -> None:
    rows = []
    for name, path in PATHS.items():
        bursts = [path(game) for game in GAMES]
        rounds = [
            (peer(UNIT)[0], [steps_a_second(burst, SECONDS) for burst in bursts])
            for _ in range(ROUNDS)
        ]
        cells = [_cell((unit, ours[index]) for unit, ours in rounds) for index in range(len(GAMES))]
        rows.append([name, *cells])
    for encoding in envs.ENCODINGS:
        widths = (envs.layout_of(envs.Rules.of(game), encoding).width for game in GAMES)
        rows.append([f"observation: {encoding}", *map(str, widths)])
    print_table(f"Steps a second, and the ratio to {UNIT}", ["path", *GAMES], rows)


def scaling(_peer: Peer) -> None:
    rows = []
    for encoding in ("hand", "knowledge"):
        cells = []
        for game in GAMES:
            small, large = (batched(game, encoding, size=size) for size in (1000, 100_000))
            costs = (
                steps_a_second(small, SECONDS) / steps_a_second(large, SECONDS)
                for _ in range(ROUNDS)
            )
            cells.append(f"{median(costs):.2f}x")
        rows.append([f"a step's cost at 100,000 games over 1,000: {encoding}", *cells])
    for size in (1000, 100_000):
        cells = [
            subprocess.check_output([sys.executable, "-c", _MEMORY, game, str(size)], text=True)
            for game in GAMES
        ]
        rows.append([f"memory of {size:,} games, then after 10M steps", *map(str.strip, cells)])
    print_table("Scaling", ["measure", *GAMES], rows)


def startup(_peer: Peer) -> None:
    def first_step(cache: str) -> float:
        started, settings = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", _FIRST_STEP], env=settings, check=True)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as cache:
        cold, warm = first_step(cache), median(first_step(cache) for _ in range(ROUNDS))
    rows = [["empty", f"{cold:.1f}"], ["warm", f"{warm:.2f}"]]
    print_table("From starting Python to the first step", ["cache", "seconds"], rows)


def training(peer: Peer) -> None:
    from parlour.training import train

    cells = []
    for game in GAMES:
        with tempfile.TemporaryDirectory() as folder:
            train(game, out=folder, steps=1, quiet=True)  # Compiles.
            run = train(game, out=folder, minutes=0.5, checks=2, overwrite=True, quiet=True)
        cells.append(_cell((peer(UNIT)[0], run.steps / run.seconds) for _ in range(ROUNDS)))
    print_table("Self-play with the default recipe, steps a second", GAMES, [cells])


def service(_peer: Peer) -> None:
    cells = [f"{speed:,.0f}, {errors} errors" for speed, errors in serve_moves(GAMES)]
    print_table(f"Champion moves a second over HTTP, {CLIENTS} clients", GAMES, [cells])


def main() -> None:
    parts = {part.__name__: part for part in (peers, paths, scaling, startup, training, service)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has the peers installed")
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(parts)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(parts):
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

        for name in arguments.only or parts:
            parts[name](peer)


if __name__ == "__main__":
    main()
