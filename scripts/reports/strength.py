"""The champions at every table: python -m parlour.scripts.reports.strength [GAME…]."""

import sys
from typing import Any

from parlour.envs import GAMES, ParlourError, Rules, held_out_deals
from parlour.envs.rules import PLAYERS
from parlour.evaluation.matches import play_match
from parlour.evaluation.scoring import score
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
    ],
    "sept_familles": [
        {"next_turn": "asked"},
        {"lucky_draw": True},
        {"next_turn": "asked", "lucky_draw": True},
        {"hand_size": 3},
    ],
    "sevens": [{"start": "7D"}, {"start": "domino"}, {"hands": 3}],
}


def measure(rules: Rules) -> tuple[str, int]:
    """Wins against `expert` in percent, and stalls at a table of champions."""
    champion, expert = load_for("champion", rules), load_for("expert", rules)
    rotations = 2 if rules.option("teams") else rules.players
    deals = held_out_deals(SEED, -(-GAMES_AGAINST_EXPERT[rules.game] // rotations))
    result = score(rules, champion, expert, deals)
    deals = held_out_deals(SEED, GAMES_AGAINST_ITSELF)
    stalled = play_match(rules, [champion], [0] * rules.players, deals).stalled
    margin = (result.interval[1] - result.interval[0]) / 2
    return f"{100 * result.win_rate:.1f} ± {100 * margin:.1f}", stalled


def print_table(game: str) -> None:
    sizes, stalls = PLAYERS, []
    print(f"| {GAMES[game]} |", *(f"{size} players |" for size in sizes))
    print("|---" * (1 + len(sizes)) + "|")
    print("| par |", *(f"{100 / size:.1f} |" for size in sizes))
    for options in [{}, *VARIANTS[game]]:
        cells = [", ".join(f"`{name}={value}`" for name, value in options.items()) or "default"]
        for size in sizes:
            try:
                rules = Rules.of(game, size, **options)
            except ParlourError:  # Teams need six players.
                cells.append("")
                continue
            cell, stalled = measure(rules)
            cells.append(cell)
            stalls.append(stalled)
        print("|", " | ".join(cells), "|", flush=True)
    print(f"\nStalls in {GAMES_AGAINST_ITSELF:,} games against itself, by table: {stalls}\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or GAMES:
        print_table(name)
