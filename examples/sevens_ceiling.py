"""What seeing every hand is worth in Sevens: python examples/sevens_ceiling.py [UPDATES [DEALS]].

The network is trained and scored here, and is never saved, since no bot may see a hidden card.
"""

import sys

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Batch, Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.envs.lineup import CALLER, Lineup
from parlour.evaluation.statistics import rate_interval
from parlour.policies import load
from parlour.policies.choosing import new_stream, sampled_actions
from parlour.training import Collector
from parlour.training.networks.base import perceptron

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

    def forward(self, hands: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log chances and values, from rows x seats from the mover x cards."""
        halves = self.half_in(hands[:, :, HALVES].transpose(1, 2).flatten(2).float())
        table = self.table_in(torch.cat([halves.mean(1), hands.sum(2) / 4], 1))
        places = self.half_out(halves + table[:, None, 1:]).flatten(1)
        logits = torch.zeros(masks.shape).index_add(1, HALVES.flatten(), places)
        return logits.masked_fill(masks == 0, -1e4).log_softmax(1), table[:, 0]


def sights(batch: Batch, rows: Array) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(batch.hands(rows)), torch.from_numpy(batch.last.action_mask[rows])


def trained(updates: int) -> AllSeeing:
    """PPO, for one epoch on each rollout."""
    torch.manual_seed(0)
    network, stream = AllSeeing(), new_stream(0)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    collector = Collector("sevens", GAMES, "hand", OPPONENT, "win", seed=0, skip_forced=True)

    @torch.no_grad()
    def decide(rows: Array) -> tuple[Array, Array, tuple[Tensor, ...]]:
        seen = sights(collector.batch, rows)
        log_chances, values = network(*seen)
        actions, before = sampled_actions(log_chances.numpy(), seen[1].numpy(), 1.0, stream)
        notes = *seen, torch.from_numpy(actions)[:, None], torch.from_numpy(before), values
        return actions, values.numpy(), notes

    for update in range(updates):
        left = 1 - update / updates
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        for notes, gains in collector.collect_steps(decide, STEPS, LAMBDA):
            known = torch.from_numpy(~np.isnan(gains))
            hands, masks, actions, before, old_values, advantages = (
                part[known] for part in (*notes, torch.from_numpy(gains))
            )
            if len(advantages) < 2:
                continue
            log_chances, values = network(hands, masks)
            ratio = (log_chances.gather(1, actions)[:, 0] - before).clamp(max=1).exp()
            scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-4)
            gain = torch.minimum(ratio * scaled, ratio.clamp(1 - CLIP, 1 + CLIP) * scaled)
            entropy = -(log_chances.clamp(min=-30).exp() * log_chances).sum(1)
            error = (values - old_values - advantages).square()
            optimizer.zero_grad()
            (10 * error - gain - ENTROPY * left * entropy).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1, error_if_nonfinite=True)
            optimizer.step()
    return network


@torch.no_grad()
def wins(network: AllSeeing, opponent: str, deals: int) -> Array:
    """Its share of each deal, played from every seat."""
    batch = Batch(RULES, SEATS * deals, 0, None, redeal=False)
    batch.reset(deals=np.tile(held_out_deals(0, deals), SEATS))
    own = np.eye(SEATS, dtype=bool).repeat(deals, 0)
    table = Lineup(batch, [load(opponent, "sevens", seed=0)], np.where(own, CALLER, 0))
    table.play()
    while len(rows := np.flatnonzero(~batch.last.done)):
        batch.step(network(*sights(batch, rows))[0].argmax(1).numpy(), rows)
        table.play()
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
