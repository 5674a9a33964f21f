"""What a rule set supplies so that a person can play it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from parlour.envs import Game, Rules
from parlour.envs.notation import Event
from parlour.envs.spec import Move

from .results import Result

Talk = list[tuple[int, str]]
"""What the players say about an event, as pairs of a seat and its words."""


def has_pile(rules: Rules) -> bool:
    return bool(rules.hand_size and rules.hand_size * rules.players < len(rules.deck.cards))


class Narrator(ABC):
    """Follows one game as `viewer` sees it, and puts it into words.

    Attributes:
        events: The events so far. Each also has `turn`, the number of moves made by then.
        hand_results: Each finished hand's result, by the index of the next `deal` event.
        plain_words: Plain replacements for the option names in error messages.
        advice: What to type for an option, if its kind and limits do not make that clear.
    """

    plain_words: Mapping[str, str] = {}
    advice: Mapping[str, str] = {}

    def __init__(self, game: Game, names: list[str], viewer: int | None) -> None:
        self.game, self.rules, self.names, self.viewer = game, game.rules, names, viewer
        self.events: list[Event] = []
        self.hand_results: dict[int, Result] = {}
        self.follow(0)

    @property
    def this_hand(self) -> list[Event]:
        return self.events[max(self.hand_results, default=0) :]

    def follow(self, turn: int) -> None:
        """Add the events of the latest move."""
        for event in self.game.events(self.viewer, len(self.events)):
            if event["type"] == "deal" and self.events:
                self.hand_results[len(self.events)] = self.hand_result()
            self.events.append(event | {"turn": turn})

    @staticmethod
    @abstractmethod
    def aim(rules: Rules) -> str:
        """The game in one short sentence."""

    @staticmethod
    @abstractmethod
    def how_to_play(rules: Rules) -> list[str]:
        """Paragraphs that explain the game in this configuration."""

    @classmethod
    def house_rules(cls, rules: Rules) -> list[str]:
        """A short name for each option that differs from its default."""
        changed = [name for name in rules.spec.options if name in rules.changed]
        return [cls.rule_name(rules, name) for name in changed]

    @staticmethod
    @abstractmethod
    def rule_name(rules: Rules, option: str) -> str:
        """A short name for a changed option."""

    @staticmethod
    def in_force(rules: Rules) -> dict[str, Any]:
        """Effective values that may differ from `rules.option`, as `lucky_draw` with no pile."""
        return {}

    @staticmethod
    def idle_options(rules: Rules, given: dict[str, Any]) -> dict[str, str]:
        """The options that have no effect, and why. `given` has the options that made `rules`."""
        return {}

    @abstractmethod
    def talk(self, index: int) -> Talk:
        """What the players say about `events[index]`."""

    @abstractmethod
    def note(self, seat: int) -> str:
        """What to show beside a seat's name, if anything."""

    @abstractmethod
    def summary(self) -> str:
        """Any current facts that the viewer needs but cannot see from the cards."""

    @abstractmethod
    def hand_result(self) -> Result:
        """How a hand ended. Called before the next hand's `deal` event is added to `events`."""

    @abstractmethod
    def result(self) -> Result:
        """How the game ended."""

    @abstractmethod
    def move_words(self, move: Move) -> str:
        """A move as a phrase that can follow the word "Try", such as "asking Fox for ..."."""

    @abstractmethod
    def terminal_prompt(self) -> str:
        """The prompt that tells the player what to type on their turn."""

    @abstractmethod
    def read_move(self, typed: str) -> Move:
        """The move that was typed, legal or not."""
