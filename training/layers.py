"""Resolving a recipe: the user's file and flags override a preset, which overrides the defaults."""

import contextlib
import functools
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from parlour.core.errors import as_key, one_of, quote, tidy_keys
from parlour.core.files import MEGABYTE, PathLike, first_problem, read_bytes
from parlour.envs import ParlourError
from parlour.envs.spec.catalog import game_name, spec_of
from parlour.envs.spec.rules import usual_rules
from parlour.envs.step import reward_weights
from parlour.policies import BUILT_IN
from parlour.policies.loading import policy_file

from .recipe import (
    COUNTING,
    FREE_ON_RESUME,
    MOST_STAGES,
    PAST,
    READ_EVENTS,
    SELF,
    STAGE_NAME,
    Recipe,
    network_named_in,
)

_CONFIGS = Path(__file__).parent.parent / "configs"
# A checkpoint stores the threads that each stage used, which may be fewer than were asked for.
_ANY_THREADS = {"stages": {"__all__": {"threads"}}}
_SELECT_PRESET = ("game", "encoding", "algo", "network", "canonical")
Config = PathLike | Mapping[str, Any] | None
FITTED = "reduced to fit steps"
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
        win, score = reward_weights(reward)
        return settings | {"win_reward": win, "score_reward": score}
    shipped = {file.stem: file for file in _CONFIGS.glob("*.toml") if file.stem != "presets"}
    names = [*presets()[1], *shipped]
    is_word = isinstance(config, str) and re.fullmatch(r"[\w -]{1,80}", config)
    if is_word and (config in names or not Path(config).exists()):
        config = one_of("config", config, names)
        if config not in shipped:
            return {"preset": config}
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
    """Merge the user's file with their flags, which override it.

    A dotted key, such as `population.share`, sets one entry of `population` or `rules`.
    """
    entries = {key: value for key, value in overrides.items() if "." in key}
    whole = read_settings({key: overrides[key] for key in overrides if key not in entries})
    game, settings = game_name(game), read_settings(config)
    given = {key: value for key, value in whole.items() if value is not None}
    if (other := game_name((settings | given).get("game", game))) != game:
        raise ParlourError(f"the recipe is for {other}, not {game}")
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
            if not re.match(STAGE_NAME, name) or name in (SELF, PAST, *BUILT_IN, *stages):
                raise ParlourError("it needs a name of its own, of at most 40 letters and digits")
            settings = tidy_keys(settings, KEYS)
            if not isinstance(settings, dict) or settings.get("stages"):
                raise ParlourError("it must be a table of recipe keys, with no stages of its own")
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
        players = usual_rules(settings["game"]).players  # A user's game may not allow 4 players.
        recipe = Recipe.model_validate({"players": players} | settings)
    except ValidationError as error:
        raise ParlourError(f"recipe: {first_problem(error)}") from None
    return recipe.model_copy(update={"history_length": recipe.layout().history_length})


def with_defaults(
    asked: dict[str, Any], earlier: dict[str, Recipe] | None = None, own_network: bool = False
) -> Recipe:
    """The whole recipe. The `asked` settings override a preset, which overrides the defaults.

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
    other_network = own_network or kind.imports_network
    if not spec_of(kind.game).has_canonical_order or (other_network and "preset" not in asked):
        preset.pop("canonical", None)
    recipe = _validated(layered(preset | implied, own))
    sources = dict.fromkeys(preset, f"preset {name}") | dict.fromkeys(implied, f"follows {cause}")
    if recipe.steps and "checks" not in own and recipe.rollouts_in(recipe.steps) < recipe.checks:
        # Rollouts shrink to make room for `checks`. If the user did not set it, lower it instead.
        recipe = recipe.model_copy(update={"checks": recipe.rollouts_in(recipe.steps)})
        sources["checks"] = FITTED
    if "threads" not in own and recipe.has_objects:
        recipe = recipe.model_copy(update={"threads": 1})
        sources["threads"] = "your objects may not be thread-safe"
    return recipe.noting(sources | dict.fromkeys(own, "given"), own)


def _implied(
    asked: dict[str, Any], earlier: dict[str, Recipe] | None
) -> tuple[dict[str, Any], str]:
    """Defaults that another key implies, such as the encoding of `init`, and that key's name."""
    if isinstance(asked.get("init"), str):
        # Ignore a bad file here. The error is raised later, when the network is built.
        with contextlib.suppress(ParlourError):
            stage = (earlier or asked.get("stages", {})).get(as_key(asked["init"]))
            start: Any = stage or policy_file(asked["init"], asked["game"]).metadata
            seen = {"encoding": start.encoding, "history_length": start.history_length}
            network = stage.network if stage else network_named_in(start)
            return seen | {"canonical": bool(start.canonical), "network": network}, "init"
    kind = _validated({key: asked[key] for key in asked.keys() & _SELECT_PRESET})
    if "network" in asked and kind.network == COUNTING:
        return {"canonical": False}, "network"
    if kind.network in READ_EVENTS:
        return {"encoding": "events", "canonical": False}, "network"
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


def resumed(stored: Recipe, asked: dict[str, Any]) -> Recipe:
    """A checkpoint's recipe, with the changes that were asked for if they are allowed."""
    before, recorded = (one.model_dump(exclude=_ANY_THREADS) for one in (stored, stored.as_run()))
    asked = dict(with_defaults(asked)) if "preset" in asked else asked
    recipe = _validated(layered(stored.model_dump(), asked))
    for key, value in recipe.model_dump(exclude=_ANY_THREADS).items():
        if value not in (before[key], recorded[key]) and key not in FREE_ON_RESUME:
            raise ParlourError(
                f"this run has {key} = {quote(before[key])}, and cannot resume with {quote(value)}"
            )
    return recipe.noting(dict.fromkeys(before, "checkpoint"))
