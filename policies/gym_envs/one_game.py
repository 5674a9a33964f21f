"""The game behind the single Gymnasium env, with a fast path against one scripted bot.

For one game, calling a kernel from Python takes longer than the move. So the fast path makes the
learner's move and all the opponents' replies in one call. Its results equal the general path's.
"""

from typing import Any, TypeAlias

import numpy as np

from parlour.envs import IllegalMove, notation
from parlour.envs.engine import referee, stepping
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import brief_kernel
from parlour.envs.engine.records import MAX_SEATS, NOBODY, Array
from parlour.envs.spec.layout import plan_of
from parlour.envs.spec.order import show_one_in_order
from parlour.envs.spec.rules import check_action
from parlour.policies.policy import NO_MOVE
from parlour.policies.scripted import ScriptedBot
from parlour.policies.scripted.rating import scripted_action

from .learner_games import LearnerGames

Result: TypeAlias = tuple[float, bool, bool, bool, bool]
"""The learner's reward, and four flags: game over, illegal action, game stalled, learner won."""


class OneGame(LearnerGames):
    def __init__(self, game: str, /, **options: Any) -> None:
        super().__init__(game, 1, **options)
        bot, *others = self._seating.bots
        self._fast = self.batch._is_plain and isinstance(bot, ScriptedBot) and not others
        self.batch._writes_outputs = not self._fast
        self._plan, self._action_count = plan_of(self.rules, self.layout), self.rules.actions
        # Maps each action of the latest mask to the same action in the deck's own card order.
        self._order = np.arange(self._action_count, dtype=np.int16)
        self.seat = 0

    def move(self, action: Any) -> Result:
        """Make the learner's move, then the opponents' moves until the learner's next turn."""
        self.check_playable()
        action = self._order.item(check_action(self.rules, action))
        if not self._fast:
            rewards, outcome = self.step([action])
            return rewards.item(), *outcome[:, 0].tolist()
        result = self._play(action)
        if result[2] and not self.batch._settings.forfeit:
            raise IllegalMove(notation.refusal(self.rules, self.batch._games[0], action))
        return result

    def show(self) -> tuple[Array, Array]:
        """The learner's observation and mask, in new arrays."""
        batch, plan = self.batch, self._plan
        seen, mask = np.empty(plan.width, np.float32), np.empty(self._action_count, np.int8)
        view = batch._games, batch._logs, self.seat, plan.offsets
        if plan.ordering is None:
            batch._run(stepping.show_one, *view, seen, mask)
        else:
            batch._run(show_one_in_order, *view, plan.ordering, seen, mask, self._order)
        return seen, mask

    def _begin(self, rows: Array, seats: Any) -> Array:
        self.seat = int(seats)
        if not self._fast:
            return super()._begin(rows, seats)
        self.seats[0], self._earned[0, self.seat] = self.seat, 0
        # Skip the random numbers that `Seating.draw` uses, so that both paths play the same games.
        self._random.random(self.rules.players - 1)
        return rows if self._play(NO_MOVE)[1] else rows[:0]

    def _play(self, action: int) -> Result:
        batch, bot = self.batch, self._seating.bots[0]
        _, forfeit, win, score = batch._settings
        return batch._run(
            _play_to_learner, batch._games, batch._logs, self.seat, action, forfeit, win, score,
            self._penalty, bot.compiled, bot._stream, self._earned,
        )  # fmt: skip


@brief_kernel
def _play_to_learner(
    games: Array, logs: Array, seat: int, action: int, forfeit: bool, win: float, score: float,
    penalty: float, style: int, streams: Array, earned: Array,
) -> Result:  # fmt: skip
    """With `NO_MOVE`, only the opponents move, and the learner's rewards stay in `earned`."""
    game, log, moved = games[0], logs[0], action != NO_MOVE
    rewards = scratch(np.float32, MAX_SEATS)[: earned.shape[1]]
    illegal = moved and not referee.is_legal(game, action)
    if illegal and not forfeit:
        return 0.0, False, True, False, False
    while game.seat != NOBODY and (game.seat != seat or action != NO_MOVE):
        forfeited = illegal and action != NO_MOVE
        if action == NO_MOVE:
            hand = game.hands[game.seat]
            action = scripted_action(game.public, game.seat, hand, style, streams[0])
        if forfeited:
            referee.forfeit(game, log)
        else:
            referee.move(game, log, action)
        referee.pay(game, win, score, rewards)
        earned[0, seat] += np.float64(rewards[seat]) - penalty * forfeited
        action = NO_MOVE
    reward, over = float(earned[0, seat]), game.seat == NOBODY
    if moved:
        earned[0, seat] = 0
    won = over and referee.winners(game) >> seat & 1 != 0
    return reward, over, illegal, game.public.stalled, won
