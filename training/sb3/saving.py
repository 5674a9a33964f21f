"""Saving a Stable-Baselines3 model, or a torch module, as a policy file."""

from pathlib import Path
from typing import Any

from torch import nn

from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.errors import quote, tidy_keys
from parlour.envs.files import PathLike
from parlour.envs.layout import HISTORY_LENGTH
from parlour.policies.policy_file import Metadata
from parlour.training.export import export
from parlour.training.networks.base import Network, rules_of


def save_policy(
    model: Any,
    path: PathLike,
    game: str | None = None,
    players: int | None = None,
    encoding: str | None = None,
    history_length: int | None = None,
    *,
    vec_normalize: Any = None,
    **rules: Any,
) -> Path:
    """Save a Stable-Baselines3 model, or a torch module from observations to logits.

    A model knows its game, players, encoding and rules from its env, and any that are given must
    agree. A module of your own needs them, or gets the envs' defaults. `vec_normalize` gives the
    scaling of a model that was loaded without its env.
    """
    # Stable-Baselines3 is slow to import.
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

    from . import actors, provenance

    given = game, players, encoding, history_length, rules
    if isinstance(model, BaseAlgorithm | BasePolicy):
        known = provenance.trained_on(model)
        table, layout = _completed(known, *given)
        if known and (table, layout.encoding, layout.width) != (
            known[0],
            known[1].encoding,
            known[1].width,
        ):
            raise ParlourError(
                f"the model learnt at {_described(*known)}, not at {_described(table, layout)}"
            )
        scalers = provenance.scalers_of(model, vec_normalize)
        provenance.check_observations(model, table, layout, bool(scalers))
        policy = model.policy if isinstance(model, BaseAlgorithm) else model
        module = actors.actor_of(policy, table, layout, scalers)
    elif not isinstance(model, nn.Module):
        raise ParlourError(f"{quote(model)} is not a Stable-Baselines3 model or a torch module")
    elif vec_normalize is not None:
        raise ParlourError("vec_normalize is for Stable-Baselines3 models, not modules")
    else:
        own = (rules_of(model.layout), model.layout) if isinstance(model, Network) else None
        module, (table, layout) = model, _completed(own, *given)
    sizes = None
    if isinstance(module, Network):
        if (module.layout.game, module.layout.encoding) != (layout.game, layout.encoding):
            raise ParlourError(
                f"the network reads the encoding {module.layout.encoding} of {module.layout.game}, "
                f"not {layout.encoding} of {layout.game}"
            )
        sizes = module.sizes
    export(module, path, table, layout, Metadata.of([table], layout, network=sizes))
    return Path(path)


def _completed(
    known: tuple[Rules, Layout] | None,
    game: str | None,
    players: int | None,
    encoding: str | None,
    history_length: int | None,
    options: dict[str, Any],
) -> tuple[Rules, Layout]:
    """The arguments, with those left out taken from what is known, or else from the defaults."""
    if known is None:
        if game is None:
            raise ParlourError("say which game this model plays, with game=")
        rules = Rules.of(game, 4 if players is None else players, **options)
        return rules, layout_of(
            rules,
            encoding or "knowledge",
            HISTORY_LENGTH if history_length is None else history_length,
        )
    rules, layout = known
    if game is not None and (asked := Rules.of(game).game) != rules.game:
        raise ParlourError(f"the model plays {rules.game}, not {asked}")
    options = tidy_keys(options, rules.spec.options, f"{rules.game} has no option")
    rules = Rules.of(
        rules.game, rules.players if players is None else players, **rules.changed | options
    )
    length = layout.history_length if history_length is None else history_length
    return rules, layout_of(rules, encoding or layout.encoding, length)


def _described(rules: Rules, layout: Layout) -> str:
    return f"{rules} (encoding {layout.encoding}, history_length {layout.history_length})"
