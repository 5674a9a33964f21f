"""Ray's overhead in a match: python -m parlour.scripts.bench.cluster, with the `ray` extra."""

import functools
import time
from collections.abc import Callable
from statistics import median

from parlour.envs import Rules, held_out_deals
from parlour.evaluation.cluster import Runner, one_by_one, runner
from parlour.evaluation.matches import DEALS_A_PIECE, Piece, lineup_of
from parlour.policies.loading import load_for

ROUNDS = 20


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _overhead(run: Runner, piece: Piece) -> tuple[float, float]:
    """The seconds spent playing one piece of a match, and the extra seconds of the round trip."""
    started = time.perf_counter()
    (inside,) = run([functools.partial(_timed, piece)])
    return inside, time.perf_counter() - started - inside


def main() -> None:
    rules = Rules.of("happy_families")
    bots = [load_for(name, rules) for name in ("champion", "expert")]
    piece = Piece(rules, bots, lineup_of(rules), held_out_deals(0, DEALS_A_PIECE))
    _overhead(one_by_one, piece)  # Compile before timing.
    started = time.perf_counter()
    with runner("local") as run:
        print(f"starting a local cluster: {time.perf_counter() - started:.1f} s")
        print(f"a worker's first piece: {sum(_overhead(run, piece)):.1f} s")
        own, added = zip(*(_overhead(run, piece) for _ in range(ROUNDS)), strict=True)
    print(f"a later piece: {median(own):.2f} s, and {1000 * median(added):.0f} ms of overhead")


if __name__ == "__main__":
    main()
