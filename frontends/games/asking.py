"""The asking games, in words for a player."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from parlour.core.errors import fold
from parlour.envs import IllegalMove, Rules
from parlour.envs.spec import Move

from .narrator import Narrator, Talk, has_pile
from .results import Result, Standing, counted, headline, listed, ranked, winners_of

_NEED_A_PILE = ("lucky_draw", "replacements")


class AskingNarrator(Narrator):
    plain_words: Mapping[str, str] = {
        "hand_size": "the cards dealt to each player",
        "roles": "members",
        "teams": "playing in teams",
    }
    advice: Mapping[str, str] = {"hand_size": "a number that the deck allows, or “all”"}

    @staticmethod
    def aim(rules: Rules) -> str:
        return f"Ask for cards to collect families of {len(rules.deck.roles)}."

    @staticmethod
    def how_to_play(rules: Rules) -> list[str]:
        deck, option, pile = rules.deck, rules.option, has_pile(rules)
        asked_is_next = option("next_turn") == "asked"
        onward = "that player goes next" if asked_is_next else "the next player goes"
        facing = "face up" if option("open_memory") else "face down"
        tie = "played again" if option("tiebreak") == "replay" else "a shared win"
        dealt = counted(rules.hand_size or 0, "card")
        paragraphs = [
            f"Collect the most families. There are {len(deck.families)}, and each has "
            f"{len(deck.roles)} cards: {listed(deck.roles)}.",
            option("teams")
            and "You play in two teams, and every second player is on yours. A team's families "
            "count together. You may ask a partner, but you cannot see their cards.",
            f"Each player is dealt {dealt}, and the rest make the pile."
            if pile
            else "All the cards are dealt.",
            "On your turn, ask one player for one card that you lack, from a family that you hold. "
            "If they have it, you take it and ask again.",
            f"If they do not, you draw a card while the pile lasts, and {onward}."
            if pile
            else f"If they do not, {onward}.",
            pile
            and option("lucky_draw")
            and "If you draw the very card that you asked for, you show it and go again.",
            f"A whole family is laid down at once, {facing}, and earns a star."
            + (" You then draw a card in its place." if pile and option("replacements") else ""),
            "With no cards, you draw one on your turn while the pile lasts, and then sit out."
            if pile
            else "With no cards, you sit out and keep your families.",
            f"The game ends when every family is down, or after "
            f"{counted(option('stall_limit'), 'ask')} in a row with no new family or draw. "
            f"A tie is {tie}.",
            "Listen well: every ask tells you something about the asker's hand.",
        ]
        return [paragraph for paragraph in paragraphs if paragraph]

    @staticmethod
    def rule_name(rules: Rules, option: str) -> str:
        (families, roles), value = rules.deck.shape, rules.option(option)
        named, limit = " named" * isinstance(value, list | tuple), rules.option("stall_limit")
        return {
            "next_turn": "the player asked goes next",
            "stall_limit": f"stops after {counted(limit, 'ask')} with no new family or draw",
            "hand_size": "all cards dealt" if value == "all" else f"hands of {value}",
            "families": f"{families}{named} families",
            "roles": f"{roles}{named} members each",
            "fishing_penalty": "a pile",
            "replacements": "replacement draws" if value else "no replacement draws",
            "lucky_draw": "lucky draws",
            "teams": "teams",
            "open_memory": f"families face {'up' if value else 'down'}",
            "tiebreak": "ties replayed",
        }[option]

    @staticmethod
    def in_force(rules: Rules) -> dict[str, Any]:
        pile = has_pile(rules)
        return {name: pile and rules.option(name) for name in _NEED_A_PILE} | {
            "fishing_penalty": pile,
            "hand_size": rules.hand_size or "all",
            "families": rules.deck.families,
            "roles": rules.deck.roles,
        }

    @staticmethod
    def idle_options(rules: Rules, given: dict[str, Any]) -> dict[str, str]:
        pile = has_pile(rules)
        idle = {} if pile else dict.fromkeys(_NEED_A_PILE, "Needs a pile")
        toggled = given | {"fishing_penalty": not given.get("fishing_penalty")}
        if has_pile(Rules(rules.game, rules.players, toggled)) == pile:
            idle["fishing_penalty"] = f"There is {'a' if pile else 'no'} pile with or without this"
        if rules.players == 2:
            idle["next_turn"] = "With two players, the turn passes either way"
        if rules.sides == 2 and len(rules.deck.families) % 2:
            idle["tiebreak"] = "This game cannot end in a tie"
        return idle

    def talk(self, index: int) -> Talk:
        event = self.events[index]
        seat = event["seat"]
        match event["type"]:
            case "ask":
                target = event["target"]
                opening = "Do" if target == self.viewer else f"{self.names[target]}, do"
                return [
                    (seat, f"{opening} you have {event['card']}?"),
                    (target, self._answer(index)),
                ]
            case "draw":
                return [(seat, self._drawing(index))]
            case "family":
                return [(seat, f"I have the whole {event['family']} family!")]
        return [(seat, "I deal the cards.")]

    def note(self, seat: int) -> str:
        team = self._side(seat) if self.rules.option("teams") else ""
        return ", ".join(filter(None, [team, "sits out" * self._sits_out(seat)]))

    def summary(self) -> str:
        sentences = []
        if self.rules.option("teams"):
            sides = self._standings(self.game.scores)
            sentences.append(", ".join(f"{side.name} {-side.points}" for side in sides) + ".")
        if self.viewer is not None and self._sits_out(self.viewer):
            sentences.append("You have no cards, so you sit out and keep your families.")
        return " ".join(sentences)

    def hand_result(self) -> Result:
        laid = [event["seat"] for event in self.this_hand if event["type"] == "family"]
        standings = self._standings([laid.count(seat) for seat in range(self.rules.players)])
        level = listed(winners_of(standings))
        why = f"{level} collected {standings[0].score} each, so the hand is played again."
        return Result("It is a tie!", why, standings)

    def result(self) -> Result:
        standings = self._standings(self.game.scores)
        winners = winners_of(standings)
        why = f"{listed(winners)} collected {standings[0].score}{' each' * (len(winners) > 1)}"
        why += "." if len(winners) == len(standings) else ", the most at the table."
        if self.game.stalled:
            asks = counted(self.rules.option("stall_limit"), "ask")
            why = f"The game stopped early, after {asks} with no new family or draw. {why}"
        return Result(headline(standings), why, standings)

    def move_words(self, move: Move) -> str:
        return f"asking {self.names[move['target']]} for {move['card']}"

    def terminal_prompt(self) -> str:
        move = self.game.legal_moves()[0]
        return f"Ask, as in '{self.names[move['target']]} {move['card']}'"

    def read_move(self, typed: str) -> Move:
        seats = {
            fold(word): seat for seat, name in enumerate(self.names) for word in (name, str(seat))
        }
        words = re.fullmatch(
            r"\s*(?:ask\s+)?(?:seat\s+)?(\w+)[\s,:]+(?:for\s+)?(.+)", typed, re.IGNORECASE
        )
        if not words or fold(words[1]) not in seats:
            raise IllegalMove(
                f"start with the player to ask, by name or seat: {', '.join(self.names[1:])}"
            )
        return {"type": "ask", "target": seats[fold(words[1])], "card": words[2]}

    def _answer(self, index: int) -> str:
        ask, *after = self.events[index : index + 2]
        if ask["given"]:
            return "Yes, here you are."
        if after and after[0]["type"] == "draw":
            return "No. Draw a card!"
        if has_pile(self.rules):
            return "No, and the pile is empty, so there is no draw."
        return "No, sorry."

    def _drawing(self, index: int) -> str:
        before, draw = self.events[index - 1 : index + 1]
        option, card = self.rules.option, draw.get("card", "a card")
        if before["seat"] == draw["seat"]:
            if before["type"] == "ask" and not before["given"]:
                lucky = option("lucky_draw") and card == before["card"]
                return f"Lucky! I draw {card}, so I go again." if lucky else f"I draw {card}."
            if before["type"] == "family" and option("replacements"):
                return f"I draw {card} in its place."
        return f"I cannot ask, so I draw {card}."

    def _standings(self, scores: Sequence[int]) -> list[Standing]:
        rules, sides = self.rules, []
        for side in range(rules.sides):
            seats = list(range(side, rules.players, rules.sides))
            total = sum(scores[seat] for seat in seats)
            sides.append((-total, self._side(side), seats, counted(total, "family", "families")))
        return ranked(sides)

    def _side(self, seat: int) -> str:
        if not self.rules.option("teams"):
            return self.names[seat]
        return "Your team" if seat % 2 == self.viewer else ("Sun team", "Moon team")[seat % 2]

    def _sits_out(self, seat: int) -> bool:
        scene = self.game.scene(self.viewer)
        return not (scene.places[seat].size or scene.pile or self.game.over)
