"""The baselines of version 3 of the suite: python -m parlour.scripts.reports.suite [ROW…].

It scores each row, keeps the results in evaluation/baselines.json, and prints that file as a table.
A row is a built-in name, or LABEL=FILE, in which `{game}` stands for each game's name.
"""

import dataclasses
import json
import sys

from parlour import envs
from parlour.core.files import write_atomically
from parlour.evaluation.benchmark import BASELINES, Summary, run_suite, summary_of
from parlour.evaluation.suites import SUITES
from parlour.policies import BUILT_IN

VERSION = 3
GAMES = {game: envs.GAMES[game] for game in SUITES[VERSION].tables}
# These two are too slow, because they decide one position at a time.
ROWS = [name for name in BUILT_IN if name not in ("search", "hint")]


def measure(row: str, game: str) -> None:
    label, _, path = row.partition("=")
    result = run_suite(game, path.replace("{game}", game) or label, version=VERSION)
    print(f"{game}, {label}: {result}", file=sys.stderr)
    summary = {
        key: round(value, 4) if isinstance(value, float) else value
        for key, value in dataclasses.asdict(summary_of(result, label)).items()
    }
    published = json.loads(BASELINES.read_bytes())
    games = published.setdefault(str(VERSION), {})
    games[game] = [*{one["policy"]: one for one in [*games.get(game, []), summary]}.values()]
    write_atomically(BASELINES, json.dumps(published, indent=2).encode() + b"\n")


def table() -> str:
    published, rows = json.loads(BASELINES.read_bytes())[str(VERSION)], dict[str, list[str]]()
    for game in GAMES:
        for one in (Summary(**row) for row in published[game]):
            rates = one.headline, one.worst, one.split, one.transfer
            first, *rest = ("-" if rate is None else f"{100 * rate:.1f}" for rate in rates)
            label = f"`{one.policy}`" if one.policy in BUILT_IN else one.policy
            rows.setdefault(label, []).append(f"**{first}** ({', '.join(rest)})")
    lines = [["Policy", *GAMES.values()], ["---"] * (1 + len(GAMES))]
    lines += [[label, *cells] for label, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for row in sys.argv[1:] or ROWS:
        for game in GAMES:
            measure(row, game)
    print(table())
