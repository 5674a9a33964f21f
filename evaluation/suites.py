"""The matches of each version of the suite. Never change a version: add a new one instead."""

from typing import Any, Literal, NamedTuple


class Table(NamedTuple):
    """A configuration, with a match against each opponent on a `share` of the suite's deals."""

    players: int
    options: dict[str, Any]
    opponents: tuple[str, ...]
    part: Literal["headline", "split", "transfer"] = "headline"
    share: float = 1


class Suite(NamedTuple):
    deals: int
    seed: int
    tables: dict[str, list[Table]]
    rivals: tuple[str, ...] = ()
    """The held-out opponents, which a policy must not train against."""


_FIRST_TABLES: dict[str, list[tuple[int, dict[str, Any]]]] = {
    "happy_families": [(4, {}), (3, {}), (6, {"teams": True}), (4, {"fishing_penalty": True})],
    "sept_familles": [(4, {}), (3, {}), (6, {}), (4, {"lucky_draw": True, "next_turn": "asked"})],
    "sevens": [(4, {}), (3, {}), (6, {}), (4, {"start": "domino", "hands": 3})],
}
# No shipped bot may train on these decks.
_UNSEEN: dict[str, dict[str, Any]] = {
    "happy_families": {"families": 9, "roles": 5},
    "sept_familles": {"families": 9, "roles": 5},
    "sevens": {"suits": 3, "ranks": [*map(str, range(2, 11)), "J", "Q"]},
}
RIVALS = ("hunter-v1", "hermit-v1", "reader-v1", "pupil-v1")
_FIRST = ("novice", "expert", "champion")
_SECOND, _ANY_TABLE = (*_FIRST, "grandmaster-v1"), ("novice", "expert", "grandmaster-v1")
POPULATION = (*_SECOND, *RIVALS)

SUITES = {
    1: Suite(
        2500,
        0x7061726C6F757231,
        {
            game: [Table(*table, _FIRST) for table in tables]
            for game, tables in _FIRST_TABLES.items()
        },
    ),
    2: Suite(
        1000,
        0x7061726C6F757232,
        {
            game: [
                *(Table(*table, _SECOND) for table in tables),
                Table(2, {}, _SECOND if game == "happy_families" else _ANY_TABLE),
                Table(4, _UNSEEN[game], _ANY_TABLE),
            ]
            for game, tables in _FIRST_TABLES.items()
        },
    ),
    3: Suite(
        1250,
        0x7061726C6F757233,
        {
            game: [
                Table(4, {}, POPULATION),
                Table(4, {}, POPULATION, "split", 0.4),
                *(
                    Table(*table, (*_ANY_TABLE, *RIVALS), "transfer", 0.08)
                    for table in [(2, {}), *tables[1:], (4, _UNSEEN[game])]
                ),
            ]
            for game, tables in _FIRST_TABLES.items()
        },
        RIVALS,
    ),
}
