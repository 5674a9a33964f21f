"""One policy against a table of another."""

from dataclasses import dataclass
from typing import Any

from parlour.envs import Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.envs.errors import whole
from parlour.policies import Bot
from parlour.policies.loading import load_for

from .cluster import runner
from .matches import Outcome, Runner, lineup_of, one_by_one, play_match
from .statistics import Interval, rate_interval

MOST_DEALS = 10_000_000


@dataclass(frozen=True)
class Score:
    """`win_rate` is the share of wins that the policy's seats took together, with ties split."""

    policy: str
    against: str
    game: str
    players: int
    rules: dict[str, Any]
    seats: int
    par: float
    win_rate: float
    interval: Interval
    deals: int
    games: int
    stalled: int

    @classmethod
    def of(cls, rules: Rules, policy: str, against: str, seats: int, outcome: Outcome) -> "Score":
        rates = outcome.shares[:, 0]
        table = (rules.game, rules.players, rules.changed, seats, seats / rules.players)
        rate = (float(rates.mean()), rate_interval(rates))
        return cls(policy, against, *table, *rate, len(rates), outcome.games, outcome.stalled)

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"{self.win_rate:.2%} (95% interval {low:.2%} to {high:.2%}; par {self.par:.2%}) "
            f"over {self.games:,} games, {self.stalled:,} stalled"
        )


def evaluate(
    game: str,
    policy: Any,
    against: Any = "expert",
    players: int = 4,
    deals: int = 2500,
    seed: int = 0,
    *,
    split: bool = False,
    ray: str | None = None,
    **rules: Any,
) -> Score:
    """Play each deal once from every seat. `split` gives the policy every other seat instead."""
    table = Rules.of(game, players, **rules)
    bots, seeds = (load_for(policy, table), load_for(against, table)), deals_for(seed, deals)
    with runner(ray) as run:
        return score(table, *bots, seeds, split, run)


def deals_for(seed: int, deals: int) -> Array:
    return held_out_deals(seed, whole("deals", deals, 1, MOST_DEALS))


def score(
    rules: Rules,
    bot: Bot,
    against: Bot,
    deals: Array,
    split: bool = False,
    run: Runner = one_by_one,
) -> Score:
    lineup = lineup_of(rules, split)
    outcome = play_match(rules, [bot, against], lineup, deals, run)
    return Score.of(rules, bot.name, against.name, lineup.count(0), outcome)
