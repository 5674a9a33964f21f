"""Improving on a trained policy at move time, by playing out deals that fit a seat's view."""

import numpy as np

from parlour.envs import Batch, Rules, View, lineup
from parlour.envs.engine.records import Array
from parlour.envs.errors import whole
from parlour.envs.view import MOST_DEALS

from .bots import Bot
from .trained import TrainedBot

PLAYOUTS, MOST_PLAYOUTS = 2000, 1_000_000
CANDIDATES = 5
# Earlier than this, playouts are too long and too noisy to overrule the policy.
CARDS_IN_PLAY = {"happy_families": 16, "sept_familles": 18, "sevens": 24}
CONFIDENCE = 2.5  # Standard errors by which a move must beat the policy's own.
LONGEST_PLAYOUT, SAMPLES_A_DEAL = 120, 4
_ROUNDS = (0.1, 0.3, 0.6)  # Shares of the budget; moves that are clearly worse drop out between.


class SearchBot(Bot):
    """In a playout the policy plays every seat, each from its own view."""

    def __init__(
        self, policy: TrainedBot, seed: int | None = None, playouts: int | None = None
    ) -> None:
        super().__init__("search", policy.rules, seed)
        self.policy = policy
        self.playouts = whole(
            "playouts", PLAYOUTS if playouts is None else playouts, 1, MOST_PLAYOUTS
        )

    def reseed(self, seed: int) -> None:
        self._seed = seed

    def check_fits(self, rules: Rules) -> None:
        self.policy.check_fits(rules)

    def weigh(self, view: View) -> tuple[int, Array]:
        action, chances = self.policy.weigh(view)
        if self._worth_searching(view):
            others = [
                other
                for other in np.argsort(-chances, kind="stable")
                if view.mask[other] and other != action
            ]
            action = self._best(view, np.array([action, *others[: CANDIDATES - 1]]))
        return action, (np.arange(len(chances)) == action).astype(float)

    def _worth_searching(self, view: View) -> bool:
        rules, table = view.rules, view.table
        in_play = len(rules.deck.cards) - int(table["down"]).bit_count()
        last_hand = table["hands_played"] + 1 >= (rules.option("hands") or 1)
        return bool(last_hand and in_play <= CARDS_IN_PLAY[rules.game])

    def _best(self, view: View, moves: Array) -> int:
        """The policy's own move comes first, and stays unless another is clearly better."""
        gains, sure_gains = np.empty((len(moves), 0)), np.zeros(len(moves))
        for round_number, share in enumerate(_ROUNDS):
            deals = int(self.playouts * share) // len(moves)
            if len(moves) == 1 or deals < 2:
                continue
            seed = (
                self._seed + len(_ROUNDS) * int(view.record["logged"][0]) + round_number
            ) % 2**64
            distinct, drawn = _sample(view, deals, seed)
            results = self._play_out(view, moves, distinct)[:, drawn]
            gains = np.concatenate([gains, results - results[0]], axis=1)
            mean, error = gains.mean(1), gains.std(1, ddof=1) / np.sqrt(gains.shape[1])
            keep = mean + error > 0
            keep[0] = True
            moves, gains, sure_gains = moves[keep], gains[keep], (mean - CONFIDENCE * error)[keep]
        return int(moves[sure_gains.argmax()])

    def _play_out(self, view: View, moves: Array, deals: Array) -> Array:
        """The seat's `win` reward for each move on each deal."""
        batch = Batch(view.rules, len(moves) * len(deals), 0, None, redeal=False)
        batch.load(np.tile(deals, len(moves)))
        step = batch.step(np.repeat(moves, len(deals)))
        rewards = step.rewards[:, view.seat].copy()
        for _ in range(LONGEST_PLAYOUT):
            if step.done.all():
                break
            actions = batch.random_actions()  # Right already wherever there is only one legal move.
            if len(rows := np.flatnonzero(step.action_mask.sum(1) > 1)):
                actions[rows] = lineup.choose(self.policy, batch, rows)
            rewards += batch.step(actions).rewards[:, view.seat]
        return rewards.reshape(len(moves), len(deals))


def _sample(view: View, most: int, seed: int) -> tuple[Array, Array]:
    """Up to `most` different deals, and which of them each sample was.

    Late in a hand few deals fit, and the policy plays one deal alike every time, so a repeat
    sharpens the estimate for nothing.
    """
    deals = view.sample_deals(min(SAMPLES_A_DEAL * most, MOST_DEALS), seed)
    places = np.hstack([deals.games["hands"], deals.piles])
    _, firsts, kinds = np.unique(places, axis=0, return_index=True, return_inverse=True)
    affordable = len(deals) if len(firsts) <= most else np.sort(firsts)[most]
    kept, drawn = np.unique(firsts[kinds[:affordable]], return_inverse=True)
    return deals.games[kept], drawn
