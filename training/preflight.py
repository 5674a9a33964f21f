"""Refusing a recipe before any training, if a part of it would fail or have no effect."""

from typing import Any

import torch
from torch import nn

from parlour.core.errors import ParlourError, as_key, quote, suggest
from parlour.envs import Rules
from parlour.envs.spec.rules import usual_rules
from parlour.policies import BUILT_IN
from parlour.policies.loading import load_for, names_file

from .export import check_export
from .layers import naming
from .networks.base import Network
from .networks.factory import network_for
from .population import members_of
from .ppo.tensor_ppo import check_rollouts, collector_reason
from .recipe import PAST, SELF, Recipe
from .resources import useful_threads

_Stages = dict[str, tuple[Recipe, Network]]


def check_recipe(recipe: Recipe, module: nn.Module | None = None, stored: bool = False) -> Recipe:
    """Return the recipe with only the keys that have an effect in its `model_fields_set`.

    A recipe that was `stored` in a checkpoint has every key set, so no key is refused as unused.
    """
    stages: _Stages = {}
    with torch.random.fork_rng(devices=[]):
        for name, stage in recipe.stages.items():
            with naming(f"stage {quote(name)}"):
                stages[name] = _check_part(stage, None, stages, stored)
        checked, _ = _check_part(recipe, module, stages, stored)
    return checked.model_copy(update={"stages": {name: part for name, (part, _) in stages.items()}})


def _check_part(
    recipe: Recipe, module: nn.Module | None, stages: _Stages, stored: bool
) -> tuple[Recipe, Network]:
    if not recipe.minutes and not recipe.steps:
        raise ParlourError("the recipe needs minutes or steps")
    if recipe.reward_function is not None and not callable(recipe.reward_function):
        given = quote(recipe.reward_function)
        raise ParlourError(f"reward_function is {given}: pass the function to train, as reward=")
    for name in filter(None, (recipe.init, *recipe.policies_met())):
        _check_name(name, stages)
    if module is None and recipe.init and as_key(recipe.init) in stages:
        start, network = stages[as_key(recipe.init)]
        for key in ("encoding", "canonical", "network"):
            if (theirs := getattr(start, key)) != getattr(recipe, key):
                raise ParlourError(f"init has the {key} {theirs}, not {getattr(recipe, key)}")
        if start.imports_network:
            raise ParlourError("your own network must be a torch module, with no init")
    else:
        network = network_for(recipe, module)
    tables = [rules for rules, _ in recipe.mix()]
    for name in recipe.policies_met():
        misfits = (_misfit(name, rules, stages) for rules in tables)
        if (first := next(misfits)) and all(misfits):
            raise ParlourError(first)
    if not stored:
        _refuse_unused(recipe, _unused_keys(recipe, network))
    check_rollouts(recipe, network)
    rounds = members_of(recipe, network)
    if not stored and recipe.steps and recipe.as_run().rollouts_in(recipe.steps) < len(rounds):
        raise ParlourError(f"recipe: the steps are too few for {len(rounds) - 1} exploiters")
    with naming("the population"):
        for member in (one for members in rounds for one in members.values() if not one.init):
            network_for(member, None)
    if module is not None or recipe.imports_network:
        check_export(network, network.layout)
    return in_effect(recipe, network, module is not None), network


def in_effect(recipe: Recipe, network: Network, own_network: bool) -> Recipe:
    """Limit `threads` to the number that helps, and mark only keys with an effect as set."""
    unused = _unused_keys(recipe, network) | ({"network": "is a module"} if own_network else {})
    reasons = {key: f"no effect: it {reason}" for key, reason in unused.items()}
    if (threads := useful_threads(recipe, network)) < recipe.threads:
        reasons["threads"] = f"reduced from {recipe.threads}, because more would not be faster"
        recipe = recipe.model_copy(update={"threads": threads})
    return recipe.noting(reasons, Recipe.model_fields.keys() - unused.keys())


def _check_name(name: Any, stages: _Stages) -> None:
    if isinstance(name, str) and name.startswith("<"):
        raise ParlourError(f"this run uses the Python object {quote(name)}: pass it to train again")
    try:
        if as_key(name) not in stages:
            names_file(name)
    except ParlourError:
        hint = suggest(name, [other for other in (SELF, PAST, *stages, *BUILT_IN) if other != name])
        earlier = f" (the stages before it are {', '.join(stages)})" if stages else ""
        raise ParlourError(f"unknown policy {quote(name)}{earlier}: {hint}") from None


def _misfit(policy: Any, rules: Rules, stages: _Stages) -> str | None:
    """Why a policy cannot play this configuration, or None if it can."""
    if as_key(policy) in stages:
        stage, network = stages[as_key(policy)]
        reason = stage.metadata(network.fits_any_table).misfit(rules)
        return reason and f"the policy of stage {quote(policy)} {reason}"
    try:
        load_for(policy, rules)
    except ParlourError as error:
        return str(error)
    return None


def _refuse_unused(recipe: Recipe, unused: dict[str, str]) -> None:
    for key, reason in unused.items():
        # Setting an unused key to 0 is harmless. The exception is `alone = 0`, which asks for
        # several learner seats, and maskable-ppo has only one.
        more_seats = key == "alone" and recipe.algo != "ppo"
        if key in recipe.model_fields_set and (getattr(recipe, key) or more_seats):
            raise ParlourError(f"recipe: {key} {reason}")
    if recipe.population.model_fields_set - {"seeds", "exploiters"} and not recipe.population:
        raise ParlourError(f"recipe: population {unused['population']}")
    for entry in recipe.tables:
        if twice := entry.rules.keys() & entry.vary.keys():
            raise ParlourError(f"recipe: tables has {quote(min(twice))} in both rules and vary")


def _unused_keys(recipe: Recipe, network: Network) -> dict[str, str]:
    """The keys that have no effect, given the others, each with the reason."""
    main, maskable = recipe.main_table(), recipe.algo != "ppo"
    tables = [rules for rules, _ in recipe.mix()]
    counts = [rules.players for rules in (usual_rules(recipe.game), *tables)]
    only_distils = bool(recipe.teacher) and recipe.teacher_fade[0] == 1 and not recipe.tables
    unused: dict[str, dict[str, object]] = {
        "needs the ppo algo": {
            "tables": maskable,
            "population": maskable,
            "optimizer": maskable,
            "rollouts": maskable,
            "teacher": maskable,
            "belief_weight": maskable,
            "damaged_histories": maskable,
            "alone": maskable and recipe.alone < 1,
        },
        "needs rollouts from a TensorBatch": dict.fromkeys(
            ("cuda_graphs", "mixed_precision", "keep_fraction"), collector_reason(recipe)
        ),
        "needs the network residual": {"depth": recipe.network != "residual"},
        "needs a teacher": {
            "teacher_fade": not recipe.teacher,
            "teacher_learning_rate": not recipe.teacher,
        },
        "needs a teacher_fade, because PPO's loss is otherwise never used": {
            "entropy": only_distils,
            "final_entropy": only_distils,
            "clip": only_distils,
            "learning_rate": only_distils and recipe.teacher_learning_rate,
        },
        "needs an opponent other than self": {
            "alone": not recipe.population
            and not any(weight for name, weight in recipe.opponents.items() if name != SELF)
        },
        "needs a function": {"reward_function": not recipe.reward_function},
        "is replaced by the reward function": dict.fromkeys(
            ("score_reward", "win_reward"), recipe.reward_function
        ),
        "needs seeds or exploiters": {"population": not recipe.population},
        "needs the encoding events": {"damaged_histories": recipe.encoding != "events"},
        "needs the encoding events or history": {"history_length": not recipe.has_history},
        "needs a network that gives a belief": {"belief_weight": not network.has_belief},
        "needs our counting network for events, history or hand": {
            "win_chance_games": not network.has_summary
        },
        "does not apply to a module that has its own value output": {
            "width": network.width is None
        },
        "differs from that of init, which decides it": {
            key: recipe.init and getattr(recipe, key) != size
            for key, size in (network.sizes or {}).items()
        },
        "does not apply to tables: give it in their entries": {
            "players": main.players not in counts,
            "rules": any(
                all(rules.option(name) != main.option(name) for rules in tables)
                for name in main.changed
            ),
        },
    }
    return {key: reason for reason, keys in unused.items() for key in keys if keys[key]}
