"""The levels' habits in Sevens: simple rules for choosing a card without the network."""

from parlour.envs.engine.intrinsics import bits, count, lowest
from parlour.envs.engine.jit import jit
from parlour.envs.engine.records import Array, Record

from .settings import Habit

INNERMOST, OUTERMOST = int(Habit.INNERMOST), int(Habit.OUTERMOST)
HABITS_IN_WORDS = {
    Habit.INNERMOST: "{} goes first out of habit: no play is nearer the start of its row",
    Habit.OUTERMOST: "{} goes first out of habit: no play is farther from the start of its row",
    Habit.LONGEST_SUIT: "{} goes first out of habit: no play is from a longer suit in hand",
}


@jit
def rate_plays(offsets: Record, seen: Array, habit: int, ratings: Array) -> None:
    """Rate how well each card fits the habit. The lowest rating is 0."""
    hand, pivots = bits(seen, offsets.hand, offsets.cards), bits(seen, offsets.pivot, offsets.roles)
    for card in range(offsets.cards):
        rank = card % offsets.roles
        steps = abs(rank - lowest(pivots)) if pivots else 0
        if habit == INNERMOST:
            ratings[card] = offsets.roles - steps
        elif habit == OUTERMOST:
            ratings[card] = steps
        else:
            ratings[card] = count(hand >> card - rank & (1 << offsets.roles) - 1)
