"""Suite 2's scores: python -m parlour.scripts.reports.suite [ROW…].

A row is a policy, in which `{game}` stands for each game's name, or an encoding, which stands for
the default recipe on it. Those runs are kept in runs/suite, and are not trained twice.
"""

import statistics
import sys
from pathlib import Path

from parlour.envs import ENCODINGS, GAMES
from parlour.evaluation import run_suite
from parlour.policies import BUILT_IN

RUNS = Path("runs/suite")
ROWS = [*(name for name in BUILT_IN if name not in ("search", "hint")), "knowledge", "events"]


def policy_for(row: str, game: str) -> str | Path:
    if row not in ENCODINGS:
        return row.replace("{game}", game)
    from parlour.training import train
    from parlour.training.folder import CHECKPOINT, POLICY

    out = RUNS / f"{game}-{row}"
    if not (out / POLICY).exists():
        train(game, out=out, encoding=row, resume=(out / CHECKPOINT).exists(), quiet=True)
    return out / POLICY


def cells(row: str, game: str) -> list[str]:
    """The headline, and the mean at the default table, which is all that some policies fit."""
    result = run_suite(game, policy_for(row, game), version=2)
    margin = (result.interval[1] - result.interval[0]) / 2
    default = [score.win_rate for score in result.scores if score.players == 4 and not score.rules]
    return [
        f"{100 * result.headline:.1f} ± {100 * margin:.1f}{' †' * bool(result.skipped)}",
        f"{100 * statistics.mean(default):.1f}" if default else "",
    ]


def main(rows: list[str]) -> None:
    header = ["Policy", *(cell for name in GAMES.values() for cell in (name, "default table"))]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        label = f"The default recipe on `{row}`" if row in ENCODINGS else f"`{row}`"
        figures = [cell for game in GAMES for cell in cells(row, game)]
        print(f"| {label} | {' | '.join(figures)} |", flush=True)
    print("\n† It does not fit every table, and a skipped match counts as lost.")


if __name__ == "__main__":
    main(sys.argv[1:] or ROWS)
