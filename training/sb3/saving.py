"""Saving a Stable-Baselines3 model, or a torch module, as a policy file."""

from pathlib import Path
from typing import Any

from gymnasium import spaces
from torch import nn

from parlour.core.errors import quote, tidy_keys
from parlour.core.files import PathLike
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.adapters.spaces import read_label, spaces_of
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
    canonical: bool | None = None,
    vec_normalize: Any = None,
    **rules: Any,
) -> Path:
    """Save a Stable-Baselines3 model, or a torch module from observations to logits.

    The file plays as the model does, or saving is refused. A model knows its game, players,
    encoding and rules from its env, and any that are given must agree. A module of your own needs
    them, or gets the envs' defaults.

    Args:
        model: A MaskablePPO, PPO, RecurrentPPO, A2C or DQN model, or a torch module.
        path: The policy file to write.
        game: The game's name.
        players: The seats at the table.
        encoding: The encoding that it reads.
        history_length: The events that the encoding holds.
        canonical: Whether it reads and acts in the canonical order.
        vec_normalize: The `VecNormalize` of a model that was loaded without it.
        **rules: The table's options.

    Returns:
        The file's path.
    """
    # Stable-Baselines3 is slow to import.
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

    from .actors import actor_of
    from .wrappers import checked_scalers

    given = game, players, encoding, history_length, canonical, rules
    if isinstance(model, BaseAlgorithm):
        layout = _layout_learnt(model, given)
        module = actor_of(model.policy, layout, checked_scalers(model, vec_normalize, layout))
    elif isinstance(model, BasePolicy):
        raise ParlourError("pass the model, not its policy, which knows nothing of its wrappers")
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
        if (own.game, _reading(own)) != (layout.game, _reading(layout)):
            raise ParlourError(
                f"the network reads the encoding {_reading(own)} of {own.game}, "
                f"not {_reading(layout)} of {layout.game}"
            )
    export(module, path, layout, Metadata.of([layout.rules], layout, network=sizes))
    return Path(path)


def _layout_learnt(model: Any, given: tuple[Any, ...]) -> Layout:
    """From the labels on its spaces and its env's. A zip of the first release has none."""
    made_for = read_label(model.observation_space, model.action_space)
    latest = model.env and read_label(model.env.observation_space, model.env.action_space)
    if made_for and latest and _reading(made_for) != _reading(latest):
        raise ParlourError(
            f"the model was made for the encoding {_reading(made_for)}, "
            f"but its env gives {_reading(latest)}"
        )
    known = latest or made_for
    layout = _completed(known, *given)
    if known and len({(one.rules, _reading(one), one.width) for one in (known, layout)}) > 1:
        raise ParlourError(f"the model learnt at {_described(known)}, not {_described(layout)}")
    ours, actions = spaces_of(layout)
    assert isinstance(ours, spaces.Dict)
    parts = getattr(model.observation_space, "spaces", {"observation": model.observation_space})
    if model.action_space != actions or any(ours.get(key) != parts[key] for key in parts):
        raise ParlourError(
            f"the model's spaces are not those of {_described(layout)}: "
            "a wrapper that changes observations or actions cannot go into a policy file"
        )
    return layout


def _completed(
    known: Layout | None,
    game: str | None,
    players: int | None,
    encoding: str | None,
    history_length: int | None,
    canonical: bool | None,
    options: dict[str, Any],
) -> Layout:
    """The arguments, with those left out taken from what is known, or else from the defaults."""
    if known is None:
        if game is None:
            raise ParlourError("say which game this model plays, with game=")
        rules = Rules.of(game, 4 if players is None else players, **options)
        return layout_of(rules, encoding or "knowledge", history_length, canonical or False)
    if game is not None and game_name(game) != known.game:
        raise ParlourError(f"the model plays {known.game}, not {game_name(game)}")
    options = tidy_keys(options, known.rules.spec.options, f"{known.game} has no option")
    players = known.players if players is None else players
    rules = Rules.of(known.game, players, **known.rules.changed | options)
    length = known.history_length if history_length is None else history_length
    canonical = known.canonical if canonical is None else canonical
    return layout_of(rules, encoding or known.encoding, length, canonical)


def _reading(layout: Layout) -> str:
    return layout.encoding + " in the canonical order" * layout.canonical


def _described(layout: Layout) -> str:
    return f"{layout.rules} (encoding {_reading(layout)}, history_length {layout.history_length})"
