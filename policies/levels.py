"""Opponents for people: the grandmaster, made forgetful. frontends/js does the same."""

import math
from typing import NamedTuple

import numpy as np

from parlour.envs import Rules, View
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.log import HIT, MISS
from parlour.envs.engine.records import Array, Record

from .choosing import MOST_ACTIONS, list_legal, sampled_action
from .compiled import NetworkPlayer
from .networks.compiling import call, kernel
from .policy import State
from .policy_file import PolicyFile
from .trained import TrainedBot

# Low enough for the best move, for the most part, but not the same game every time.
TEMPERATURE = 0.2


class Level(NamedTuple):
    span: float = 0
    """How many of the latest asks it remembers, for each player at the table."""
    lapse: float = 0
    """The share of its moves in which it forgets to plan, and makes any legal move."""


LEVELS = ("beginner", "easy", "medium", "hard")
# Sevens has little to remember, so its levels lapse instead.
_LAPSING = [Level(lapse=lapse) for lapse in (1, 0.7, 0.4, 0.15)]
_LADDERS = {
    "happy_families": [Level(span) for span in (0.3, 0.7, 1.15, 1.75)],
    "sept_familles": [Level(span) for span in (0.4, 1.1, 2.05, 3.4)],
}


def ladder(game: str) -> dict[str, Level]:
    return dict(zip(LEVELS, _LADDERS.get(game, _LAPSING), strict=True))


@kernel
def forget(events: Array, span: float) -> None:
    """Blank those of an observation's events, newest first, that a level no longer has in mind.

    It forgets the asks before the latest `span`, of which a fraction counts for that share of the
    cards. But it keeps its own misses, so as not to ask in circles, until the card changes hands.
    """
    asks = taken = 0
    for start in range(0, len(events), EVENT_WIDTH):
        kind, seat, card = events[start] - 1, events[start + 1], int(events[start + 3])
        if kind in (HIT, MISS):
            asks += 1
            own_miss = kind == MISS and seat == 1 and not taken >> (card & 63) & 1
            taken |= (kind == HIT) << (card & 63)
            if not own_miss and asks > span + card % 7 / 7:
                events[start : start + EVENT_WIDTH] = 0


@kernel
def _loosen(logits: Array, mask: Array, lapse: float) -> None:
    """Turn the network's logits into the level's log probabilities."""
    legal, weights = scratch(np.int64, MOST_ACTIONS), scratch(np.float64, MOST_ACTIONS)
    (size, best), total = list_legal(logits, mask, legal), 0.0
    for index in range(size):
        weights[index] = math.exp((logits[legal[index]] - best) / TEMPERATURE)
        total += weights[index]
    for index in range(size):
        chance = (1 - lapse) * weights[index] / total + lapse / size
        logits[legal[index]] = math.log(max(chance, 1e-30))


@kernel
def _act(
    player: Record, seen: Array, mask: Array, stream: Array, work: Array, action: Array
) -> None:
    net, logits = player.network, scratch(np.float32, MOST_ACTIONS)[: len(mask)]
    forget(seen[net.at.events : net.at.events + EVENT_WIDTH * net.at.history_length], player.span)
    call(net.forward, (net, seen, mask, work, logits, logits[:0]))
    _loosen(logits, mask, player.lapse)
    action[0] = sampled_action(logits, mask, player.temperature, stream[0])[0]


class LevelBot(TrainedBot):
    """It draws its move from its probabilities. `temperature` loosens those further."""

    def __init__(
        self, name: str, file: PolicyFile, rules: Rules, seed: int | None, temperature: float = 0
    ) -> None:
        self.level = ladder(rules.game)[name]
        super().__init__(file, rules, seed, temperature)
        self.name, self.sampling_temperature = name, 1 + self.temperature

    @property
    def compiled(self) -> NetworkPlayer | None:
        player = super().compiled
        return player and player._replace(act=_act, span=self._span, lapse=self.level.lapse)

    def win_chance(self, view: View) -> None:
        """The grandmaster's chance is not that of a bot that forgets."""

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        seen = np.array(observations, np.float32, order="C")
        for events in seen[:, self.layout.table["events"]]:
            forget(events, self._span)
        logits, _ = super().logits(seen, masks, None)
        for row, mask in zip(logits, np.array(masks, np.int8, order="C"), strict=True):
            _loosen(row, mask, float(self.level.lapse))
        return logits, None

    @property
    def _span(self) -> float:
        return float(self.level.span * self.rules.players)
