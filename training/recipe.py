"""A training run's settings: a game's default recipe, a TOML file over it, and overrides on top."""

import contextlib
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from parlour.core.errors import as_key, fold, one_of, quote, tidy_keys
from parlour.core.files import MEGABYTE, PathLike, first_problem, read_bytes
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.spec.catalog import game_name
from parlour.envs.spec.layout import ENCODINGS
from parlour.policies import BUILT_IN
from parlour.policies.loading import policy_file

from .seating import SELF
from .tables import Section, Tables

_CONFIGS = Path(__file__).parent.parent / "configs"
PAST = "past"
MOST_BATCHES = 64  # Each table size and deck in a mix needs its own batch of games.
MOST_STAGES = 16
_PPO_ONLY = ("belief_weight", "damaged_histories")
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


def _choice(what: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: one_of(what, value, choices))


class Recipe(Section):
    """docs/training.md explains each key."""

    version: Literal[1] = 1
    game: Annotated[str, BeforeValidator(game_name)]
    players: int = 4
    rules: dict[str, Any] = Field({})
    tables: Annotated[list[Tables], Field(max_length=200)] = Field([])
    fits_any_rules: bool = False
    encoding: Annotated[str, _choice("encoding", *ENCODINGS)] = "knowledge"
    history_length: int | None = None

    algo: Annotated[str, _choice("algo", "ppo", "maskable-ppo")] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    minutes: Positive | None = None
    steps: Annotated[int, Field(gt=0)] | None = None
    device: Annotated[str, _choice("device", "cpu", "cuda")] = "cpu"
    threads: Annotated[int, Field(ge=1, le=64)] = 2
    init: str | None = None
    width: Annotated[int, Field(ge=4, le=2048)] = 48

    opponents: dict[str, Weight] = Field({SELF: 1})
    alone: Fraction = 0
    snapshot_every: Annotated[int, Field(ge=1)] = 10
    score_reward: Weight = 1
    win_reward: Weight = 0

    teacher: str | None = None
    teacher_fade: tuple[Fraction, Fraction] = (1, 1)
    teacher_learning_rate: Positive | None = None
    belief_weight: Weight = 3
    damaged_histories: Fraction = 0
    win_chance_games: Annotated[int, Field(ge=0, le=1_000_000)] = 0

    games: Annotated[int, Field(ge=64, le=65536)] = 1024
    rollout_steps: Annotated[int, Field(ge=2, le=1024)] = 32
    learning_rate: Positive = 2e-3
    entropy: Weight = 0.033
    final_entropy: Weight = 0.003
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2

    checks: Annotated[int, Field(ge=1, le=1000)] = 20
    check_deals: Annotated[int, Field(ge=1, le=100_000)] = 250
    checkpoint_seconds: Weight = 10

    stages: dict[str, "Recipe"] = Field({})

    @field_validator("opponents")
    @classmethod
    def _tidy_names(cls, opponents: dict[str, float]) -> dict[str, float]:
        tidy = {
            fold(name) if fold(name) in (SELF, PAST, *BUILT_IN) else name: weight
            for name, weight in opponents.items()
        }
        if len(tidy) < len(opponents):
            raise ParlourError("an opponent is named twice")
        return tidy

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(self.opponents.values()):
            raise ParlourError("opponents needs at least one weight above 0")
        if not self.score_reward and not self.win_reward:
            raise ParlourError("score_reward or win_reward must be above 0")
        if self.teacher_learning_rate and not self.teacher:
            raise ParlourError("teacher_learning_rate needs a teacher")
        if (self.tables or self.teacher) and self.algo != "ppo":
            raise ParlourError("a mix of tables, or a teacher, needs the ppo algo")
        if self.teacher_fade[0] > self.teacher_fade[1]:
            raise ParlourError("teacher_fade must start before it ends")
        if (self.teacher_fade[0] < 1 or 0 < self.alone < 1) and self.algo != "ppo":
            raise ParlourError("teacher_fade, or a share for alone, needs the ppo algo")
        if len(self.batches()) > MOST_BATCHES:
            raise ParlourError(f"tables has over {MOST_BATCHES} pairs of table size and deck")
        self.layout()
        return self

    @property
    def reward(self) -> tuple[float, float]:
        return self.win_reward, self.score_reward

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """With each policy that it names, or that a stage of it does, named another way."""
        return self.model_copy(
            update={
                "init": self.init and rename(self.init),
                "teacher": self.teacher and rename(self.teacher),
                "opponents": {rename(name): weight for name, weight in self.opponents.items()},
                "stages": {name: stage.renamed(rename) for name, stage in self.stages.items()},
            }
        )

    def main_table(self) -> Rules:
        """Where strength is checked, and the only table unless `tables` lists others."""
        return Rules.of(self.game, self.players, **self.rules)

    def mix(self) -> list[tuple[Rules, float]]:
        """The tables to train at, with their weights. The seed fixes those drawn from ranges."""
        random = np.random.default_rng(self.seed)
        tables = [table for tables in self.tables for table in tables.drawn(self.game, random)]
        return tables or [(self.main_table(), 1.0)]

    def batches(self) -> list[dict[Rules, float]]:
        """The mix, in groups of one table size and deck, which can share a batch."""
        groups: dict[tuple[int, ...], dict[Rules, float]] = {}
        for rules, weight in self.mix():
            group = groups.setdefault((rules.players, *rules.deck.shape), {})
            group[rules] = group.get(rules, 0) + weight
        return list(groups.values())

    def layout(self, rules: Rules | None = None) -> Layout:
        return layout_of(rules or self.main_table(), self.encoding, self.history_length)

    def copying(self, spent: float) -> float:
        """How far the teacher takes the place of the reward, with this much of the budget spent."""
        start, end = self.teacher_fade
        if not self.teacher or spent >= end:
            return 0
        return 1 if spent <= start else (end - spent) / (end - start)

    def rate(self, spent: float) -> float:
        """The learning rate. A teacher's lessons are less noisy than rewards, so bear more."""
        extra = (self.teacher_learning_rate or self.learning_rate) - self.learning_rate
        return (self.learning_rate + self.copying(spent) * extra) * (1 - spent)


def read_settings(path: PathLike) -> dict[str, Any]:
    """A TOML file's settings. A recipe in configs/ can also be named by its stem alone."""
    shipped = {file.stem: file for file in _CONFIGS.glob("*.toml")}
    data = read_bytes(shipped.get(str(path), path), "config", MEGABYTE)
    try:
        return dict(tidy_keys(tomllib.loads(data.decode("utf-8-sig")), Recipe.model_fields))
    except UnicodeDecodeError:
        raise ParlourError(
            f"config {quote(str(path))} is not UTF-8 text: save it as UTF-8"
        ) from None
    except RecursionError:
        raise ParlourError(f"config {quote(str(path))} is nested too deeply") from None
    except ValueError as error:
        raise ParlourError(f"config {quote(str(path))}: {error}") from None


def asked_settings(game: str, config: PathLike | None, overrides: dict[str, Any]) -> dict[str, Any]:
    """What the user chose, before any defaults."""
    settings = {} if config is None else read_settings(config)
    if game_name(settings.get("game", game)) != game_name(game):
        raise ParlourError(
            f"config {quote(str(config))} is for {game_name(settings['game'])}, "
            f"not {game_name(game)}"
        )
    given = {
        key: value
        for key, value in tidy_keys(overrides, Recipe.model_fields).items()
        if value is not None
    }
    if given.keys() & {"players", "rules"}:
        settings.pop("tables", None)
    if isinstance(settings.get("rules"), dict) and isinstance(given.get("rules"), dict):
        given["rules"] = settings["rules"] | given["rules"]
    for key in given.keys() & {"init", "teacher"}:
        given[key] = os.fspath(given[key]) if isinstance(given[key], os.PathLike) else given[key]
    asked = layered(settings, given) | {"game": game_name(game)}
    if "stages" in asked:
        asked["stages"] = _whole_stages(asked["game"], asked["stages"])
    return asked


def _whole_stages(game: str, written: Any) -> dict[str, Recipe]:
    """Each stage is a recipe of its own, over the defaults."""
    if not isinstance(written, dict) or len(written) > MOST_STAGES:
        raise ParlourError(f"recipe: stages must be a table of at most {MOST_STAGES} named recipes")
    stages: dict[str, Recipe] = {}
    for label, settings in written.items():
        try:
            name = as_key(label)
            if not re.fullmatch(r"\w{1,40}", name) or name in (SELF, PAST, *BUILT_IN, *stages):
                raise ParlourError("it needs a name of its own, of at most 40 letters and digits")
            settings = tidy_keys(settings, Recipe.model_fields)
            if not isinstance(settings, dict) or settings.get("stages"):
                raise ParlourError("it must be a table of recipe keys, with no stages of its own")
            if (other := game_name(settings.get("game", game))) != game:
                raise ParlourError(f"it is for {other}, not {game}")
            stages[name] = with_defaults(asked_settings(game, None, settings), stages)
        except ParlourError as error:
            raise ParlourError(f"stage {quote(label)}: {error}") from None
    return stages


def layered(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """A budget of either kind replaces the whole budget beneath it."""
    budget = {"minutes", "steps"}
    return {
        key: value for key, value in under.items() if not (key in budget and budget & over.keys())
    } | over


def checked(settings: dict[str, Any]) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        raise ParlourError(f"recipe: {first_problem(error)}") from None
    return recipe.model_copy(update={"history_length": recipe.layout().history_length})


def with_defaults(asked: dict[str, Any], earlier: dict[str, Recipe] | None = None) -> Recipe:
    """Under what was asked lie the recipes for the game, the encoding, both, and the algo.

    A stage may start from one of the `earlier` stages, as a recipe may from one of its own.
    """
    if isinstance(asked.get("init"), str):
        with contextlib.suppress(ParlourError):  # Making the network reports a faulty file.
            stage = (earlier or asked.get("stages", {})).get(as_key(asked["init"]))
            start = stage or policy_file(asked["init"], asked["game"]).metadata
            asked = {"encoding": start.encoding, "history_length": start.history_length} | asked
    plain = checked({key: asked[key] for key in asked.keys() & {"game", "encoding", "algo"}})
    game = plain.game
    defaults: dict[str, Any] = {}
    for stem in (game, plain.encoding, f"{game}_{plain.encoding}", plain.algo.replace("-", "_")):
        if (_CONFIGS / f"{stem}.toml").is_file():
            defaults = layered(defaults, read_settings(stem))
    if asked.keys() & {"players", "rules"} or plain.algo != "ppo":
        defaults.pop("tables", None)
    if plain.algo != "ppo":
        if ignored := [key for key in _PPO_ONLY if asked.get(key)]:
            raise ParlourError(f"recipe: {ignored[0]} needs the ppo algo")
        defaults |= dict.fromkeys(_PPO_ONLY, 0)
    return checked(layered(defaults, asked))
