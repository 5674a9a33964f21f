"""Reviewing a finished game, to show where it was won or lost."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from parlour.core.errors import quote
from parlour.envs import Game, ParlourError, View, layout_of, read_position
from parlour.envs.positions.game_records import stages
from parlour.envs.spec import Move
from parlour.envs.spec.rules import check_seat
from parlour.policies import Bot
from parlour.policies.loading import load_for, shipped_file
from parlour.policies.search import play_out
from parlour.policies.trained import TrainedBot

from .matches import sure_to_miss
from .sheets import Sheet, Tabulated

MOST_DECISIONS = 2000
DEALS, HORIZON = 64, 8  # Sampled deals for each move, and a playout's minimum number of moves.
BLUNDER = 0.05  # A blunder's estimated cost exceeds this by at least two standard errors.
MOST_TURNING_POINTS, MOST_BLUNDERS, LEAST_SWING = 5, 3, 0.1


@dataclass(frozen=True)
class Verdict:
    """One decision of a game. Every field except `swing` depends only on the mover's view.

    The evaluation guide describes the fields, under "Reviewing a game".
    """

    index: int
    seat: int
    move: Move
    suggested: Move
    win_chance: float
    forced: bool
    illegal: bool
    sure_miss: bool
    cost: float
    blunder: bool
    swing: float = field(default=0, compare=False)

    @property
    def after_move(self) -> float:
        """`win_chance` minus a blunder's cost. Luck and other seats explain the rest of `swing`."""
        return self.win_chance - self.blunder * min(max(self.cost, 0), self.win_chance)

    @property
    def remark(self) -> str:
        """The verdict in a few words. It is empty for an ordinary move."""
        if self.illegal or self.sure_miss:
            return "illegal" if self.illegal else "sure to miss"
        if self.blunder:
            return f"a blunder, which costs about {100 * self.cost:.0f} points"
        if self.forced:
            return "forced"
        return "luck or other seats' moves" if abs(self.swing) >= LEAST_SWING else ""


@dataclass(frozen=True)
class Review(Tabulated):
    """The reviewer's name, a verdict on each move in order, and the turning points among them."""

    policy: str
    decisions: list[Verdict]
    turning_points: list[Verdict]

    def _sheets(self) -> list[Sheet]:
        header = [
            "move",
            "seat",
            "made",
            self.policy,
            "chance",
            "after it",
            "by next turn",
            "remark",
        ]
        mistakes = sum(verdict.blunder for verdict in self.decisions)
        title = "Every decision" if mistakes else "Every decision: no mistake was found"
        return [
            Sheet(title, header, list(map(_row, self.decisions))),
            Sheet("Turning points", header, list(map(_row, self.turning_points))),
        ]


def review(game: Game, policy: Any = "grandmaster", *, seat: int | None = None) -> Review:
    """Judge each decision of a finished game, from what the mover could see.

    `policy` is anything that `policies.load` takes. Give `seat` to review only that seat.
    """
    if not isinstance(game, Game):
        raise ParlourError(f"expected a Game, as load_record gives, not {quote(game)}")
    if not game.over:
        raise ParlourError("only a finished game can be reviewed, and this one is not over")
    rules, moves = game.rules, game.moves
    seats = range(rules.players) if seat is None else [check_seat(rules, seat)]
    try:
        judge = TrainedBot(shipped_file("grandmaster", rules.game), rules)
    except ParlourError:
        raise ParlourError(
            f"{rules.game} cannot be reviewed: it has no grandmaster to give the chance of winning"
        ) from None
    if (count := sum(stage.seat in seats for stage in stages(game))) > MOST_DECISIONS:
        raise ParlourError(f"a review takes at most {MOST_DECISIONS:,} decisions, not {count:,}")
    reviewer = load_for(policy, rules, seed=0)
    verdicts = [
        _verdict(index, read_position(stage.position(stage.seat)), moves[index], reviewer, judge)
        for index, stage in enumerate(stages(game))
        if stage.seat is not None and stage.seat in seats
    ]
    share = rules.players / rules.sides / len(game.winners)
    later = {seat: share * (seat in game.winners) for seat in seats}
    for place, verdict in reversed(list(enumerate(verdicts))):
        verdicts[place] = replace(verdict, swing=later[verdict.seat] - verdict.win_chance)
        later[verdict.seat] = verdict.win_chance
    return Review(reviewer.name, verdicts, turning_points(verdicts))


def _verdict(index: int, view: View, move: Move, reviewer: Bot, judge: TrainedBot) -> Verdict:
    rules, mask = view.rules, view.mask
    reviewer.reseed(index)  # A verdict must not depend on which other moves are reviewed.
    made, suggested = rules.action_of(move, view.seat), reviewer.decide(view).action
    illegal, sure_miss, cost, error = not mask[made], False, 0.0, 0.0
    if rules.spec.names_target:
        layout = layout_of(rules, "knowledge")
        seen = view.observe(layout)[None]
        sure_miss = bool(sure_to_miss(layout, seen, mask[None], np.array([made]))[0])
    if not illegal and made != suggested:
        cost, error = _cost(view, made, suggested, judge)
    return Verdict(
        index,
        view.seat,
        move,
        rules.move_of(suggested, view.seat),
        judge.win_chance(view) or 0.0,
        forced=int(mask.sum()) == 1,
        illegal=illegal,
        sure_miss=sure_miss,
        cost=cost,
        blunder=made != suggested and (illegal or sure_miss or cost - 2 * error >= BLUNDER),
    )


def _cost(view: View, made: int, suggested: int, judge: TrainedBot) -> tuple[float, float]:
    """Estimate the win chance lost by `made`, and its standard error, using the judge's belief."""
    ((belief,),) = judge.outputs(["belief"], view.observe(judge.layout)[None])
    deals = view.sample_deals(DEALS, 0, np.roll(belief, view.seat, axis=0).clip(0, 1))
    better, worse = play_out(judge, view, np.array([suggested, made]), deals.games, HORIZON)
    return float((better - worse).mean()), float((better - worse).std(ddof=1)) / math.sqrt(DEALS)


def turning_points(verdicts: list[Verdict]) -> list[Verdict]:
    blunders = sorted((one for one in verdicts if one.blunder), key=lambda one: -one.cost)
    swings = [one for one in verdicts if not one.forced and abs(one.swing) >= LEAST_SWING]
    swings.sort(key=lambda one: -abs(one.swing))
    picked = {one.index: one for one in blunders[:MOST_BLUNDERS] + swings}
    return [picked[index] for index in sorted(list(picked)[:MOST_TURNING_POINTS])]


def _row(verdict: Verdict) -> list[str]:
    made, suggested = (
        f"{move['card']} from seat {move['target']}" if "target" in move else move["card"]
        for move in (verdict.move, verdict.suggested)
    )
    before = verdict.win_chance
    chances = (f"{chance:z.0%}" for chance in (before, verdict.after_move, before + verdict.swing))
    other = "the same" if made == suggested else suggested
    return [str(verdict.index + 1), str(verdict.seat), made, other, *chances, verdict.remark]
