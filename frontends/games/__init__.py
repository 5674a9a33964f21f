"""What a person is told and types at each rule set's table: one module each, named after it."""

import importlib.util
from typing import TYPE_CHECKING, Protocol, cast

from parlour.envs import ParlourError, Rules
from parlour.envs.spec import Move
from parlour.frontends.results import Result

if TYPE_CHECKING:
    from parlour.frontends.hosted_game import HostedGame

Talk = list[tuple[int, str]]
"""What is said, and by which seat."""


class Wording(Protocol):
    def aim(self, rules: Rules) -> str:
        """The game in one short sentence."""

    def how_to_play(self, rules: Rules) -> list[str]:
        """Paragraphs that hold at this very table."""

    def talk(self, hosted: "HostedGame", index: int) -> Talk:
        """What is said at one of `hosted.events`."""

    def note(self, hosted: "HostedGame", seat: int) -> str:
        """What to show beside a seat's name, if anything."""

    def hand_result(self, hosted: "HostedGame") -> Result:
        """How a hand ended. Called as the next is dealt, before its events are added."""

    def result(self, hosted: "HostedGame") -> Result:
        """How the game ended."""

    def suggestion(self, hosted: "HostedGame", move: Move) -> str:
        """A hint's move, as a sentence."""

    def terminal_prompt(self, hosted: "HostedGame") -> str:
        """What to type on one's turn."""

    def read_move(self, hosted: "HostedGame", typed: str) -> Move:
        """The move that was typed, legal or not."""


def has_table(rules: Rules) -> bool:
    """A new rule set can be trained on before anyone has written its words."""
    return importlib.util.find_spec(f".{rules.spec.rule_set}", __name__) is not None


def wording_of(rules: Rules) -> Wording:
    if not has_table(rules):
        raise ParlourError(
            f"{rules.game} has no table yet: it needs frontends/games/{rules.spec.rule_set}.py"
        )
    return cast(Wording, importlib.import_module(f".{rules.spec.rule_set}", __name__))
