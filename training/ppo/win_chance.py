"""Fitting a trained network's `win_chance` output on complete self-play games.

The value function cannot serve as this probability. It mixes the win with the score, and it is
learned against other opponents and with exploration.
"""

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Batch, Rules
from parlour.policies.choosing import best_actions
from parlour.training.networks.base import Network, SharedNetwork
from parlour.training.recipe import Recipe

GAMES_AT_ONCE = 2048
KEPT = 0.25  # Learn from only this share of decisions, because those of one game are correlated.
UPDATES, ROWS_AN_UPDATE, LEARNING_RATE, WEIGHT_DECAY = 2000, 2048, 1e-2, 0.05


def fit_win_chance(network: Network, recipe: Recipe) -> None:
    """Give the network a `win_head`. Nothing else in it changes."""
    assert isinstance(network, SharedNetwork) and network.has_summary
    random, mix = np.random.default_rng([recipe.seed, 1]), recipe.mix()
    total, played = sum(weight for _, weight in mix), []
    for rules, weight in mix:
        games = max(1, round(recipe.win_chance_games * weight / total))
        twin = network.for_layout(recipe.layout(rules)).eval()
        for start in range(0, games, GAMES_AT_ONCE):
            played += _play(twin, rules, min(GAMES_AT_ONCE, games - start), random)
    summaries, wins = map(torch.cat, zip(*played, strict=True))

    head = network.add_win_head()
    optimizer = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, UPDATES)
    for _ in range(UPDATES):
        rows = torch.randint(len(wins), (ROWS_AN_UPDATE,))
        optimizer.zero_grad()
        odds = head(summaries[rows])[:, 0]
        nn.functional.binary_cross_entropy_with_logits(odds, wins[rows]).backward()
        optimizer.step()
        schedule.step()


@torch.no_grad()
def _play(
    network: SharedNetwork, rules: Rules, games: int, random: np.random.Generator
) -> list[tuple[Tensor, Tensor]]:
    """For each step: the summaries of sampled decisions, and the movers' shares of the win."""
    seed, length = int(random.integers(2**63)), network.layout.history_length
    batch = Batch(rules, games, seed, None, length, redeal=False)
    step, player, seen = batch.reset(), network.compiled(), []
    while len(rows := np.flatnonzero(~step.done)):
        observations, masks = batch.observe(rows, network.layout)
        kept = random.random(len(rows)) < KEPT
        if kept.any():
            summaries = network(torch.from_numpy(observations[kept]).to(network.device)).summary
            seen.append((summaries, rows[kept], step.seat[rows[kept]]))
        actions = batch.random_actions()
        actions[rows] = best_actions(player.outputs(observations, masks).logits, masks)
        step = batch.step(actions)
    shares = step.winners / step.winners.sum(1, keepdims=True) * (rules.players / rules.sides)
    return [(summary, summary.new_tensor(shares[rows, seats])) for summary, rows, seats in seen]
