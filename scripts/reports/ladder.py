"""Check the levels' settings: python -m parlour.scripts.reports.ladder [GAME…].

It prints the tables of docs/results.md, and fails if a figure is outside its bounds.
"""

import collections
import itertools
import sys
from collections.abc import Iterator
from typing import NamedTuple

from parlour.envs import GAMES, Batch, Rules
from parlour.envs.spec.catalog import game_name
from parlour.evaluation import evaluate
from parlour.policies.levels import LEVELS
from parlour.policies.loading import load_for
from parlour.policies.seating import Lineup

SEED, GAMES_AMONG_EQUALS = 15, 1000
DEALS = {"happy_families": 2500, "sept_familles": 2500, "sevens": 20_000}
# For each rule set, the bounds of a bot's win rate against the next weaker level.
STEP = {"asking": (0.6, 1), "sevens": (0.51, 1)}
AGAINST_EXPERT = 0.4, 0.6
MOST_WRONG_SEAT = 0.03
CIRCLE, MOST_CIRCLES = 5, 0.02  # A circle: a seat takes the same card from one seat CIRCLE times.


class Manners(NamedTuple):
    wrong_seat: float  # The share of asks that are misses for a card that the asker once gave up.
    circles: float  # The share of games with a circle.
    stalled: int


def manners(rules: Rules, policy: str, games: int) -> Manners:
    """Measure poor play in an asking game in which one policy has every seat."""
    batch = Batch(rules, games, SEED, None, 128, redeal=False, keep_events=True)
    batch.reset()
    Lineup(batch, [load_for(policy, rules, SEED)], 0).play()
    asks = wrong = circles = 0
    for position in batch.positions(seats=0):
        given, takings = set(), collections.Counter[tuple[int, int, str]]()
        for ask in (event for event in position["events"] if event["type"] == "ask"):
            asks += 1
            if ask["given"]:
                given.add((ask["target"], ask["card"]))
                takings[ask["seat"], ask["target"], ask["card"]] += 1
            else:
                wrong += (ask["seat"], ask["card"]) in given
        circles += max(takings.values(), default=0) >= CIRCLE
    return Manners(wrong / asks, circles / games, int(batch.last.stalled.sum()))


def _strength(games: list[str]) -> Iterator[str]:
    """Print the win rates, and yield a message for each that is out of bounds."""
    print("| Two against two |", *(f"{GAMES[game]} |" for game in games))
    print("|---" * (1 + len(games)) + "|")
    for against, policy in [*itertools.pairwise([*LEVELS, "grandmaster"]), ("expert", "medium")]:
        cells = []
        for game in games:
            score = evaluate(game, policy, against, deals=DEALS[game], seed=SEED, split=True)
            low, high = score.interval
            cells.append(f"{100 * score.win_rate:.1f} ± {50 * (high - low):.1f} |")
            step = STEP[Rules.of(game).spec.rule_set]
            least, most = AGAINST_EXPERT if against == "expert" else step
            if not least <= score.win_rate <= most:
                yield f"{game}: {policy} should win {least:.0%} to {most:.0%} against {against}"
        print(f"| `{policy}` against `{against}` |", *cells, flush=True)


def _among_equals(game: str) -> Iterator[str]:
    print(f"\n| {GAMES[game]} | Asks of the wrong seat | Games with a circle | Stalled |")
    print("|---" * 4 + "|")
    for policy in (*LEVELS, "grandmaster"):
        wrong, circles, stalled = manners(Rules.of(game), policy, GAMES_AMONG_EQUALS)
        print(f"| `{policy}` | {wrong:.2%} | {circles:.1%} | {stalled} |", flush=True)
        if policy in LEVELS and (wrong >= MOST_WRONG_SEAT or circles > MOST_CIRCLES or stalled):
            yield f"{game}: {policy} loses track of its own cards"


def main(games: list[str]) -> None:
    faults = list(_strength(games))
    for game in games:
        faults += _among_equals(game) if Rules.of(game).spec.names_target else ()
    if faults:
        sys.exit("\n".join([*faults, "Change the settings in policies/levels/settings.py."]))


if __name__ == "__main__":
    main([game_name(name) for name in sys.argv[1:] or GAMES])
