"""`parlour list`."""

from parlour.envs import ENCODINGS
from parlour.envs.spec.catalog import SPECS

from .options import print_table


def command() -> None:
    """Show the games, their rule options, the bots and the encodings."""
    from parlour.policies import BUILT_IN

    games = [
        [
            spec.name,
            spec.title,
            f"{spec.players[0]} to {spec.players[-1]}",
            ", ".join(
                f"{name}={'|'.join(option.choices)}".rstrip("=")
                for name, option in spec.options.items()
            ),
        ]
        for spec in SPECS.values()
    ]
    print_table("Games", ["name", "game", "players", "--rule options"], games)
    print_table("Bots", ["name", "how it plays"], [list(bot) for bot in BUILT_IN.items()])
    print("Encodings:", ", ".join(ENCODINGS))
