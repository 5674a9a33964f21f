"""The text that a person reads and types, for each rule set."""

from parlour.envs import ParlourError, Rules

from .asking import AskingNarrator
from .narrator import Narrator
from .sevens import SevensNarrator

NARRATORS: dict[str, type[Narrator]] = {"asking": AskingNarrator, "sevens": SevensNarrator}
"""By rule set. A game that is missing here can be used for training, but not played by a person."""


def narrator_of(rules: Rules) -> type[Narrator]:
    if (rule_set := rules.spec.rule_set) not in NARRATORS:
        raise ParlourError(
            f"{rules.game} has no text interface. Only the built-in games work with "
            "parlour play, the web table and TextBot"
        )
    return NARRATORS[rule_set]
