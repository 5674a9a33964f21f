"""A training run's settings: a game's default recipe, a TOML file over it, and overrides on top."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.errors import fold, one_of, quote, tidy_keys
from parlour.envs.files import MEGABYTE, PathLike, first_problem, read_bytes
from parlour.envs.layout import ENCODINGS, HISTORY_LENGTH
from parlour.envs.rules import game_name
from parlour.policies import BUILT_IN

_CONFIGS = Path(__file__).parent.parent / "configs"
SELF, PAST = "self", "past"
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


def _choice(what: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: one_of(what, value, choices))


class _Section(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        return tidy_keys(fields, cls.model_fields)


class Table(_Section):
    players: int = 4
    rules: dict[str, Any] = {}
    weight: Positive = 1


class Recipe(_Section):
    """docs/training.md explains each key."""

    version: Literal[1] = 1
    game: Annotated[str, BeforeValidator(game_name)]
    players: int = 4
    rules: dict[str, Any] = {}
    tables: Annotated[list[Table], Field(max_length=200)] = []
    fits_any_rules: bool = False
    encoding: Annotated[str, _choice("encoding", *ENCODINGS)] = "knowledge"
    history_length: int = HISTORY_LENGTH

    algo: Annotated[str, _choice("algo", "ppo", "maskable-ppo")] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    minutes: Positive | None = None
    steps: Annotated[int, Field(gt=0)] | None = None
    device: Annotated[str, _choice("device", "cpu", "cuda")] = "cpu"
    threads: Annotated[int, Field(ge=1, le=64)] = 2
    init: str | None = None
    width: Annotated[int, Field(ge=4, le=2048)] = 48

    opponents: dict[str, Weight] = {SELF: 1}
    alone: bool = False
    snapshot_every: Annotated[int, Field(ge=1)] = 10
    score_reward: Weight = 1
    win_reward: Weight = 0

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
        if self.tables and (self.algo != "ppo" or self.encoding != "knowledge"):
            raise ParlourError("a mix of tables needs the ppo algo and the knowledge encoding")
        self.mix()
        self.layout()
        return self

    @property
    def reward(self) -> tuple[float, float]:
        return self.win_reward, self.score_reward

    def main_table(self) -> Rules:
        """Where strength is checked, and the only table unless `tables` lists others."""
        return Rules.of(self.game, self.players, **self.rules)

    def mix(self) -> list[tuple[Rules, float]]:
        tables = [
            (Rules.of(self.game, table.players, **table.rules), table.weight)
            for table in self.tables
        ]
        return tables or [(self.main_table(), 1.0)]

    def layout(self) -> Layout:
        return layout_of(self.main_table(), self.encoding, self.history_length)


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
    if "init" in given:
        given["init"] = str(given["init"])
    return layered(settings, given) | {"game": game_name(game)}


def layered(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """A budget of either kind replaces the whole budget beneath it."""
    budget = {"minutes", "steps"}
    return {
        key: value for key, value in under.items() if not (key in budget and budget & over.keys())
    } | over


def checked(settings: dict[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise ParlourError(f"recipe: {first_problem(error)}") from None


def with_defaults(asked: dict[str, Any]) -> Recipe:
    defaults = read_settings(asked["game"])
    if fold(str(asked.get("algo"))) == "maskable ppo":
        defaults |= read_settings("maskable_ppo")
    return checked(layered(defaults, asked))
