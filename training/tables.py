"""A recipe's `tables`: the configurations to train on, listed singly or drawn from ranges."""

import itertools
import math
import re
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from parlour.core.errors import quote, tidy_keys
from parlour.envs import ParlourError, Rules

MOST_DRAWS, MOST_VALUES, _TRIES = 200, 200, 200
_Choice = tuple[int, dict[str, Any]]  # Players and options.
_SPAN = re.compile(r"\s*(\d{1,7})\s*(?:-|\u2013|\.\.|to)\s*(\d{1,7})\s*")


def _values(given: Any) -> Any:
    """A list of values, from a list, one value, or a span of whole numbers such as "2-8"."""
    span = _SPAN.fullmatch(given) if isinstance(given, str) else None
    if not span:
        return given if isinstance(given, list | tuple) else [given]
    values = range(int(span[1]), int(span[2]) + 1)
    if not 0 < len(values) <= MOST_VALUES:
        raise ParlourError(
            f"{quote(given)} must run upward, and span {MOST_VALUES} numbers at most"
        )
    return list(values)


NULL = "null"  # TOML has no None, which some options take, so a recipe spells it as this string.
_Option = Annotated[Any, BeforeValidator(lambda value: None if value == NULL else value)]
Options = dict[str, _Option]
_Range = Field(min_length=1, max_length=MOST_VALUES), BeforeValidator(_values)


class Section(BaseModel):
    """A part of a recipe, whose keys are accepted in any letter case and spacing."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        return tidy_keys(fields, cls.model_fields)


class Tables(Section):
    """Every combination of `players` and the values in `vary`, up to `draws` of them."""

    players: Annotated[list[int], *_Range] = Field([4])
    rules: Options = Field({})
    vary: dict[str, Annotated[list[_Option], *_Range]] = Field({})
    draws: Annotated[int, Field(ge=1, le=MOST_DRAWS)] = 16
    weight: Annotated[float, Field(gt=0)] = 1

    def drawn(self, game: str, random: np.random.Generator) -> list[tuple[Rules, float]]:
        """Configurations that share the weight equally. Unplayable combinations are skipped."""
        by_size = [self._playable(game, players, random) for players in self.players]
        in_turns = itertools.chain.from_iterable(itertools.zip_longest(*by_size))
        options = [table for table in in_turns if table][: max(self.draws, len(self.players))]
        if not options:
            first = {name: values[0] for name, values in self.vary.items()}
            options = [(self.players[0], self.rules | first)]  # `Rules.of` will say why it fails.
        tables = [Rules.of(game, players, **chosen) for players, chosen in options]
        self._check_values(game, options)
        return [(rules, self.weight / len(tables)) for rules in tables]

    def _playable(self, game: str, players: int, random: np.random.Generator) -> list[_Choice]:
        Rules.of(game, players)
        combinations = math.prod(map(len, self.vary.values()))
        if combinations >= 2**63:
            raise ParlourError("vary has too many combinations")
        found: list[_Choice] = []
        for number in random.choice(combinations, min(combinations, _TRIES + self.draws), False):
            options = dict(self.rules)
            for name, values in self.vary.items():
                number, place = divmod(number, len(values))
                options[name] = values[place]
            if len(found) < self.draws and not _refusal(game, players, options):
                found.append((players, options))
        return found

    def _check_values(self, game: str, drawn: list[_Choice]) -> None:
        """Refuse a value that fits no configuration. Skipping it would hide a typing mistake."""
        bare: list[_Choice] = [(players, self.rules) for players in self.players]
        for name, values in self.vary.items():
            for value in values:
                tried = (
                    _refusal(game, players, options | {name: value})
                    for players, options in (*bare, *drawn)
                )
                if (refusal := next(tried)) and all(tried):
                    raise refusal


def _refusal(game: str, players: int, options: dict[str, Any]) -> ParlourError | None:
    try:
        Rules.of(game, players, **options)
    except ParlourError as error:
        return error
    return None
