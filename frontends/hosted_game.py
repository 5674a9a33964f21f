"""A game with a person at it, or only bots. The web and terminal tables both sit on this."""

from collections.abc import Mapping, Sequence
from typing import Any

from parlour.envs import Game, IllegalMove, ParlourError, Rules, read_position
from parlour.envs.notation import Event
from parlour.policies.loading import load_for

NAMES = ("Owl", "Fox", "Hare", "Wren", "Stag", "Mole", "Toad", "Lark")


class Sitting:
    """`policies` has one for each seat. The person, if any, is seat 0's None."""

    def __init__(self, rules: Rules, policies: Sequence[Any], seed: int | None = None) -> None:
        self.rules, self.game = rules, Game(rules, seed)
        self.viewer = 0 if policies[0] is None else None
        self.bots = [
            None if policy is None else load_for(policy, rules, self.game.seed ^ seat)
            for seat, policy in enumerate(policies)
        ]
        self.names = [NAMES[seat] if bot else "You" for seat, bot in enumerate(self.bots)]

    @property
    def persons_turn(self) -> bool:
        return self.viewer is not None and self.game.seat == self.viewer

    def play(self, move: Mapping[str, Any]) -> None:
        if not self.persons_turn:
            raise IllegalMove("it is not your turn")
        self.game.play(move)

    def advance(self) -> None:
        """Let a bot move, if it is a bot's turn."""
        seat = self.game.seat
        if seat is not None and (bot := self.bots[seat]):
            self.game.play(bot.move(self.game.position(seat)))

    def hint(self) -> dict[str, Any]:
        """Who probably holds what and, on the person's turn, the champion's move."""
        if self.viewer is None:
            raise ParlourError("hints are for a player, and you are watching")
        view = read_position(self.game.position(self.viewer))
        return {
            "holders": view.holders(),
            "move": load_for("champion", self.rules).move(view) if self.persons_turn else None,
        }

    def talk(self, event: Event) -> list[tuple[int, str]]:
        """What is said at an event, and by which seat."""
        seat, card, french = event["seat"], event.get("card"), self.rules.game == "sept_familles"
        match event["type"]:
            case "ask" if french:
                role, _, family = event["card"].partition(" ")
                article = "la" if self.rules.deck.roles.index(role) % 2 else "le"
                asked = "Toi" if event["target"] == self.viewer else self.names[event["target"]]
                question = f"{asked}, dans la famille {family}, je voudrais {article} {role}."
                return [
                    (seat, question),
                    (event["target"], "Voilà." if event["given"] else "Pioche !"),
                ]
            case "ask":
                target = event["target"]
                opening = "Is" if target == self.viewer else f"{self.names[target]}, is"
                question = f"{opening} {card} at home?"
                return [
                    (seat, question),
                    (event["target"], "At home." if event["given"] else "Not at home."),
                ]
            case "family":
                return [
                    (
                        seat,
                        f"Famille {event['family']} !"
                        if french
                        else f"The {event['family']} family is complete!",
                    )
                ]
            case "draw":
                return [
                    (
                        seat,
                        f"Je pioche{f' : {card}' if card else ''}."
                        if french
                        else f"I draw {card or 'a card'}.",
                    )
                ]
            case "play":
                return [(seat, self.rules.deck.spoken(event["card"]))]
        return [
            (
                seat,
                "Knock, knock."
                if event["type"] == "pass"
                else "À moi de donner."
                if french
                else "My deal.",
            )
        ]
