"""What a rule set supplies so that a person can play it."""

from abc import ABC, abstractmethod

from parlour.envs import Game, Rules
from parlour.envs.notation import Event
from parlour.envs.spec import Move

from .results import Result

Talk = list[tuple[int, str]]
"""What is said, and by which seat."""


class Narrator(ABC):
    """Follows one game as `viewer` sees it, and puts it into words.

    Attributes:
        events: Each also has its `turn`: how many moves had been made.
        hand_results: By the index of the next hand's deal.
    """

    def __init__(self, game: Game, names: list[str], viewer: int | None) -> None:
        self.game, self.rules, self.names, self.viewer = game, game.rules, names, viewer
        self.events: list[Event] = []
        self.hand_results: dict[int, Result] = {}
        self.follow(0)

    def follow(self, turn: int) -> None:
        """Take in the events of the latest move."""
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
        """Paragraphs that hold under these very rules."""

    @abstractmethod
    def talk(self, index: int) -> Talk:
        """What is said at one of `events`."""

    @abstractmethod
    def note(self, seat: int) -> str:
        """What to show beside a seat's name, if anything."""

    @abstractmethod
    def hand_result(self) -> Result:
        """How a hand ended. Called as the next is dealt, before its events are added."""

    @abstractmethod
    def result(self) -> Result:
        """How the game ended."""

    @abstractmethod
    def suggestion(self, move: Move) -> str:
        """A hint's move, as a sentence."""

    @abstractmethod
    def terminal_prompt(self) -> str:
        """What to type on one's turn."""

    @abstractmethod
    def read_move(self, typed: str) -> Move:
        """The move that was typed, legal or not."""
