"""Opponents for people: the grandmaster, made forgetful. frontends/js does the same."""

from typing import NamedTuple

import numpy as np

from parlour.envs import Rules, View
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.log import HIT, MISS
from parlour.envs.engine.records import MAX_CARDS, Array

from .choosing import softmax
from .policy import State
from .policy_file import PolicyFile
from .trained import TrainedBot

# Low enough for the best move, for the most part, but not the same game every time.
TEMPERATURE = 0.2
FLOOR = 0.01  # Added to each chance of success, so that rounding never ranks hopeless asks.
HOPE = FLOOR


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
        self.name, self.sampling_temperature = name, 1 + self.temperature

    def win_chance(self, view: View) -> None:
        """The grandmaster's chance is not that of a bot that forgets."""

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        seen, layout = np.array(observations, np.float32), self.layout
        events = seen[:, layout.table["events"]].reshape(-1, layout.history_length, EVENT_WIDTH)
        events[~remembered(events, self.level.span * self.rules.players)] = 0
        logits, belief = self.outputs(["logits", "belief"], seen)
        # An ask succeeds if its target holds the card, and a play if the seat itself does.
        success = belief[:, 1:] if self.rules.spec.names_target else belief[:, :1]
        planned = softmax(logits, masks, TEMPERATURE)
        simple = softmax(np.log(success.reshape(masks.shape) + FLOOR), masks, TEMPERATURE)
        probs = (1 - self.level.lapse) * planned + self.level.lapse * simple
        return np.log(probs.clip(1e-30)).astype(np.float32), None
