"""A training run's settings: a game's default recipe, a TOML file over it, and overrides on top."""

import contextlib
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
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
from parlour.policies.loading import names_file, policy_file
from parlour.policies.policy_file import Metadata

from .tables import Section, Tables

_CONFIGS = Path(__file__).parent.parent / "configs"
SELF, PAST = "self", "past"
MOST_BATCHES = 64  # Each table size and deck in a mix needs its own batch of games.
STAGES, MOST_STAGES = Path("stages"), 16
_STAGE_NAME = r"^\w{1,40}$"
_FEW_ROLLOUTS, _FEWEST_GAMES_A_THREAD = 20, 8
COUNTING = "counting"
_NETWORKS, _READ_EVENTS = (COUNTING, "mlp", "gru", "transformer"), ("gru", "transformer")
_PICKS_DEFAULTS = ("game", "encoding", "algo", "network", "canonical")
MAY_CHANGE_ON_RESUME = ("minutes", "steps", "checks", "device")
Config = PathLike | Mapping[str, Any] | None
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


def _choice(what: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: one_of(what, value, choices))


def _label(value: Any, number: str = "") -> Any:
    """What is stored in place of a Python object, such as a user's bot."""
    if value is None or isinstance(value, str):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}{number}>"


def _labelled(opponents: dict[Any, float]) -> dict[str, float]:
    return {_label(bot, f" #{i}"): weight for i, (bot, weight) in enumerate(opponents.items(), 1)}


class Population(Section):
    """Other networks, trained for the learner to play against. By default there are none."""

    seeds: Annotated[int, Field(ge=0, le=MOST_STAGES)] = 0
    exploiters: Annotated[int, Field(ge=0, le=MOST_STAGES)] = 0
    budget: Annotated[float, Field(gt=0, le=10)] = 0.25
    share: Annotated[float, Field(gt=0, le=1)] = 0.5

    def __bool__(self) -> bool:
        return bool(self.seeds or self.exploiters)

    @property
    def seed_folders(self) -> list[Path]:
        return [Path("population", f"seed{index + 1}") for index in range(self.seeds)]

    @property
    def exploiter_folders(self) -> list[Path]:
        return [Path("population", f"exploiter{index + 1}") for index in range(self.exploiters)]


class Recipe(Section):
    """The docs explain each key. Its `model_fields_set` are those that were asked for."""

    version: Literal[1] = 1
    game: Annotated[str, BeforeValidator(game_name)]
    players: int = 4
    rules: dict[str, Any] = Field({})
    tables: Annotated[list[Tables], Field(max_length=200)] = Field([])
    fits_any_rules: bool = False
    encoding: Annotated[str, _choice("encoding", *ENCODINGS)] = "knowledge"
    history_length: int | None = None
    canonical: bool = False

    algo: Annotated[str, _choice("algo", "ppo", "maskable-ppo")] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    minutes: Positive | None = None
    steps: Annotated[int, Field(gt=0)] | None = None
    device: Annotated[str, _choice("device", "cpu", "cuda")] = "cpu"
    threads: Annotated[int, Field(ge=1, le=64)] = 2
    init: str | None = None
    network: str = COUNTING
    width: Annotated[int, Field(ge=4, le=2048)] = 48

    opponents: Annotated[dict[Any, Weight], PlainSerializer(_labelled)] = Field({SELF: 1})
    population: Population = Population()
    alone: Fraction = 0
    snapshot_every: Annotated[int, Field(ge=1)] = 10
    score_reward: Weight = 1
    win_reward: Weight = 0

    teacher: Annotated[Any, PlainSerializer(_label)] = None
    teacher_fade: tuple[Fraction, Fraction] = (1, 1)
    teacher_learning_rate: Positive | None = None
    belief_weight: Weight = 3
    damaged_histories: Fraction = 0
    win_chance_games: Annotated[int, Field(ge=0, le=1_000_000)] = 0

    games: Annotated[int, Field(ge=_FEWEST_GAMES_A_THREAD, le=65536)] = 1024
    rollout_steps: Annotated[int, Field(ge=2, le=1024)] = 32
    optimizer: Annotated[str, _choice("optimizer", "adam", "soap")] = "adam"
    learning_rate: Positive = 2e-3
    entropy: Weight = 0.033
    final_entropy: Weight = 0.003
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2

    checks: Annotated[int, Field(ge=1, le=1000)] = 20
    check_deals: Annotated[int, Field(ge=1, le=100_000)] = 250
    checkpoint_seconds: Weight = 10

    stages: dict[Annotated[str, Field(pattern=_STAGE_NAME)], "Recipe"] = Field({})

    @field_validator("network")
    @classmethod
    def _tidy_network(cls, name: str) -> str:
        return name.strip() if ":" in name else one_of("network", name, _NETWORKS)

    @field_validator("opponents")
    @classmethod
    def _tidy_names(cls, opponents: dict[Any, float]) -> dict[Any, float]:
        def tidy_name(bot: Any) -> Any:
            if isinstance(bot, str) and fold(bot) in (SELF, PAST, *BUILT_IN):
                return fold(bot)
            return os.fspath(bot) if isinstance(bot, os.PathLike) else bot

        tidy = {tidy_name(bot): weight for bot, weight in opponents.items()}
        if len(tidy) < len(opponents):
            raise ParlourError("an opponent is named twice")
        return tidy

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(self.opponents.values()):
            raise ParlourError("opponents needs at least one weight above 0")
        if not self.score_reward and not self.win_reward:
            raise ParlourError("score_reward or win_reward must be above 0")
        if self.teacher_fade[0] > self.teacher_fade[1]:
            raise ParlourError("teacher_fade must start before it ends")
        if len(self.batches()) > MOST_BATCHES:
            raise ParlourError(f"tables has over {MOST_BATCHES} pairs of table size and deck")
        self.layout()
        return self

    @property
    def reward(self) -> tuple[float, float]:
        return self.win_reward, self.score_reward

    @property
    def has_history(self) -> bool:
        return self.encoding in ("events", "history")

    @property
    def imports_network(self) -> bool:
        return self.network not in _NETWORKS

    @property
    def parts(self) -> list["Recipe"]:
        return [*self.stages.values(), self]

    @property
    def folders(self) -> list[Path]:
        """Those of the other runs that it makes, from its own."""
        stages = {STAGES / name: stage for name, stage in self.stages.items()}
        inner = [folder / own for folder, stage in stages.items() for own in stage.folders]
        return [*stages, *inner, *self.population.seed_folders, *self.population.exploiter_folders]

    @property
    def needs_gpu(self) -> bool:
        return any(part.device == "cuda" for part in self.parts)

    def with_keys_set(self, keys: Iterable[str]) -> Self:
        """The same values, with only these keys counted as set."""
        return self.model_construct(set(keys), **dict(self))

    def policies_met(self) -> list[Any]:
        """The teacher, and the opponents other than the learner's own selves."""
        opponents = [name for name, weight in self.opponents.items() if weight]
        others = [name for name in opponents if name not in (SELF, PAST)]
        return [self.teacher, *others] if self.teacher else others

    def files_read(self, replaced: Path | None = None) -> list[str]:
        """The policy files that it or its stages name, but for an `init` that is `replaced`."""
        starts = [part.init for part in self.parts if part.init]
        names = [name for name in starts if Path(name).resolve() != replaced]
        names += [name for part in self.parts for name in part.policies_met()]
        return [name for name in names if as_key(name) not in self.stages and names_file(name)]

    def with_paths(self, files: Mapping[str, Path]) -> Self:
        """With a path in place of each policy that `files` has, by its name or as a stage."""

        def locate(name: Any) -> Any:
            path = isinstance(name, str) and (files.get(name) or files.get(as_key(name)))
            return str(path) if path else name

        init, teacher = locate(self.init), locate(self.teacher)
        opponents = {locate(name): weight for name, weight in self.opponents.items()}
        return self.model_copy(update={"init": init, "teacher": teacher, "opponents": opponents})

    def rollouts_in(self, steps: int) -> int:
        return math.ceil(steps / (self.games * self.rollout_steps))

    def fitted_to(self, steps: int) -> Self:
        """The recipe with rollouts that suit this many remaining steps.

        Rollouts shrink if they would overshoot the budget, or if there would be too few of them
        for the checks and the exploiters. Fitting the result again does not change it.
        """
        if steps <= 0:
            return self
        events = max(self.checks, self.population.exploiters + 1)
        needed, rollouts = (
            math.ceil(events * steps / (self.steps or steps)),
            self.rollouts_in(steps),
        )
        if rollouts > _FEW_ROLLOUTS and rollouts >= needed:
            return self
        # Rounding the sizes up can lose a rollout, so aim for more until there are enough.
        for count in range(max(rollouts, needed), 2 * max(rollouts, needed) + 1):
            each = math.ceil(steps / (count * self.rollout_steps * self.threads))
            games = min(self.games, self.threads * max(each, _FEWEST_GAMES_A_THREAD))
            length = max(2, math.ceil(steps / (count * games)))
            smaller = self.model_copy(update={"games": games, "rollout_steps": length})
            if smaller.rollouts_in(steps) >= needed:
                break
        unchanged = (games, length) == (self.games, self.rollout_steps)
        return self if unchanged else smaller.fitted_to(steps)

    def as_run(self) -> Self:
        """The values that an uninterrupted run uses. These are what a run records."""
        used = self.fitted_to(self.steps or 0)
        checks = min(self.checks, used.rollouts_in(self.steps)) if self.steps else self.checks
        stages = {name: stage.as_run() for name, stage in self.stages.items()}
        return used.model_copy(update={"checks": checks, "stages": stages})

    def stated(self) -> dict[str, Any]:
        """The keys that have an effect, as JSON values. The recipe must have been checked."""
        return self.as_run().model_dump(mode="json", exclude_unset=True)

    def metadata(self, any_deck: bool = False, **more: Any) -> Metadata:
        """That of the policy file which it makes."""
        tables, decks = [rules for rules, _ in self.mix()], {"decks": None} if any_deck else {}
        return Metadata.of(tables, self.layout(), self.fits_any_rules, **decks, **more)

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
        return layout_of(
            rules or self.main_table(), self.encoding, self.history_length, self.canonical
        )

    def copying(self, spent: float) -> float:
        """How far the teacher takes the place of the reward, with this much of the budget spent."""
        start, end = self.teacher_fade
        if not self.teacher or spent >= end:
            return 0
        return 1 if spent <= start else (end - spent) / (end - start)

    def entropy_weight(self, spent: float) -> float:
        return self.entropy + spent * (self.final_entropy - self.entropy)

    def rate(self, spent: float) -> float:
        """The learning rate. Copying a teacher is less noisy than rewards are, so bears more."""
        extra = (self.teacher_learning_rate or self.learning_rate) - self.learning_rate
        return (self.learning_rate + self.copying(spent) * extra) * (1 - spent)


def read_settings(path: Config) -> dict[str, Any]:
    """The settings in a dict or a TOML file. A recipe in configs/ can be named by its stem."""
    if path is None or isinstance(path, Mapping):
        return dict(tidy_keys(path or {}, Recipe.model_fields))
    shipped = {file.stem: file for file in _CONFIGS.glob("*.toml")}
    data = read_bytes(shipped.get(str(path), path), "config", MEGABYTE)
    try:
        return dict(tidy_keys(tomllib.loads(data.decode("utf-8-sig")), Recipe.model_fields))
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text: save it as UTF-8"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise ParlourError(f"config {quote(str(path))}: {problem}")


def exploit_settings(victim: str, from_weights: bool) -> dict[str, Any]:
    """Those of a best response to one policy, which starts from its weights or from scratch."""
    settings = read_settings("exploit_from_weights" if from_weights else "exploit")
    return settings | {"opponents": {victim: 1}} | ({"init": victim} if from_weights else {})


def asked_settings(game: str, config: Config, overrides: dict[str, Any]) -> dict[str, Any]:
    """What the user chose, before any defaults."""
    game, settings = game_name(game), read_settings(config)
    if (other := game_name(settings.get("game", game))) != game:
        raise ParlourError(f"config {quote(str(config))} is for {other}, not {game}")
    given = {key: value for key, value in read_settings(overrides).items() if value is not None}
    if given.keys() & {"players", "rules"}:
        settings.pop("tables", None)
    if isinstance(settings.get("rules"), dict) and isinstance(given.get("rules"), dict):
        given["rules"] = settings["rules"] | given["rules"]
    asked = layered(settings, given) | {"game": game}
    asked |= {key: os.fspath(path) for key, path in asked.items() if isinstance(path, os.PathLike)}
    if "stages" in asked:
        asked["stages"] = _whole_stages(game, asked["stages"])
    return asked


def _whole_stages(game: str, written: Any) -> dict[str, Recipe]:
    """Each stage is a recipe of its own, over the defaults."""
    if not isinstance(written, dict) or len(written) > MOST_STAGES:
        raise ParlourError(f"recipe: stages must be a table of at most {MOST_STAGES} named recipes")
    stages: dict[str, Recipe] = {}
    for label, settings in written.items():
        with naming(f"stage {quote(label)}"):
            name = as_key(label)
            if not re.match(_STAGE_NAME, name) or name in (SELF, PAST, *BUILT_IN, *stages):
                raise ParlourError("it needs a name of its own, of at most 40 letters and digits")
            settings = tidy_keys(settings, Recipe.model_fields)
            if not isinstance(settings, dict) or settings.get("stages"):
                raise ParlourError("it must be a table of recipe keys, with no stages of its own")
            if (other := game_name(settings.get("game", game))) != game:
                raise ParlourError(f"it is for {other}, not {game}")
            stages[name] = with_defaults(asked_settings(game, None, settings), stages)
    return stages


@contextlib.contextmanager
def naming(part: str) -> Iterator[None]:
    """Say which part of a larger job an error is in."""
    try:
        yield
    except ParlourError as error:
        raise ParlourError(f"{part}: {error}") from None


def layered(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """A budget of either kind replaces the whole budget beneath it."""
    budget = {"minutes", "steps"}
    return {
        key: value for key, value in under.items() if not (key in budget and budget & over.keys())
    } | over


def _validated(settings: dict[str, Any]) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        raise ParlourError(f"recipe: {first_problem(error)}") from None
    return recipe.model_copy(update={"history_length": recipe.layout().history_length})


def with_defaults(
    asked: dict[str, Any], earlier: dict[str, Recipe] | None = None, own_network: bool = False
) -> Recipe:
    """Under what was asked lie the recipes for the game, the encoding, the network and the algo.

    A stage may start from one of the `earlier` stages, as a recipe may from one of its own.
    """
    defaults: dict[str, Any] = {}
    if isinstance(asked.get("init"), str):
        with contextlib.suppress(ParlourError):  # Making the network reports a faulty file.
            stage = (earlier or asked.get("stages", {})).get(as_key(asked["init"]))
            start: Any = stage or policy_file(asked["init"], asked["game"]).metadata
            defaults = {"encoding": start.encoding, "history_length": start.history_length}
            defaults["canonical"] = bool(start.canonical)
            defaults["network"] = stage.network if stage else network_named_in(start)
    kind = _validated(defaults | {key: asked[key] for key in asked.keys() & _PICKS_DEFAULTS})
    defaults.setdefault("network", "mlp" if kind.canonical else COUNTING)
    encoding = "events" if kind.network in _READ_EVENTS else kind.encoding
    defaults.setdefault("encoding", encoding)
    counts = not own_network and as_key((defaults | asked)["network"]) == COUNTING
    for_network = f"{kind.game}_{COUNTING if counts else 'learned'}"
    algo = as_key(kind.algo)
    for stem in (kind.game, encoding, for_network, algo, f"{for_network}_{algo}"):
        if (_CONFIGS / f"{stem}.toml").is_file():
            defaults = layered(defaults, read_settings(stem))
    recipe = _validated(layered(defaults, asked))
    if (
        recipe.steps and "checks" not in asked
    ):  # The default must not shrink a short run's rollouts.
        checks = min(recipe.checks, recipe.rollouts_in(recipe.steps))
        recipe = recipe.model_copy(update={"checks": checks})
    return recipe.with_keys_set(asked)


def network_named_in(metadata: Metadata) -> str:
    """Which of our networks a policy file holds. A name in a file is never imported."""
    name = metadata.recipe.get("network")
    return name if name in _NETWORKS else "mlp" if metadata.canonical else COUNTING


def resumed(stored: Recipe, asked: dict[str, Any]) -> Recipe:
    """A checkpoint's recipe with a new budget or device. Any other change is refused."""
    before, recorded = stored.model_dump(), stored.as_run().model_dump()
    recipe = _validated(layered(before, asked))
    for key, value in recipe.model_dump().items():
        if value not in (before[key], recorded[key]) and key not in MAY_CHANGE_ON_RESUME:
            raise ParlourError(
                f"this run has {key} = {quote(before[key])}, and cannot resume with {quote(value)}"
            )
    return recipe
