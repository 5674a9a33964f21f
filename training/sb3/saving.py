"""Saving a Stable-Baselines3 model, or a torch module, as a policy file."""

from pathlib import Path
from typing import Any

from torch import nn

from parlour.core.errors import quote, tidy_keys
from parlour.core.files import PathLike
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.spec.catalog import game_name
from parlour.policies.policy_file import Metadata
from parlour.training.export import export
from parlour.training.networks.base import Network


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
        layout = _completed(known, *given)
        if known and len({(one.rules, one.encoding, one.width) for one in (known, layout)}) > 1:
            raise ParlourError(f"the model learnt at {_described(known)}, not {_described(layout)}")
        scalers = provenance.scalers_of(model, vec_normalize)
        provenance.check_observations(model, layout, bool(scalers))
        policy = model.policy if isinstance(model, BaseAlgorithm) else model
        module = actors.actor_of(policy, layout, scalers)
    elif not isinstance(model, nn.Module):
        raise ParlourError(f"{quote(model)} is not a Stable-Baselines3 model or a torch module")
    elif vec_normalize is not None:
        raise ParlourError("vec_normalize is for Stable-Baselines3 models, not modules")
    else:
        module = model
        layout = _completed(model.layout if isinstance(model, Network) else None, *given)
    sizes = None
    if isinstance(module, Network):
        own, sizes = module.layout, module.sizes
        if (own.game, own.encoding) != (layout.game, layout.encoding):
            raise ParlourError(
                f"the network reads the encoding {own.encoding} of {own.game}, "
                f"not {layout.encoding} of {layout.game}"
            )
    export(module, path, layout.rules, layout, Metadata.of([layout.rules], layout, network=sizes))
    return Path(path)


def _completed(
    known: Layout | None,
    game: str | None,
    players: int | None,
    encoding: str | None,
    history_length: int | None,
    options: dict[str, Any],
) -> Layout:
    """The arguments, with those left out taken from what is known, or else from the defaults."""
    if known is None:
        if game is None:
            raise ParlourError("say which game this model plays, with game=")
        rules = Rules.of(game, 4 if players is None else players, **options)
        return layout_of(rules, encoding or "knowledge", history_length)
    if game is not None and game_name(game) != known.game:
        raise ParlourError(f"the model plays {known.game}, not {game_name(game)}")
    options = tidy_keys(options, known.rules.spec.options, f"{known.game} has no option")
    players = known.players if players is None else players
    rules = Rules.of(known.game, players, **known.rules.changed | options)
    length = known.history_length if history_length is None else history_length
    return layout_of(rules, encoding or known.encoding, length)


def _described(layout: Layout) -> str:
    return f"{layout.rules} (encoding {layout.encoding}, history_length {layout.history_length})"
