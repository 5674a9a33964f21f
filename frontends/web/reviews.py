"""The review of a finished game, in words for a player."""

from typing import Any

from parlour import evaluation
from parlour.frontends.hosted_game import HostedGame

from .choices import OPPONENTS


def review(hosted: HostedGame) -> dict[str, Any]:
    """The person's decisions, or every seat's if there is no person."""
    found = evaluation.review(hosted.game, seat=hosted.viewer)
    reviewer = OPPONENTS.get(found.policy, found.policy)
    return {
        "verdicts": [
            {
                "turn": verdict.index + 1,
                "seat": verdict.seat,
                "before": verdict.win_chance,
                "after": verdict.win_chance + verdict.swing,
                "words": _words(hosted, verdict, reviewer),
                "turning_point": verdict in found.turning_points,
            }
            for verdict in found.decisions
        ]
    }


def _words(hosted: HostedGame, verdict: evaluation.Verdict, reviewer: str) -> str:
    narrator = hosted.narrator
    made, better = narrator.move_words(verdict.move), narrator.move_words(verdict.suggested)
    made = made[0].upper() + made[1:]
    if verdict.forced:
        words = f"{made} was the only move."
    elif verdict.move == verdict.suggested:
        words = f"{made} is what the {reviewer} bot would do too."
    else:
        remark = "no clear mistake"
        if verdict.blunder:  # Its own remark speaks of points, which a player takes for the score.
            remark = "sure to miss" if verdict.sure_miss else "a blunder, on what could be seen"
        words = f"{made} was {remark}. The {reviewer} bot would try {better}."
    before, after = verdict.win_chance, verdict.win_chance + verdict.swing
    return f"{words} The chance of winning went from {before:z.0%} to {after:z.0%}."
