"""Sevens, in words for a player."""

from collections.abc import Mapping, Sequence
from typing import Any

from parlour.envs import Rules
from parlour.envs.spec import Move

from .narrator import Narrator, Talk
from .results import Result, Standing, counted, headline, listed, ranked, winners_of


class SevensNarrator(Narrator):
    plain_words: Mapping[str, str] = {"start": "the first card", "any_seven": "any seven"}
    advice: Mapping[str, str] = {"ranks": "three or more different ranks, such as A 2 3 7 J Q K"}

    @staticmethod
    def aim(rules: Rules) -> str:
        return "Build the rows, and be first to run out of cards."

    @staticmethod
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
            paragraphs.append(
                f"The fewest points after {hands} hands wins, and a tie is a shared win."
            )
        return [*paragraphs, "Holding a card back keeps the others waiting."]

    @staticmethod
    def rule_name(rules: Rules, option: str) -> str:
        deck, value = rules.deck, rules.option(option)
        if value in deck.cards:
            return f"{deck.spoken(value)} first"
        return {
            "start": "Domino" if value == "domino" else "any seven first",
            "hands": f"{value} hands",
            "ranks": f"ranks {' '.join(deck.roles)}",
            "suits": counted(len(deck.families), "suit"),
            "scoring": "pips",
        }[option]

    @staticmethod
    def in_force(rules: Rules) -> dict[str, Any]:
        return {"ranks": rules.deck.roles}

    def talk(self, index: int) -> Talk:
        event, *after = self.events[index : index + 2]
        if event["type"] == "play":
            last = after[0]["type"] == "deal" if after else self.game.over
            card = self.rules.deck.spoken(event["card"])
            words = f"I play {card}, my last card!" if last else f"I play {card}."
            if self.rules.option("start") == "domino" and self.events[index - 1]["type"] == "deal":
                words += f" {self._rows_start_with(event['card'])}"
        elif event["type"] == "pass":
            words = "Knock, knock! No card of mine fits, so I miss a turn."
        else:
            words = "I deal the cards."
        return [(event["seat"], words)]

    def note(self, seat: int) -> str:
        """Show only the points of finished hands. Pips in this hand would reveal hidden cards."""
        return counted(self._totals()[seat], "point") if self.rules.option("hands") > 1 else ""

    def summary(self) -> str:
        start = self.rules.option("start")
        if start == "domino":
            plays = (event for event in self.this_hand if event["type"] == "play")
            lead = next(plays, None)
            if lead is None:
                return "The first card sets the rank that starts every row."
            start = lead["card"]
        elif start == "any_seven" or self.rules.deck.split(start)[1] == "7":
            return ""
        return self._rows_start_with(start)

    def hand_result(self) -> Result:
        played, hands = len(self.hand_results) + 1, self.rules.option("hands")
        return Result(
            f"{self._first_out()} ran out first in hand {played}!",
            f"{_costs(self.rules)} These are the totals after {played} of {hands} hands.",
            self._standings(self._totals()),
        )

    def result(self) -> Result:
        rules, standings = self.rules, self._standings(self.game.scores)
        if (hands := rules.option("hands")) > 1:
            why = f"{listed(winners_of(standings))} had the fewest points after {hands} hands."
            last_hand = f"{self._first_out()} ran out first in the last one."
            return Result(headline(standings, "the match"), f"{why} {last_hand}", standings)
        why = f"{self._first_out()} ran out of cards first."
        return Result(
            headline(standings),
            f"{why} {_costs(rules)}" if _counts_points(rules) else why,
            standings,
        )

    def move_words(self, move: Move) -> str:
        return f"playing {self.rules.deck.spoken(move['card'])}"

    def terminal_prompt(self) -> str:
        return f"Play one of {' '.join(move['card'] for move in self.game.legal_moves())}"

    def read_move(self, typed: str) -> Move:
        return {"type": "play", "card": typed}

    def _first_out(self) -> str:
        return self.names[self.events[-1]["seat"]]

    def _standings(self, scores: Sequence[int]) -> list[Standing]:
        unit = ("point", "points") if _counts_points(self.rules) else ("card left", "cards left")
        words = [counted(score, *unit) for score in scores]
        if self.hand_results:
            for before in self.hand_results[max(self.hand_results)].standings:
                [seat] = before.seats
                words[seat] += f" (+{scores[seat] - before.points})"
        return ranked(
            [(score, self.names[seat], [seat], words[seat]) for seat, score in enumerate(scores)]
        )

    def _totals(self) -> list[int]:
        return self.game.scores if self.game.over else self.game.position(0)["totals"]

    def _rows_start_with(self, card: str) -> str:
        return f"Each row starts with its {self.rules.deck.split(card)[1]}."


def _counts_points(rules: Rules) -> bool:
    return bool(rules.option("hands") > 1 or rules.option("scoring") == "pips")


def _costs(rules: Rules) -> str:
    if rules.option("scoring") != "pips":
        return "Each card left costs 1 point."
    lowest, *_, highest = ranks = rules.deck.roles
    return f"Each card left costs points, from 1 for {lowest} up to {len(ranks)} for {highest}."
