"""Opponents for people: the grandmaster, made forgetful. frontends/js does the same."""

from typing import NamedTuple

import numpy as np

from parlour.envs import Rules, View, lineup
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.log import HIT, MISS
from parlour.envs.engine.records import MAX_CARDS, Array

from .policy_file import PolicyFile
from .trained import TrainedBot

# Low enough for the best move, for the most part, but not the same game every time.
TEMPERATURE = 0.2
HOPE = 0.01  # Added to each chance of success, so that rounding never ranks hopeless asks.


class Level(NamedTuple):
    span: float = 0
    """How many of the latest asks it remembers, for each player at the table."""
    lapse: float = 0
    """The share of its moves in which it forgets to plan, and makes the likeliest to succeed."""


LEVELS = ("beginner", "easy", "medium", "hard")
# Sevens has little to remember, so its levels lapse instead. A game that is left out does too.
_LAPSING = [Level(lapse=lapse) for lapse in (1, 0.7, 0.4, 0.15)]
_LADDERS = {
    "happy_families": [Level(span) for span in (0.3, 0.7, 1.15, 1.75)],
    "sept_familles": [Level(span) for span in (0.4, 1.1, 2.05, 3.4)],
}


def ladder(game: str) -> dict[str, Level]:
    return dict(zip(LEVELS, _LADDERS.get(game, _LAPSING), strict=True))


def remembered(events: Array, span: float) -> Array:
    """Which of batch x length x 4 events, newest first, a level still has in mind.

    It forgets the asks before the latest `span`, of which a fraction counts for that share of the
    cards. But it keeps its own misses, so as not to ask in circles, until the card changes hands.
    """
    kind, seat, card = events[:, :, 0] - 1, events[:, :, 1], events[:, :, 3].astype(int)
    hit, miss, ages = kind == HIT, kind == MISS, np.arange(events.shape[1])
    last_hit = np.full((len(events), MAX_CARDS + 1), len(ages))
    rows, hits = hit.nonzero()
    np.minimum.at(last_hit, (rows, card[rows, hits]), hits)
    own_miss = miss & (seat == 1) & (ages < np.take_along_axis(last_hit, card, 1))
    recent = (hit | miss).cumsum(1) <= span + card % 7 / 7
    return ~(hit | miss) | recent | own_miss


class LevelBot(TrainedBot):
    """It draws its move from its probabilities. `temperature` loosens those further."""

    def __init__(
        self, name: str, file: PolicyFile, rules: Rules, seed: int | None, temperature: float = 0
    ) -> None:
        self.level = ladder(rules.game)[name]
        super().__init__(file, rules, seed, temperature)
        self.name, self.temperature = name, 1 + self.temperature

    def win_chance(self, view: View) -> None:
        """The grandmaster's chance is not that of a bot that forgets."""

    def scores(self, observations: Array, masks: Array) -> Array:
        seen, layout = np.array(observations, np.float32), lineup.layout_for(self, self.rules)
        # The seats' blocks tell the table's size, which may not be that of `self.rules`.
        players = (seen.shape[1] - layout.table_width) // layout.seat_width
        events = seen[:, layout.table["events"]].reshape(
            len(seen), self.history_length, EVENT_WIDTH
        )
        events[~remembered(events, self.level.span * players)] = 0
        logits, belief = self.outputs(["logits", "belief"], seen)
        # An ask succeeds if its target holds the card, and a play if the seat itself does.
        success = belief[:, 1:] if self.rules.spec.names_target else belief[:, :1]
        planned = _softened(self._checked(logits, masks), masks)
        simple = _softened(np.log(success.reshape(masks.shape) + HOPE), masks)
        chances = (1 - self.level.lapse) * planned + self.level.lapse * simple
        return np.log(chances.clip(1e-30)).astype(np.float32)


def _softened(scores: Array, masks: Array) -> Array:
    legal = np.where(masks, scores.astype(float), -np.inf)
    weights = np.exp((legal - legal.max(1, keepdims=True, initial=-1e30)) / TEMPERATURE)
    return weights / weights.sum(1, keepdims=True).clip(1)
