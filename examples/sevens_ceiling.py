"""Measure how much a Sevens player gains by seeing every hand.

python examples/sevens_ceiling.py [UPDATES [DEALS]]

The network is trained and scored here, and is never saved, since no bot may see a hidden card.
"""

import sys

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Batch, Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.evaluation.statistics import rate_interval
from parlour.policies import load
from parlour.policies.choosing import best_actions, new_stream, sampled_actions
from parlour.policies.seating import CALLER, Lineup
from parlour.training import Collector
from parlour.training.networks.modules import perceptron
from parlour.training.ppo.ppo import clipped_objective, normalised

RULES, OPPONENT = Rules.of("sevens"), "expert"
UPDATES, GAMES, STEPS, DEALS, WIDTH = 300, 4096, 32, 25_000, 64
LEARNING_RATE, ENTROPY, LAMBDA, CLIP = 2e-3, 0.01, 0.6, 0.2
SEATS, SUITS, RANKS, PLACES = 4, 4, 13, 7
# A half is a suit from the seven up to the king, or from the seven down to the ace.
HALVES = torch.tensor(
    [
        [RANKS * suit + PLACES - 1 + way * place for place in range(PLACES)]
        for suit in range(SUITS)
        for way in (1, -1)
    ]
)


class AllSeeing(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.half_in = perceptron(SEATS * PLACES, WIDTH, WIDTH)
        self.table_in = perceptron(WIDTH + SEATS, WIDTH, WIDTH + 1)
        self.half_out = perceptron(WIDTH, WIDTH, PLACES)

    def forward(self, hands: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values, from hands as rows x seats x cards, with the mover's seat first."""
        halves = self.half_in(hands[:, :, HALVES].transpose(1, 2).flatten(2).float())
        table = self.table_in(torch.cat([halves.mean(1), hands.sum(2) / 4], 1))
        places = self.half_out(halves + table[:, None, 1:]).flatten(1)
        logits = torch.zeros(len(hands), SUITS * RANKS).index_add(1, HALVES.flatten(), places)
        return logits, table[:, 0]


def trained(updates: int) -> AllSeeing:
    """PPO, for one epoch on each rollout."""
    torch.manual_seed(0)
    network, stream = AllSeeing(), new_stream(0)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    collector = Collector("sevens", GAMES, "hand", OPPONENT, "win", seed=0, skip_forced=True)

    @torch.no_grad()
    def act(_: Array, masks: Array) -> tuple[Array, Tensor, dict[str, Array]]:
        logits, values = network(torch.from_numpy(collector.batch.hands(collector.rows)))
        actions, log_probs = sampled_actions(logits.numpy(), masks, 1.0, stream)
        return actions, values, {"log_probs": log_probs}

    for update in range(updates):
        left = 1 - update / updates
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        rollout = collector.collect(act, STEPS)
        samples = rollout.extras | {
            "hands": rollout.hands,
            "masks": rollout.masks,
            "actions": rollout.actions,
            "advantages": normalised(rollout.advantages(lam=LAMBDA)),
            "returns": rollout.returns(lam=LAMBDA),
        }
        for rows in torch.randperm(len(rollout)).tensor_split(STEPS):
            batch = {name: torch.from_numpy(array)[rows] for name, array in samples.items()}
            logits, values = network(batch["hands"])
            policy = clipped_objective(logits, batch, CLIP)
            errors = (values - batch["returns"]).square()
            optimizer.zero_grad()
            (10 * errors + policy.losses - ENTROPY * left * policy.entropies).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1, error_if_nonfinite=True)
            optimizer.step()
    return network


@torch.no_grad()
def wins(network: AllSeeing, opponent: str, deals: int) -> Array:
    """The network's share of the wins in each deal, which it plays from every seat."""
    batch = Batch(RULES, SEATS * deals, 0, None, redeal=False)
    batch.reset(deals=np.tile(held_out_deals(0, deals), SEATS))
    own = np.eye(SEATS, dtype=bool).repeat(deals, 0)
    lineup = Lineup(batch, [load(opponent, "sevens", seed=0)], np.where(own, CALLER, 0))
    lineup.play()
    while len(rows := np.flatnonzero(~batch.last.done)):
        logits, _ = network(torch.from_numpy(batch.hands(rows)))
        batch.step(best_actions(logits.numpy(), batch.last.action_mask[rows]), rows)
        lineup.play()
    winners = batch.last.winners
    return (winners[own] / winners.sum(1)).reshape(SEATS, deals).mean(0)


def main(updates: int = UPDATES, deals: int = DEALS) -> None:
    network = trained(updates)
    for opponent in (OPPONENT, "champion"):
        shares = wins(network, opponent, deals)
        low, high = rate_interval(shares)
        print(f"Against three {opponent}: {100 * shares.mean():.1f} ± {50 * (high - low):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
