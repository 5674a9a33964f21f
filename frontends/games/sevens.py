"""Sevens, in words for a player."""

from collections.abc import Sequence

from parlour.envs import Rules
from parlour.envs.spec import Move
from parlour.frontends.hosted_game import HostedGame
from parlour.frontends.results import (
    Result,
    Standing,
    counted,
    headline,
    listed,
    ranked,
    winners_of,
)

from . import Talk


def aim(rules: Rules) -> str:
    return "Build the rows, and be first to run out of cards."


def how_to_play(rules: Rules) -> list[str]:
    deck, start, hands = rules.deck, rules.option("start"), rules.option("hands")
    if start == "domino":
        opening, opener = "The first player leads any card.", "a card of that same rank"
    elif start == "any_seven":
        opening, opener = "The player after the dealer goes first.", "any 7"
    else:
        opening = f"Whoever holds {deck.spoken(start)} plays it first."
        opener = f"any {deck.split(start)[1]}"
    paragraphs = [
        f"Be the first to play all your cards. All {len(deck.cards)} are dealt.",
        f"Each suit has a row, in this order: {' '.join(deck.roles)}. {opening}",
        f"On your turn, play one card: {opener}, which starts its row, "
        "or the next card at either end of a row.",
        "If you can play, you must. If no card of yours fits, you knock, and miss your turn.",
    ]
    if _counts_points(rules):
        paragraphs.append(f"The hand ends when a player runs out. {_costs(rules)}")
    if hands > 1:
        paragraphs.append(f"The fewest points after {hands} hands wins, and a tie is a shared win.")
    return [*paragraphs, "Holding a card back keeps the others waiting."]


def talk(hosted: HostedGame, index: int) -> Talk:
    event, *after = hosted.events[index : index + 2]
    if event["type"] == "play":
        last = after[0]["type"] == "deal" if after else hosted.game.over
        words = (
            f"I play {hosted.rules.deck.spoken(event['card'])}{', my last card!' if last else '.'}"
        )
    elif event["type"] == "pass":
        words = "Knock, knock! No card of mine fits, so I miss a turn."
    else:
        words = "I deal the cards."
    return [(event["seat"], words)]


def note(hosted: HostedGame, seat: int) -> str:
    """Only earlier hands' points: those of the cards in hand would give them away."""
    return (
        counted(_earlier_points(hosted)[seat], "point") if hosted.rules.option("hands") > 1 else ""
    )


def hand_result(hosted: HostedGame) -> Result:
    played, hands = len(hosted.hand_results) + 1, hosted.rules.option("hands")
    return Result(
        f"{_first_out(hosted)} ran out first in hand {played}!",
        f"{_costs(hosted.rules)} These are the totals after {played} of {hands} hands.",
        _standings(hosted, _earlier_points(hosted)),
    )


def result(hosted: HostedGame) -> Result:
    rules, standings = hosted.rules, _standings(hosted, hosted.game.scores)
    if (hands := rules.option("hands")) > 1:
        why = f"{listed(winners_of(standings))} had the fewest points after {hands} hands."
        last_hand = f"{_first_out(hosted)} ran out first in the last one."
        return Result(headline(standings, "the match"), f"{why} {last_hand}", standings)
    why = f"{_first_out(hosted)} ran out of cards first."
    return Result(
        headline(standings), f"{why} {_costs(rules)}" if _counts_points(rules) else why, standings
    )


def _first_out(hosted: HostedGame) -> str:
    return hosted.names[hosted.events[-1]["seat"]]


def _standings(hosted: HostedGame, scores: Sequence[int]) -> list[Standing]:
    unit = ("point", "points") if _counts_points(hosted.rules) else ("card left", "cards left")
    words = [counted(score, *unit) for score in scores]
    if hosted.hand_results:
        for before in hosted.hand_results[max(hosted.hand_results)].standings:
            [seat] = before.seats
            words[seat] += f" (+{scores[seat] - before.points})"
    return ranked(
        [(score, hosted.names[seat], [seat], words[seat]) for seat, score in enumerate(scores)]
    )


def _earlier_points(hosted: HostedGame) -> list[int]:
    return hosted.game.position(0)["totals"]


def _counts_points(rules: Rules) -> bool:
    return bool(rules.option("hands") > 1 or rules.option("scoring") == "pips")


def _costs(rules: Rules) -> str:
    if rules.option("scoring") != "pips":
        return "Each card left costs 1 point."
    lowest, *_, highest = ranks = rules.deck.roles
    return f"Each card left costs points, from 1 for {lowest} up to {len(ranks)} for {highest}."


def suggestion(hosted: HostedGame, move: Move) -> str:
    return f"Try playing {hosted.rules.deck.spoken(move['card'])}."


def terminal_prompt(hosted: HostedGame) -> str:
    return f"Play one of {' '.join(move['card'] for move in hosted.game.legal_moves())}"


def read_move(hosted: HostedGame, typed: str) -> Move:
    return {"type": "play", "card": typed}
