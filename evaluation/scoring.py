"""One policy against a table of others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parlour.core.errors import whole
from parlour.core.files import PathLike, check_writable
from parlour.core.version import __version__
from parlour.envs import Pool, Rules, held_out_deals
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.lineup import Opponents
from parlour.policies import Bot
from parlour.policies.loading import load_for

from .cluster import runner
from .details import check_records_folder, write_deals, write_records
from .matches import DEALS_A_PIECE, Outcome, Runner, lineup_of, one_by_one, play_match, play_pieces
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
    parlour: str = __version__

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
    temperature: float = 0,
    results: PathLike | None = None,
    records: PathLike | None = None,
    ray: str | None = None,
    **rules: Any,
) -> Score:
    """Play each deal once from every seat. `split` gives the policy every other seat instead.

    `against` is one policy, a `Pool` that each seat draws from for each deal, or a list with one
    of those for each opposing seat, from the policy's left. `temperature` softens `policy`.
    `results` is a CSV file for each deal's result, and `records` a folder for every game.
    """
    table, seed = Rules.of(game, players, **rules), check_seed(seed)
    bot, seeds = load_for(policy, table, temperature=temperature), deals_for(seed, deals)
    theirs = np.flatnonzero(lineup_of(table, split))
    opponents = Opponents(against, len(theirs), lambda member: load_for(member, table))
    bots, lineups = [bot, *opponents.bots], np.zeros((len(seeds), table.players), np.int32)
    lineups[:, theirs] = 1 + opponents.draw(np.random.default_rng([seed, 1]), len(seeds))
    if results is not None:
        check_writable(results)
    if records is not None:
        check_records_folder(records)
    parts: list[Outcome] = []
    with runner(ray) as run:
        for part in play_pieces(table, bots, lineups, seeds, run, records is not None):
            if records is not None:
                write_records(records, table, seeds, len(parts) * DEALS_A_PIECE, part)
            parts.append(replace(part, actions=[]))
    outcome = Outcome.joined(parts)
    if results is not None:
        write_deals(results, [bot.name for bot in bots], lineups, seeds, outcome)
    name = _name_of(against, opponents)
    return Score.of(table, bot.name, name, table.players - len(theirs), outcome)


def _name_of(against: Any, opponents: Opponents) -> str:
    if isinstance(against, list | tuple):
        return ", ".join(_name_of(entry, opponents) for entry in against)
    if isinstance(against, Pool):
        shares = zip(against.members, against.chances(), strict=True)
        members = (f"{_name_of(member, opponents)} {share:.0%}" for member, share in shares)
        return f"pool({', '.join(members)})"
    return opponents.bot_of(against).name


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
