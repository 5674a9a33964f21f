"""The review of a finished game, in words for a player."""

from typing import Any

from parlour import evaluation
from parlour.evaluation.reviews import turning_points
from parlour.frontends.games.results import counted
from parlour.frontends.hosted_game import HostedGame

from .choices import OPPONENTS


def review(hosted: HostedGame) -> dict[str, Any]:
    """The person's decisions or, in a watched game, every seat's. Each seat has its own summary."""
    found = evaluation.review(hosted.game, seat=hosted.viewer)
    reviewer = OPPONENTS.get(found.policy, found.policy)
    seats = range(hosted.rules.players) if hosted.viewer is None else [hosted.viewer]
    by_seat = {seat: [one for one in found.decisions if one.seat == seat] for seat in seats}
    points = {one.index for own in by_seat.values() for one in turning_points(own)}
    return {
        "summaries": {seat: _summary(hosted, seat, own) for seat, own in by_seat.items()},
        "verdicts": [
            {
                "turn": verdict.index + 1,
                "seat": verdict.seat,
                "before": verdict.win_chance,
                "after": verdict.win_chance + verdict.swing,
                "words": f"{_judgement(hosted, verdict, reviewer)} {_changes(verdict)}",
                "turning_point": verdict.index in points,
            }
            for verdict in found.decisions
        ],
    }


def _summary(hosted: HostedGame, seat: int, verdicts: list[evaluation.Verdict]) -> str:
    count = sum(verdict.blunder for verdict in verdicts)
    found = f"The review found {counted(count, 'mistake') if count else 'no mistake'}"
    return (
        f"{found} in your moves." if seat == hosted.viewer else f"{found} by {hosted.names[seat]}."
    )


def _judgement(hosted: HostedGame, verdict: evaluation.Verdict, reviewer: str) -> str:
    made, better = map(hosted.narrator.move_words, (verdict.move, verdict.suggested))
    if hosted.viewer is None:
        made = f"for {hosted.names[verdict.seat]}, {made}"
    made = made[0].upper() + made[1:]
    if verdict.forced:
        return f"{made} was the only move."
    if verdict.move == verdict.suggested:
        return f"{made} is what the {reviewer} bot would do too."
    remark = "a blunder" if verdict.blunder else "not clearly a mistake"
    if verdict.sure_miss:
        remark = "sure to miss"
    return f"{made} was {remark}. The {reviewer} bot would try {better}."


def _changes(verdict: evaluation.Verdict) -> str:
    """What the move cost, and then what happened by the seat's next turn."""
    chances = verdict.win_chance, verdict.after_move, verdict.win_chance + verdict.swing
    before, after_move, later = (f"{chance:z.0%}" for chance in chances)
    luck = "Luck and the other players then took"
    if before != after_move:
        cost = f"The move cut the chance of winning from {before} to about {after_move}."
        return cost if later == after_move else f"{cost} {luck} it to {later}."
    if before == later:
        return f"The chance of winning stayed at {before}."
    return f"{luck} the chance of winning from {before} to {later}."
