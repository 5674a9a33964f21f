"""A level's policy: a mixture of its habit and the grandmaster, given what the level remembers."""

import math
from collections.abc import Sequence

import numpy as np

from parlour.envs import Rules, View
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.records import Array, Record
from parlour.envs.positions.view import view_log
from parlour.envs.spec import Move
from parlour.policies import reasons
from parlour.policies.choosing import MOST_ACTIONS, list_legal, sampled_action
from parlour.policies.compiled import NetworkPlayer
from parlour.policies.networks.compiling import call
from parlour.policies.networks.reading import ABSENT, OFFSETS, offsets_of
from parlour.policies.policy import State
from parlour.policies.policy_file import PolicyFile
from parlour.policies.trained import TrainedBot

from .asking import USELESS, forget, rate_asks
from .settings import TEMPERATURE, ladder
from .sevens import HABITS_IN_WORDS, rate_plays


@jit
def _recall(offsets: Record, seen: Array, span: float, habit: int, ratings: Array) -> None:
    """Remove forgotten events from an observation, and rate each action by the level's habit."""
    if offsets.pivot == ABSENT:
        forget(offsets, seen[offsets.events :], span)
        rate_asks(offsets, seen[offsets.events :], ratings)
    else:
        rate_plays(offsets, seen, habit, ratings)


@jit
def _mix(logits: Array, mask: Array, ratings: Array, lapse: float) -> None:
    """Turn the network's logits into the level's log probabilities."""
    legal, weights = scratch(np.int64, MOST_ACTIONS), scratch(np.float64, MOST_ACTIONS)
    size, top = list_legal(ratings, mask, legal)
    best, total, habitual = -math.inf, 0.0, 0
    for action in legal[:size]:
        if ratings[action] == USELESS < top:
            logits[action] = -math.inf
        best, habitual = max(best, logits[action]), habitual + (ratings[action] == top)
    for index, action in enumerate(legal[:size]):
        weights[index] = math.exp((logits[action] - best) / TEMPERATURE)
        total += weights[index]
    for index, action in enumerate(legal[:size]):
        chance = (1 - lapse) * weights[index] / total + lapse * (ratings[action] == top) / habitual
        logits[action] = math.log(max(chance, 1e-30))


@kernel
def _recall_rows(offsets: Array, seen: Array, span: float, habit: int, ratings: Array) -> None:
    for row in range(len(seen)):
        _recall(offsets[0], seen[row], span, habit, ratings[row])


@kernel
def _mix_rows(logits: Array, masks: Array, ratings: Array, lapse: float) -> None:
    for row in range(len(logits)):
        _mix(logits[row], masks[row], ratings[row], lapse)


@kernel
def _act(
    player: Record, seen: Array, mask: Array, stream: Array, work: Array, action: Array
) -> None:
    net, logits = player.network, scratch(np.float32, MOST_ACTIONS)[: len(mask)]
    ratings = scratch(np.float32, MOST_ACTIONS)[: len(mask)]
    _recall(net.offsets, seen, player.span, player.style, ratings)
    if player.lapse < 1:
        call(net.forward, (net, seen, mask, work, logits, logits[:0]))
    else:
        logits[:] = 0
    _mix(logits, mask, ratings, player.lapse)
    action[0] = sampled_action(logits, mask, player.temperature, stream[0])[0]


class LevelBot(TrainedBot):
    """It always samples its move. A `temperature` flattens the probabilities further."""

    def __init__(
        self, name: str, file: PolicyFile, rules: Rules, seed: int | None, temperature: float = 0
    ) -> None:
        self.level = ladder(rules.game)[name]
        super().__init__(file, rules, seed, temperature)
        self.name, self.sampling_temperature = name, 1 + self.temperature

    @property
    def compiled(self) -> NetworkPlayer | None:
        player, (_, lapse, habit) = super().compiled, self.level
        return player and player._replace(act=_act, span=self._span, lapse=lapse, style=habit)

    def win_chance(self, view: View) -> None:
        """None, because the grandmaster's estimate does not hold for a weaker bot."""

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        seen, ratings = self._recalled(observations)
        logits, _ = super().logits(seen, masks, None)
        _mix_rows(logits, np.array(masks, np.int8, order="C"), ratings, float(self.level.lapse))
        return logits, None

    def _reason(self, view: View, move: Move, names: Sequence[str]) -> str:
        (seen,), (ratings,) = self._recalled(view.observe(self.layout)[None])
        rated, words = ratings[view.mask > 0], HABITS_IN_WORDS.get(self.level.habit)
        if words and len(rated) > 1:
            if ratings[self.rules.action_of(move, view.seat)] == rated.max():
                return words.format(self.rules.deck.spoken(move["card"]))
            # This level always follows its habit, so any other move comes from the temperature.
            if self.level.lapse == 1:
                return reasons.AT_RANDOM
        log, events = view_log(view)[-self.layout.history_length :], self.layout.table["events"]
        log["kind"] = seen[events][::EVENT_WIDTH][: len(log)][::-1] - 1
        return reasons.reason(view, move, names, log[log["kind"] >= 0])

    def _recalled(self, observations: Array) -> tuple[Array, Array]:
        """The observations as it remembers them, and its habit's rating of each action."""
        seen = np.array(observations, np.float32, order="C")
        ratings = np.empty((len(seen), self.rules.actions), np.float32)
        offsets = np.array([offsets_of(self.layout)], OFFSETS)
        _recall_rows(offsets, seen, self._span, int(self.level.habit), ratings)
        return seen, ratings

    @property
    def _span(self) -> float:
        return float(self.level.span * self.rules.players)
