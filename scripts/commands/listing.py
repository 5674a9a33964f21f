"""`parlour list`."""

from parlour.envs import ENCODINGS
from parlour.envs.rules import CHOICES, GAMES, OPTIONS, TABLE_SIZES

from .options import print_table


def command() -> None:
    """Show the games, their rule options, the bots and the encodings."""
    from parlour.policies import BUILT_IN

    games = [
        [
            game,
            title,
            f"{TABLE_SIZES[game][0]} to {TABLE_SIZES[game][-1]}",
            ", ".join(map(_option, OPTIONS[game])),
        ]
        for game, title in GAMES.items()
    ]
    print_table("Games", ["name", "game", "players", "--rule options"], games)
    print_table("Bots", ["name", "how it plays"], [list(bot) for bot in BUILT_IN.items()])
    print("Encodings:", ", ".join(ENCODINGS))


def _option(name: str) -> str:
    return f"{name}={'|'.join(CHOICES[name])}" if name in CHOICES else name
