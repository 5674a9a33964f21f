"""Search at move time, which tests `grandmaster`'s moves on deals consistent with a seat's view."""

import copy
from typing import NamedTuple

import numpy as np

from parlour.core.errors import whole
from parlour.envs import Batch, Deals, View
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import MOST_DEALS, view_log, view_record

from .policy import Bot, Decision
from .trained import TrainedBot


class Phase(NamedTuple):
    rounds: tuple[float, ...]  # Each round's share of playouts. Each round drops the worse moves.
    min_probability: float  # A move with a lower probability is not tried.
    horizon: int  # After this many moves, a playout stops at the seat's next turn.
    confidence: float  # A move must beat the policy's own move by this many standard errors.


# `win_chance` was fitted on the policy's own moves, so it overrates moves that the policy never
# makes. In the endgame, playouts reach real results instead, so any move can be tried.
EARLY, ENDGAME = Phase((0.2,), 0.05, 4, 2), Phase((0.1, 0.3, 0.6), 0, 40, 1.5)
ENDGAME_CARDS = 0.45  # The endgame starts when at most this share of the deck is still in play.
PLAYOUTS, MOST_PLAYOUTS, CANDIDATES = 1000, 1_000_000, 5
LONGEST_PLAYOUT = 120
SAMPLES_A_DEAL = 1.4, 4  # To get N distinct deals, sample 1.4 N deals, and 4 N on a retry.


class SearchBot(Bot):
    """A bot that compares moves by playouts, where the policy plays each seat from its own view.

    Deals are sampled from the policy's belief. A playout that stops early scores its `win_chance`.
    """

    reads_positions = True

    def __init__(
        self, policy: TrainedBot, seed: int | None = None, playouts: int | None = None
    ) -> None:
        self.policy = policy
        super().__init__("search", policy.rules, seed)
        self.playouts = whole(
            "playouts", PLAYOUTS if playouts is None else playouts, 1, MOST_PLAYOUTS
        )

    def reseed(self, seed: int) -> None:
        # Copies of a bot must not share a random stream.
        self._seed, self.policy = seed, copy.copy(self.policy)
        self.policy.reseed(seed)

    def win_chance(self, view: View) -> float | None:
        return self.policy.win_chance(view)

    def decide(self, view: View) -> Decision:
        policy = self.policy.for_rules(self.rules)
        action, probs, _ = policy.decide(view)
        if view.exact and not view.may_recur:
            down = int(view_record(view)[0]["public"]["down"]).bit_count()
            phase = ENDGAME if 1 - down / len(view.rules.deck.cards) <= ENDGAME_CARDS else EARLY
            if others := _other_candidates(action, probs, view.mask, phase.min_probability):
                action = self._best(policy, view, np.array([action, *others]), phase)
        return Decision.certain(action, self.rules)

    def _best(self, policy: TrainedBot, view: View, moves: Array, phase: Phase) -> int:
        """`moves[0]` is the policy's own move. Keep it unless another is clearly better."""
        ((belief,),) = policy.outputs(["belief"], view.observe(policy.layout)[None])
        belief = np.roll(belief, view.seat, axis=0).clip(0, 1)  # The network's seat 0 is the mover.
        gains, sure_gains = np.empty((len(moves), 0)), np.zeros(len(moves))
        for round_number, share in enumerate(phase.rounds):
            deals = int(self.playouts * share) // len(moves)
            if len(moves) == 1 or deals < 2:
                continue
            seed = (self._seed + len(ENDGAME.rounds) * len(view_log(view)) + round_number) % 2**64
            distinct, drawn = _sample(view, deals, seed, belief)
            results = play_out(policy, view, moves, distinct, phase.horizon)[:, drawn]
            gains = np.concatenate([gains, results - results[0]], axis=1)
            mean, error = gains.mean(1), gains.std(1, ddof=1) / np.sqrt(gains.shape[1])
            keep = mean + error > 0
            keep[0] = True
            sure_gains = (mean - phase.confidence * error)[keep]
            moves, gains = moves[keep], gains[keep]
        return int(moves[sure_gains.argmax()])


def play_out(policy: TrainedBot, view: View, moves: Array, deals: Array, horizon: int) -> Array:
    """The seat's share of the win for each move and deal, estimated if the playout stops early."""
    rules, layout = view.rules, policy.layout
    batch = Batch(rules, len(moves) * len(deals), 0, None, layout.history_length, redeal=False)
    batch.load(np.tile(deals, len(moves)))
    step = batch.step(np.repeat(moves, len(deals)))
    results, cut = np.full(batch.size, 1 / rules.sides), np.zeros(batch.size, bool)
    for made in range(1, LONGEST_PLAYOUT):
        if made >= horizon:
            rows = np.flatnonzero((step.seat == view.seat) & ~cut)
            results[rows], cut[rows] = policy.win_chances(batch.observe(rows, layout)[0]), True
        if not len(rows := np.flatnonzero(~step.done & ~cut)):
            break
        step = batch.step(policy.choose(batch, rows)[0], rows)
    winners = step.winners[step.done]
    results[step.done] = winners[:, view.seat] / winners.sum(1) * rules.players / rules.sides
    return results.reshape(len(moves), len(deals))


def _other_candidates(action: int, probs: Array, mask: Array, min_probability: float) -> list[int]:
    """The most probable other moves. Tied moves are equivalent, so only one of them is kept."""
    legal = np.flatnonzero(mask)
    levels, firsts = np.unique(probs[legal], return_index=True)
    candidates = legal[firsts[(levels >= min_probability) & (levels != probs[action])]]
    return list(candidates[::-1][: CANDIDATES - 1])


def _sample(view: View, most: int, seed: int, belief: Array) -> tuple[Array, Array]:
    """Return up to `most` distinct deals, and each sample's index into them.

    Late in a hand, few deals are possible. The policy always plays a deal the same way, so a
    repeated sample improves the estimate without another playout.
    """
    for samples_a_deal in SAMPLES_A_DEAL:
        deals = view.sample_deals(min(int(samples_a_deal * most), MOST_DEALS), seed, belief)
        if len(firsts := _firsts(deals, most)) < len(deals):
            break
    kept, drawn = np.unique(firsts, return_inverse=True)
    return deals.games[kept], drawn


def _firsts(deals: Deals, most: int) -> list[int]:
    """For each sample, the index of the first equal one. Stop at `most` different deals."""
    hands, piles = np.packbits(deals.hands.reshape(len(deals), -1), 1), deals.piles.view(np.uint8)
    first_of: dict[bytes, int] = {}
    firsts = []
    for index, deal in enumerate(map(bytes, np.hstack([hands, piles]))):
        if deal not in first_of and len(first_of) == most:
            break
        firsts.append(first_of.setdefault(deal, index))
    return firsts
