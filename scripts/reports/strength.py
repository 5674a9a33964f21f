"""Win rates by configuration: python -m parlour.scripts.reports.strength [--policy P] [GAME…]."""

import argparse
import contextlib
from typing import Any

from parlour.core.workers import one_by_one
from parlour.envs import GAMES, ParlourError, Rules, held_out_deals
from parlour.envs.spec.catalog import game_name
from parlour.envs.spec.rules import PLAYERS
from parlour.evaluation import evaluate
from parlour.evaluation.matches import Match, play
from parlour.policies import Bot
from parlour.policies.loading import load_for

SEED, GAMES_AGAINST_ITSELF = 7, 2000
GAMES_AGAINST_EXPERT = {"happy_families": 2000, "sept_familles": 2000, "sevens": 40_000}
VARIANTS: dict[str, list[dict[str, Any]]] = {
    "happy_families": [
        {"next_turn": "asked"},
        {"fishing_penalty": True},
        {"fishing_penalty": True, "hand_size": 3},
        {"open_memory": True, "tiebreak": "replay"},
        {"teams": True},
        {"families": 15},
    ],
    "sept_familles": [
        {"next_turn": "asked"},
        {"lucky_draw": True},
        {"next_turn": "asked", "lucky_draw": True},
        {"hand_size": 3},
        {"families": 8, "roles": 4},
    ],
    "sevens": [
        {"start": "7D"},
        {"start": "domino"},
        {"hands": 3},
        {"scoring": "pips"},
        {"suits": 3},
    ],
}


def measure(bot: Bot, rules: Rules) -> tuple[str, int]:
    """The win rate against `expert` in percent, and the stalled games in self-play."""
    count = -(-GAMES_AGAINST_EXPERT[rules.game] // rules.sides)
    result = evaluate(rules.game, bot, "expert", rules.players, count, SEED, **rules.changed)
    deals = held_out_deals(SEED, GAMES_AGAINST_ITSELF)
    play([match := Match(rules, [bot], [0] * rules.players, deals)], one_by_one)
    stalled = int(match.outcome.stalls.sum())
    margin = (result.interval[1] - result.interval[0]) / 2
    return f"{100 * result.win_rate:.1f} ± {100 * margin:.1f}", stalled


def seated(policy: str, game: str, options: dict[str, Any]) -> dict[int, tuple[Bot, Rules]]:
    """The bot for each number of players that the options allow and that the policy fits."""
    tables = {}
    for size in PLAYERS:
        with contextlib.suppress(ParlourError):
            rules = Rules.of(game, size, **options)
            tables[size] = load_for(policy, rules), rules
    return tables


def print_table(policy: str, game: str) -> None:
    rows = [(options, seated(policy, game, options)) for options in [{}, *VARIANTS[game]]]
    sizes, stalls = sorted({size for _, tables in rows for size in tables}), []
    if not sizes:
        load_for(policy, Rules.of(game))  # It raises, and says why.
    print(f"| {GAMES[game]} |", *(f"{size} players |" for size in sizes))
    print("|---" * (1 + len(sizes)) + "|")
    print("| par |", *(f"{100 / size:.1f} |" for size in sizes))
    for options, tables in rows:
        if results := {size: measure(*table) for size, table in tables.items()}:
            label = ", ".join(f"`{name}={value}`" for name, value in options.items()) or "default"
            cells = (results[size][0] if size in results else "" for size in sizes)
            print("|", " | ".join([label, *cells]), "|", flush=True)
            stalls += [stalled for _, stalled in results.values()]
    print(f"\nStalls in {GAMES_AGAINST_ITSELF:,} self-play games, by configuration: {stalls}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(VARIANTS))
    parser.add_argument("--policy", default="champion", help="a bot's name or a policy file")
    arguments = parser.parse_args()
    try:
        for game in arguments.games:
            print_table(arguments.policy, game_name(game))
    except ParlourError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
