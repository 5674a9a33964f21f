"""Evaluating one policy against given opponents."""

import functools
import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from parlour.core.errors import quote, whole
from parlour.core.files import PathLike
from parlour.core.version import __version__
from parlour.envs import Pool, Rules, held_out_deals
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.policies.seating import Seating

from . import match_files
from .kernels import counts_sure_misses
from .matches import Match, entered, lineup_of, play, runner_for
from .sheets import Sheet, Tabulated, rate_text
from .statistics import Interval, rate_interval

MOST_DEALS = 10_000_000


@dataclass(frozen=True)
class Score(Tabulated):
    """The result of a match, with every setting that is needed to repeat it.

    Attributes:
        against: The names of its opponents, starting from its left.
        rules: The options that differ from the defaults.
        seats: How many of the seats the policy took.
        par: The win rate that those seats would have against equally strong opponents.
        win_rate: Their total share of the wins. Tied winners share a win equally.
        interval: A 95% interval for `win_rate`, which treats each deal as one sample.
        games: The number of games. Each deal is played from every rotation of the seats.
        stalled: How many of those ended at the stall limit.
        parlour: The release that played the match.
        seed: The seed of the deals and of the bots' random choices.
        pool_weights: The exact weights of each pool in `against`, whose text rounds them.
        sure_misses: The share of the policy's asks that the history had proved would fail, although
            another ask could have succeeded. It is None if the game cannot tell.
        illegal: How many of the policy's moves were illegal, and so forfeited.
        opponents_illegal: The same count for all of its opponents together.
    """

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
    seed: int = 0
    temperature: float = 0
    pool_weights: list[list[float]] = field(default_factory=list)
    sure_misses: float | None = None
    illegal: int = 0
    opponents_illegal: int = 0

    def __str__(self) -> str:
        low, high = self.interval
        parts = [
            f"{self.win_rate:.2%} (95% interval {low:.2%} to {high:.2%}; par {self.par:.2%}) "
            f"over {self.games:,} games, {self.stalled:,} stalled"
        ]
        if self.sure_misses is not None:
            parts.append(f"{self.sure_misses:.1%} of its asks were sure to miss")
        if self.illegal:
            parts.append(f"{self.illegal:,} illegal moves")
        if self.opponents_illegal:
            parts.append(f"its opponents forfeited {self.opponents_illegal:,} illegal moves")
        return "; ".join(parts)

    def _sheets(self) -> list[Sheet]:
        return [sheet_of("One match", [self])]


def sheet_of(title: str, scores: list[Score]) -> Sheet:
    rows = [
        {
            "policy": score.policy,
            "configuration": str(Rules.of(score.game, score.players, **score.rules)),
            "against": score.against,
            "par": f"{score.par:.1%}",
            "wins (95% interval)": rate_text(score.win_rate, score.interval),
            "games": f"{score.games:,}",
            "stalled": f"{score.stalled:,}",
            "illegal": f"{score.illegal:,}",
            "opponents' illegal": f"{score.opponents_illegal:,}",
            "sure misses": "" if score.sure_misses is None else f"{score.sure_misses:.1%}",
        }
        for score in scores
    ]
    return Sheet(title, list(rows[0]), [list(row.values()) for row in rows])


def score_of(match: Match, seed: int, against: str, index: int = 0) -> Score:
    """The score so far of the match's bot with that `index`."""
    outcome, rules, bot = match.outcome, match.rules, match.bots[index]
    rates, seats = outcome.shares[:, index], match.lineups[0].tolist().count(index)
    fouls, moves = int(outcome.fouls[:, index].sum()), outcome.moves[:, index].sum()
    sure_misses = float(outcome.sure_misses[:, index].sum() / max(moves - fouls, 1))
    return Score(
        policy=bot.name,
        against=against,
        game=rules.game,
        players=rules.players,
        rules=rules.changed,
        seats=seats,
        par=seats / rules.players,
        win_rate=float(rates.mean()),
        interval=rate_interval(rates),
        deals=len(rates),
        games=int(outcome.games.sum()),
        stalled=int(outcome.stalls.sum()),
        seed=seed,
        temperature=bot.temperature,
        sure_misses=sure_misses if counts_sure_misses(rules) else None,
        illegal=fouls,
        opponents_illegal=int(outcome.fouls.sum()) - fouls,
    )


def evaluate(
    game: str,
    policy: Any,
    against: Any = None,
    players: int = 4,
    deals: int = 2500,
    seed: int = 0,
    *,
    split: bool = False,
    temperature: float = 0,
    any_table: bool = False,
    illegal: str | None = None,
    results: PathLike | None = None,
    records: PathLike | None = None,
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Score:
    """Evaluate one policy against opponents. Each deal is played once from every seat.

    Args:
        policy: Anything that `policies.load` takes.
        against: One policy, or a `Pool` that each seat draws from for each deal. It may also be a
            list with one of those for each opposing seat, starting from the policy's left.
            The default is `expert`, or `random` for a game that has no `expert`.
        deals: The number of deals. Training never uses these deals.
        seed: Seeds the deals and the bots' random choices.
        split: Give the policy alternate seats, instead of one seat.
        temperature: Above 0, the policy, which must be a network, samples its moves.
        any_table: Let policy files play in any configuration in which their graphs can run.
        illegal: `"raise"` stops at an illegal move. `"forfeit"` counts it and continues the game.
            By default a `TextBot` forfeits, and any other bot raises.
        results: A CSV file for each deal's result. It is written at the end.
        records: A folder for every game's record. They are written as they are played.
        workers: How many cores to use. None is all of them, or one if a bot of your own plays.
        ray: The address of a Ray cluster to play on, or `"local"`.
        **options: The game's options.

    Raises:
        BotFailed: A bot raised or moved illegally. Like any exception that stops the match, it
            has the `score` of the finished deals, or None. Those deals are also in the files.
    """
    rules, seed = Rules.of(game, players, **options), check_seed(seed)
    load = functools.partial(entered, rules=rules, illegal=illegal, any_table=any_table)
    bot, seeds = load(policy, temperature=temperature), deals_for(seed, deals)
    if against is None:
        against = rules.spec.default_opponent
    theirs = np.flatnonzero(lineup_of(rules, split))
    opponents = Seating(against, len(theirs), load)
    bots, lineups = [bot, *opponents.bots], np.zeros((len(seeds), rules.players), np.int32)
    drawn = opponents.draw(np.random.default_rng([seed, 1]), np.zeros(len(seeds), int), seats=0)
    lineups[:, theirs] = 1 + drawn[:, 1:]
    if results is not None:  # A policy file's name is its path.
        match_files.RESULTS.check(results, reads=[seated.name for seated in bots])
    if records is not None:
        match_files.check_records_folder(records)
    entries = against if isinstance(against, list | tuple) else [against]
    pools = [entry.chances().tolist() for entry in entries if isinstance(entry, Pool)]
    match = Match(rules, bots, lineups, seeds, keep_steps=records is not None)

    def scored(path: PathLike | None) -> Score:
        if path is not None:
            match_files.write_results(path, match)
        return replace(score_of(match, seed, _name_of(against, opponents)), pool_weights=pools)

    try:
        with runner_for([match], workers, ray) as run:
            play([match], run, None if records is None else match_files.recorder(records))
    except BaseException as stop:
        path = None if results is None else match_files.spare_name(results)
        _note_what_is_kept(stop, scored(path) if match.parts else None, path, records)
        raise
    return scored(results)


def deals_for(seed: int, deals: int) -> Array:
    return held_out_deals(seed, whole("deals", deals, 1, MOST_DEALS))


def _note_what_is_kept(
    stop: BaseException, score: Score | None, results: PathLike | None, records: PathLike | None
) -> None:
    vars(stop)["score"] = score
    if score:
        stop.add_note(f"the {score.deals:,} deals that were finished gave {score}")
    if records is not None:
        count = match_files.count_records(records)
        stop.add_note(f"{count:,} records are kept in {quote(os.fspath(records))}")
    if score and results is not None:
        stop.add_note(f"their results are in {quote(os.fspath(results))}")


def _name_of(against: Any, opponents: Seating) -> str:
    if isinstance(against, list | tuple):
        return ", ".join(_name_of(entry, opponents) for entry in against)
    if isinstance(against, Pool):
        shares = zip(against.members, against.chances(), strict=True)
        members = (f"{_name_of(member, opponents)} {share:.0%}" for member, share in shares)
        return f"pool({', '.join(members)})"
    return opponents.bot_of(against).name
