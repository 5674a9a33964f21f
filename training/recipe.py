"""A run's settings. The user's file and flags override a preset, which overrides the defaults."""

import contextlib
import functools
import math
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from parlour.core.errors import as_key, fold, one_of, quote, tidy_keys
from parlour.core.files import MEGABYTE, PathLike, first_problem, read_bytes
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.spec.catalog import INSTALLED, game_name, spec_of
from parlour.envs.spec.layout import ENCODINGS
from parlour.envs.spec.rules import usual_rules
from parlour.envs.step import reward_weights
from parlour.policies import BUILT_IN
from parlour.policies.loading import names_file, policy_file
from parlour.policies.policy_file import Metadata

from .tables import Options, Section, Tables

_CONFIGS = Path(__file__).parent.parent / "configs"
SELF, PAST = "self", "past"
MOST_BATCHES = 64  # Each player count and deck in a mix needs its own batch of games.
STAGES, MOST_STAGES = Path("stages"), 16
_STAGE_NAME = r"^\w{1,40}$"
_FEW_ROLLOUTS, _FEWEST_GAMES_A_THREAD = 20, 8
_ANY_THREADS = {"stages": {"__all__": {"threads"}}}  # A stored stage has the threads that it used.
COUNTING, FITTED = "counting", "reduced to fit steps"
_NETWORKS, _READ_EVENTS = (
    (COUNTING, "mlp", "residual", "gru", "transformer"),
    ("gru", "transformer"),
)
_SELECT_PRESET = ("game", "encoding", "algo", "network", "canonical")
MAY_CHANGE_ON_RESUME = ("minutes", "steps", "checks", "device", "rollouts", "cuda_graphs")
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
    seed_settings: dict[str, Any] = Field({})
    exploiter_settings: dict[str, Any] = Field({})

    def __bool__(self) -> bool:
        return bool(self.seeds or self.exploiters)

    @property
    def seed_folders(self) -> list[Path]:
        return [Path("population", f"seed{index + 1}") for index in range(self.seeds)]

    @property
    def exploiter_folders(self) -> list[Path]:
        return [Path("population", f"exploiter{index + 1}") for index in range(self.exploiters)]


class Recipe(Section):
    """A run's settings, which docs/reference/recipes.md explains.

    `model_fields_set` holds the keys that the user asked for or, once the recipe has been checked,
    the keys that have an effect. A checkpoint that lacks a key gets the default given here, so a
    default must keep the behaviour from before its key existed.
    """

    _sources: dict[str, str] = PrivateAttr({})

    version: Literal[1] = 1
    game: Annotated[str, BeforeValidator(game_name)]
    players: int = 4
    rules: Options = Field({})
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
    rollouts: Annotated[str, _choice("rollouts", "auto", "tensor_batch", "collector")] = "auto"
    cuda_graphs: bool = True
    mixed_precision: bool = False
    threads: Annotated[int, Field(ge=1, le=64)] = 2
    init: str | None = None
    network: str = COUNTING
    width: Annotated[int, Field(ge=4, le=2048)] = 48
    depth: Annotated[int, Field(ge=1, le=32)] = 5

    opponents: Annotated[dict[Any, Weight], PlainSerializer(_labelled)] = Field({SELF: 1})
    population: Population = Population()
    alone: Fraction = 0
    snapshot_every: Annotated[int, Field(ge=1)] = 10
    score_reward: Weight = 1
    win_reward: Weight = 0
    reward_function: Annotated[Any, PlainSerializer(_label)] = None

    teacher: Annotated[Any, PlainSerializer(_label)] = None
    teacher_fade: tuple[Fraction, Fraction] = (1, 1)
    teacher_learning_rate: Positive | None = None
    belief_weight: Weight = 3
    damaged_histories: Fraction = 0
    win_chance_games: Annotated[int, Field(ge=0, le=1_000_000)] = 0

    games: Annotated[int, Field(ge=_FEWEST_GAMES_A_THREAD, le=262144)] = 1024
    rollout_steps: Annotated[int, Field(ge=2, le=1024)] = 32
    optimizer: Annotated[str, _choice("optimizer", "adam", "soap", "muon")] = "adam"
    learning_rate: Positive = 2e-3
    warmup: Fraction = 0
    entropy: Weight = 0.033
    final_entropy: Weight = 0.003
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2
    keep_fraction: Annotated[float, Field(gt=0, le=1)] = 1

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
            raise ParlourError(f"tables has over {MOST_BATCHES} pairs of player count and deck")
        self.layout()
        return self

    @property
    def reward(self) -> Any:
        """A pair of weights or a function, as a batch takes it."""
        return self.reward_function or (self.win_reward, self.score_reward)

    @property
    def baseline(self) -> str:
        """The opponent in checks."""
        return "expert" if spec_of(self.game).has_expert else "random"

    @property
    def has_objects(self) -> bool:
        given = self.reward_function or "", *self.policies_met()
        return not all(isinstance(value, str) for value in given)

    @property
    def has_history(self) -> bool:
        return self.encoding in ("events", "history")

    @property
    def imports_network(self) -> bool:
        return self.network not in _NETWORKS

    @property
    def uses_own_code(self) -> bool:
        """Whether it runs a user's Python code, which another process may not be able to load."""
        imported = any(":" in str(name) for name in (self.network, *self.policies_met()))
        return imported or self.has_objects or self.game not in INSTALLED

    @property
    def parts(self) -> list["Recipe"]:
        return [*self.stages.values(), self]

    @property
    def folders(self) -> list[Path]:
        """The folders of its stages and population, relative to the run's folder."""
        stages = {STAGES / name: stage for name, stage in self.stages.items()}
        inner = [folder / own for folder, stage in stages.items() for own in stage.folders]
        return [*stages, *inner, *self.population.seed_folders, *self.population.exploiter_folders]

    @property
    def needs_gpu(self) -> bool:
        return any(part.device == "cuda" for part in self.parts)

    @property
    def sources(self) -> dict[str, str]:
        """Where the value of each key came from, or why it has no effect."""
        return dict.fromkeys(Recipe.model_fields, "default") | self._sources

    def noting(self, sources: Mapping[str, str], keys_set: Iterable[str] | None = None) -> Self:
        """The same values, with more `sources` and, if given, other `model_fields_set`."""
        keys = self.model_fields_set if keys_set is None else keys_set
        noted = self.model_construct(set(keys), **dict(self))
        noted._sources = {**self._sources, **sources}
        return noted

    def policies_met(self) -> list[Any]:
        """The teacher, and the opponents other than `self` and `past`."""
        opponents = [name for name, weight in self.opponents.items() if weight]
        others = [name for name in opponents if name not in (SELF, PAST)]
        return [self.teacher, *others] if self.teacher else others

    def files_read(self, replaced: Collection[Path] = ()) -> list[str]:
        """The policy files that it or its stages name, except an `init` that is `replaced`."""
        starts = [part.init for part in self.parts if part.init]
        names = [name for name in starts if Path(name).resolve() not in replaced]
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
        """The metadata of the policy file that it makes."""
        tables, decks = [rules for rules, _ in self.mix()], {"decks": None} if any_deck else {}
        return Metadata.of(tables, self.layout(), self.fits_any_rules, **decks, **more)

    def main_table(self) -> Rules:
        """The configuration for checks. It is also the one to train on, if `tables` is empty."""
        return Rules.of(self.game, self.players, **self.rules)

    def mix(self) -> list[tuple[Rules, float]]:
        """The configurations to train on, with their weights. The seed fixes any random ones."""
        random = np.random.default_rng(self.seed)
        tables = [table for tables in self.tables for table in tables.drawn(self.game, random)]
        return tables or [(self.main_table(), 1.0)]

    def batches(self) -> list[dict[Rules, float]]:
        """The mix, in groups of one player count and deck, which can share a batch."""
        groups: dict[tuple[int, ...], dict[Rules, float]] = {}
        for rules, weight in self.mix():
            group = groups.setdefault((rules.players, *rules.deck.shape), {})
            group[rules] = group.get(rules, 0) + weight
        return list(groups.values())

    def layout(self, rules: Rules | None = None) -> Layout:
        return layout_of(
            rules or self.main_table(), self.encoding, self.history_length, self.canonical
        )

    def distillation_weight(self, progress: float) -> float:
        """The weight of the teacher's loss against PPO's, after this share of the budget."""
        start, end = self.teacher_fade
        if not self.teacher or progress >= end:
            return 0
        return 1 if progress <= start else (end - progress) / (end - start)

    def entropy_weight(self, progress: float) -> float:
        return self.entropy + progress * (self.final_entropy - self.entropy)

    def learning_rate_at(self, progress: float) -> float:
        """Distillation tolerates a higher learning rate than PPO, so it can have its own."""
        extra = (self.teacher_learning_rate or self.learning_rate) - self.learning_rate
        rate = (self.learning_rate + self.distillation_weight(progress) * extra) * (1 - progress)
        return rate * min(1, 0.05 + 0.95 * progress / self.warmup) if self.warmup else rate


KEYS = (*Recipe.model_fields, "preset", "reward")


@functools.cache
def presets() -> tuple[list[dict[str, str]], dict[str, dict[str, Any]]]:
    """The rows that select a preset, and the settings of each preset by name."""
    tables = tomllib.loads((_CONFIGS / "presets.toml").read_text(encoding="utf-8"))
    return tables.pop("selection"), tables


def read_settings(config: Config) -> dict[str, Any]:
    """The settings in a dict or a TOML file. A preset or a recipe in configs/ can be named."""
    if config is None or isinstance(config, Mapping):
        settings = dict(tidy_keys(config or {}, KEYS))
        if (reward := settings.pop("reward", None)) is None:
            return settings
        if settings.keys() & {"win_reward", "score_reward"}:
            raise ParlourError("give either reward, or win_reward and score_reward")
        if callable(reward):
            return settings | {"reward_function": reward}
        return settings | dict(
            zip(("win_reward", "score_reward"), reward_weights(reward), strict=True)
        )
    if config in presets()[1]:
        return {"preset": config}
    shipped = {file.stem: file for file in _CONFIGS.glob("*.toml")}
    data = read_bytes(shipped.get(str(config), config), "config", MEGABYTE)
    try:
        return read_settings(tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text: save it as UTF-8"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise ParlourError(f"config {quote(str(config))}: {problem}")


def exploit_settings(victim: str, from_weights: bool) -> dict[str, Any]:
    """The settings of a best response, which starts from the victim's weights or from scratch."""
    settings = read_settings("exploit_from_weights" if from_weights else "exploit")
    return settings | {"opponents": {victim: 1}} | ({"init": victim} if from_weights else {})


def asked_settings(game: str, config: Config, overrides: dict[str, Any]) -> dict[str, Any]:
    """The user's file with their flags over it. A key such as `population.share` sets one entry."""
    entries = {key: value for key, value in overrides.items() if "." in key}
    whole = read_settings({key: overrides[key] for key in overrides if key not in entries})
    game, settings = game_name(game), read_settings(config)
    given = {key: value for key, value in whole.items() if value is not None}
    if (other := game_name((settings | given).get("game", game))) != game:
        raise ParlourError(f"config {quote(str(config))} is for {other}, not {game}")
    if isinstance(settings.get("rules"), dict) and isinstance(given.get("rules"), dict):
        given["rules"] = settings["rules"] | given["rules"]
    for key, value in entries.items():
        table, entry = map(as_key, key.split(".", 1))
        others = (settings | given).get(table, {})
        if table not in ("rules", "population") or not isinstance(others, dict):
            raise ParlourError(f"cannot set {quote(key)} alone: give the whole of {quote(table)}")
        given[table] = others | {entry: value}
    if given.keys() & {"players", "rules"}:
        settings.pop("tables", None)
    asked = layered(settings, given) | {"game": game}
    asked |= {key: os.fspath(path) for key, path in asked.items() if isinstance(path, os.PathLike)}
    if "stages" in asked:
        asked["stages"] = _whole_stages(game, asked["stages"])
    return asked


def _whole_stages(game: str, written: Any) -> dict[str, Recipe]:
    """Each stage is a separate recipe, with its own preset."""
    if not isinstance(written, dict) or len(written) > MOST_STAGES:
        raise ParlourError(f"recipe: stages must be a table of at most {MOST_STAGES} named recipes")
    stages: dict[str, Recipe] = {}
    for label, settings in written.items():
        with naming(f"stage {quote(label)}"):
            name = as_key(label)
            if not re.match(_STAGE_NAME, name) or name in (SELF, PAST, *BUILT_IN, *stages):
                raise ParlourError("it needs a name of its own, of at most 40 letters and digits")
            settings = tidy_keys(settings, KEYS)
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
    """`over` overrides `under`. A budget in minutes or in steps replaces both of those keys."""
    budget = {"minutes", "steps"}
    return {
        key: value for key, value in under.items() if not (key in budget and budget & over.keys())
    } | over


def _validated(settings: dict[str, Any]) -> Recipe:
    try:
        players = usual_rules(settings["game"]).players  # A user's game may not allow four.
        recipe = Recipe.model_validate({"players": players} | settings)
    except ValidationError as error:
        raise ParlourError(f"recipe: {first_problem(error)}") from None
    return recipe.model_copy(update={"history_length": recipe.layout().history_length})


def with_defaults(
    asked: dict[str, Any], earlier: dict[str, Recipe] | None = None, own_network: bool = False
) -> Recipe:
    """The whole recipe: what was asked, over a preset, over the defaults.

    A stage's `init` may name one of the `earlier` stages. `own_network` says that the user passed
    a module.
    """
    own = {key: value for key, value in asked.items() if key != "preset"}
    implied, cause = _implied(asked, earlier)
    kind = _validated(implied | {key: own[key] for key in own.keys() & _SELECT_PRESET})
    name = _preset_name(kind, asked.get("preset"), own_network)
    preset = dict(presets()[1][name])
    if kind.encoding != "events":
        preset.pop("damaged_histories", None)
    if not spec_of(kind.game).has_expert:
        preset["opponents"] = {bot: w for bot, w in preset["opponents"].items() if bot != "expert"}
    other_network = own_network or kind.imports_network or kind.network in _READ_EVENTS
    if not spec_of(kind.game).has_canonical_order or (other_network and "preset" not in asked):
        preset.pop("canonical", None)
    recipe = _validated(layered(preset | implied, own))
    sources = dict.fromkeys(preset, f"preset {name}") | dict.fromkeys(implied, f"follows {cause}")
    if recipe.steps and "checks" not in own and recipe.rollouts_in(recipe.steps) < recipe.checks:
        # Checks that nobody asked for must not shrink a short run's rollouts.
        recipe = recipe.model_copy(update={"checks": recipe.rollouts_in(recipe.steps)})
        sources["checks"] = FITTED
    if "threads" not in own and recipe.has_objects:
        recipe = recipe.model_copy(update={"threads": 1})
        sources["threads"] = "your objects may not be thread-safe"
    return recipe.noting(sources | dict.fromkeys(own, "given"), own)


def _implied(
    asked: dict[str, Any], earlier: dict[str, Recipe] | None
) -> tuple[dict[str, Any], str]:
    """The network and encoding that follow from another key, and the name of that key."""
    if isinstance(asked.get("init"), str):
        with contextlib.suppress(ParlourError):  # Making the network reports a faulty file.
            stage = (earlier or asked.get("stages", {})).get(as_key(asked["init"]))
            start: Any = stage or policy_file(asked["init"], asked["game"]).metadata
            seen = {"encoding": start.encoding, "history_length": start.history_length}
            network = stage.network if stage else network_named_in(start)
            return seen | {"canonical": bool(start.canonical), "network": network}, "init"
    kind = _validated({key: asked[key] for key in asked.keys() & _SELECT_PRESET})
    if "network" in asked and kind.network == COUNTING:
        return {"canonical": False}, "network"
    if kind.network in _READ_EVENTS:
        return {"encoding": "events"}, "network"
    return {"network": "mlp"} if kind.canonical and "preset" not in asked else {}, "canonical"


def _preset_name(kind: Recipe, named: Any, own_network: bool) -> str:
    selection, known = presets()
    if named is not None:
        name = one_of("preset", named, known)
        return f"{name}_{kind.game}" if f"{name}_{kind.game}" in known else name
    run = dict(kind) | ({"network": None} if own_network else {})
    return next(
        row["preset"]
        for row in selection
        if all(run[key] == row[key] for key in row.keys() - {"preset"})
    )


def network_named_in(metadata: Metadata) -> str:
    """Which of our networks a policy file holds. A name in a file is never imported."""
    name = metadata.recipe.get("network")
    return name if name in _NETWORKS else "mlp" if metadata.canonical else COUNTING


def resumed(stored: Recipe, asked: dict[str, Any]) -> Recipe:
    """A checkpoint's recipe, with the changes that were asked for if they are allowed."""
    before, recorded = (one.model_dump(exclude=_ANY_THREADS) for one in (stored, stored.as_run()))
    asked = dict(with_defaults(asked)) if "preset" in asked else asked
    recipe = _validated(layered(stored.model_dump(), asked))
    for key, value in recipe.model_dump(exclude=_ANY_THREADS).items():
        if value not in (before[key], recorded[key]) and key not in (
            *MAY_CHANGE_ON_RESUME,
            "threads",
        ):
            raise ParlourError(
                f"this run has {key} = {quote(before[key])}, and cannot resume with {quote(value)}"
            )
    return recipe.noting(dict.fromkeys(before, "checkpoint"))
