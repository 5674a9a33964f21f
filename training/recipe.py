"""A training run's settings: their keys, their defaults, and what follows from them."""

import math
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PrivateAttr,
    field_validator,
    model_validator,
)

from parlour.core.errors import as_key, fold, one_of
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.spec.catalog import game_name, spec_of
from parlour.envs.spec.layout import ENCODINGS
from parlour.policies import BUILT_IN, Bot
from parlour.policies.loading import names_file
from parlour.policies.policy_file import Metadata

from .tables import Options, Section, Tables

SELF, PAST = "self", "past"
MOST_BATCHES = 64  # Each player count and deck in a mix needs its own batch of games.
STAGES, MOST_STAGES = Path("stages"), 16
STAGE_NAME = r"^\w{1,40}$"
_FEW_ROLLOUTS, _FEWEST_GAMES_A_THREAD = 20, 8
COUNTING = "counting"
READ_EVENTS = ("gru", "transformer")
_NETWORKS = (COUNTING, "mlp", "residual", *READ_EVENTS)
FREE_ON_RESUME = ("minutes", "steps", "checks", "device", "threads", "rollouts", "cuda_graphs")
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


def _choice(what: str, *choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: one_of(what, value, choices))


def _label(value: Any, number: str = "") -> Any:
    """What is stored in place of a Python object, such as a user's bot."""
    if value is None or isinstance(value, str):
        return value
    name = getattr(value, "name" if isinstance(value, Bot) else "__name__", type(value).__name__)
    return f"<{name}{number}>"


def _labelled(opponents: dict[Any, float]) -> dict[str, float]:
    return {_label(bot, f" #{i}"): weight for i, (bot, weight) in enumerate(opponents.items(), 1)}


class Population(Section):
    """Other networks, trained for the learner to play against. By default there are none."""

    seeds: Annotated[int, Field(ge=0, le=MOST_STAGES)] = 0
    exploiters: Annotated[int, Field(ge=0, le=MOST_STAGES)] = 0
    budget: Annotated[float, Field(gt=0, le=10)] = 0.25
    share: Annotated[float, Field(gt=0, le=1)] = 0.5
    seed_settings: dict[str, Any] = Field(default={})
    exploiter_settings: dict[str, Any] = Field(default={})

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

    stages: dict[Annotated[str, Field(pattern=STAGE_NAME)], "Recipe"] = Field({})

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
        return spec_of(self.game).default_opponent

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

    def source_of(self, key: str) -> str:
        """Where the key's value came from, or why it has no effect."""
        return self._sources.get(key, "default")

    def noting(self, sources: Mapping[str, str], keys_set: Iterable[str] | None = None) -> Self:
        """A copy that also has these `sources`. `keys_set` replaces its `model_fields_set`."""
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
        """The policy files that the recipe and its stages read.

        An `init` file is left out if it is in `replaced`, the paths that the run will overwrite.
        """
        starts = [part.init for part in self.parts if part.init]
        names = [name for name in starts if Path(name).resolve() not in replaced]
        names += [name for part in self.parts for name in part.policies_met()]
        return [name for name in names if as_key(name) not in self.stages and names_file(name)]

    def with_paths(self, files: Mapping[str, Path]) -> Self:
        """A copy in which each policy or stage name that is in `files` is replaced by its path."""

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
        needed = math.ceil(events * steps / (self.steps or steps))
        rollouts = self.rollouts_in(steps)
        if rollouts > _FEW_ROLLOUTS and rollouts >= needed:
            return self
        # `games` and `length` are rounded up, so the budget may hold fewer than `count` rollouts.
        # Raise `count` until it holds as many as are needed.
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
        """The metadata of the policy file that this recipe produces."""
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
        """The configurations, grouped by player count and deck. Each group shares a batch."""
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
        """The weight of the teacher's loss against PPO's, at this share of the budget."""
        start, end = self.teacher_fade
        if not self.teacher or progress >= end:
            return 0
        return 1 if progress <= start else (end - progress) / (end - start)

    def entropy_weight(self, progress: float) -> float:
        return self.entropy + progress * (self.final_entropy - self.entropy)

    def learning_rate_at(self, progress: float) -> float:
        """The scheduled learning rate. Distillation tolerates a higher one, so it has its own."""
        extra = (self.teacher_learning_rate or self.learning_rate) - self.learning_rate
        rate = (self.learning_rate + self.distillation_weight(progress) * extra) * (1 - progress)
        return rate * min(1, 0.05 + 0.95 * progress / self.warmup) if self.warmup else rate


def network_named_in(metadata: Metadata) -> str:
    """The built-in network in a policy file. For safety, a `module:object` is never returned."""
    name = metadata.recipe.get("network")
    return name if name in _NETWORKS else "mlp" if metadata.canonical else COUNTING
