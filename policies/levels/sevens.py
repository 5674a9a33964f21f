"""The levels' habits in Sevens."""

from parlour.envs.engine.intrinsics import bits, count, lowest
from parlour.envs.engine.records import Array, Record
from parlour.policies.networks.compiling import jit

from .settings import Habit

INNERMOST, OUTERMOST = int(Habit.INNERMOST), int(Habit.OUTERMOST)
HABITS_IN_WORDS = {
    Habit.INNERMOST: "{} goes first out of habit: no play is nearer the start of its row",
    Habit.OUTERMOST: "{} goes first out of habit: no play is farther from the start of its row",
    Habit.LONGEST_SUIT: "{} goes first out of habit: no play is from a longer suit in hand",
}


@jit
def rate_plays(at: Record, seen: Array, habit: int, ratings: Array) -> None:
    """How well each card suits the habit, from 0 up."""
    hand, pivots = bits(seen, at.hand, at.cards), bits(seen, at.pivot, at.roles)
    for card in range(at.cards):
        rank = card % at.roles
        steps = abs(rank - lowest(pivots)) if pivots else 0
        if habit == INNERMOST:
            ratings[card] = at.roles - steps
        elif habit == OUTERMOST:
            ratings[card] = steps
        else:
            ratings[card] = count(hand >> card - rank & (1 << at.roles) - 1)
