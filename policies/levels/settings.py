"""The settings of each level. After changing these or the weights, run the `ladder` report.

A level's *habit* is a simple rule that sometimes chooses its move instead of the network.
"""

from enum import IntEnum
from typing import NamedTuple

LEVELS = ("beginner", "easy", "medium", "hard")
# Low enough that a level usually takes its best move, but high enough that games vary.
TEMPERATURE = 0.2


class Habit(IntEnum):
    CARRY_ON = 0  # The asking games' only habit: ask again in the family of its latest ask.
    INNERMOST = 1  # Play the card nearest the start of its row,
    OUTERMOST = 2  # or farthest from it,
    LONGEST_SUIT = 3  # or in the suit of which it holds most.


class Level(NamedTuple):
    span: float
    """The level remembers the latest `span * players` asks of the other seats."""
    lapse: float
    """The probability that the level follows its habit instead of the grandmaster, on each move."""
    habit: Habit = Habit.CARRY_ON


_LADDERS = {
    "happy_families": [Level(0, 0.75), Level(0, 0.3), Level(0.2, 0), Level(0.6, 0)],
    "sept_familles": [Level(0, 0.6), Level(0, 0.15), Level(0.6, 0), Level(1.6, 0)],
    "sevens": [
        Level(0, 1, Habit.INNERMOST),
        Level(0, 1, Habit.OUTERMOST),
        Level(0, 0.6, Habit.LONGEST_SUIT),
        Level(0, 0.25, Habit.LONGEST_SUIT),
    ],
}


def ladder(game: str) -> dict[str, Level]:
    return dict(zip(LEVELS, _LADDERS[game], strict=True))
