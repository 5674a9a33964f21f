"""Saving a Stable-Baselines3 model, or a torch module, as a policy file."""

from pathlib import Path
from typing import Any

from gymnasium import spaces
from torch import nn

from parlour.core.errors import check_flag, quote, tidy_keys
from parlour.core.files import FileKind, PathLike
from parlour.envs import Layout, ParlourError, Rules, layout_of
from parlour.envs.adapters.spaces import read_label, spaces_of
from parlour.envs.spec.catalog import game_name
from parlour.policies.policy_file import Metadata
from parlour.training.export import export, without_compile
from parlour.training.networks.base import Network

_POLICY_FILE = FileKind("a policy file", rb"\A\x08.*\n\x07parlour\x12")


def save_policy(
    model: Any,
    path: PathLike,
    game: Any = None,
    players: int | None = None,
    encoding: str | None = None,
    history_length: int | None = None,
    *,
    canonical: bool | None = None,
    vec_normalize: Any = None,
    trust_wrappers: bool = False,
    **rules: Any,
) -> Path:
    """Save a Stable-Baselines3 model, or a torch module from observations to logits.

    Saving is refused if the file would not play as the model does. An existing file is overwritten
    only if it is a policy file.

    Args:
        model: A MaskablePPO, PPO, RecurrentPPO, A2C or DQN model, or a torch module.
        path: The policy file to write, which is returned.
        game: The env, batch or `Collector` that it was trained on, or its `Layout`. Omit it if
            the model still has its env. It may also be a game's name: then `canonical` must be
            stated, and `players`, `encoding`, `history_length` and the rule options have the envs'
            defaults. With an env, any of these that are given must agree with it.
        canonical: Whether it observes and acts in the canonical order.
        vec_normalize: The `VecNormalize` of a model that was loaded without it.
        trust_wrappers: Confirms that no wrapper used in training changed observations or actions,
            apart from a `VecNormalize`. It is needed for a wrapper that Parlour does not know, and
            for a model that was loaded without its env.
    """
    # Stable-Baselines3 is slow to import.
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

    from .actors import actor_of
    from .wrappers import check_wrappers, checked_scalers, layout_in, scalers_in

    _POLICY_FILE.check(path)
    trusted = check_flag("trust_wrappers", trust_wrappers)
    name = game if isinstance(game, str) else None
    given = name, players, encoding, history_length, canonical, rules
    env = None if isinstance(game, str | Layout) else game
    known = game if isinstance(game, Layout) else layout_in(env)
    if env is not None and known is None:
        raise ParlourError(
            f"found no Parlour env in {quote(env)}: pass the env that was used in training, "
            "its layout, or the game's name"
        )
    if isinstance(model, BaseAlgorithm):
        layout = _layout_of_model(model, layout_in(model.env), known, given)
        scalers = checked_scalers(model, env, vec_normalize, layout, trusted)
        module = actor_of(without_compile(model.policy), layout, scalers)
    elif not isinstance(model, nn.Module):
        raise ParlourError(f"{quote(model)} is not a Stable-Baselines3 model or a torch module")
    elif isinstance(module := without_compile(model), BasePolicy):
        raise ParlourError("pass the model, not its policy, which knows nothing of its wrappers")
    elif vec_normalize is not None or scalers_in(env):
        raise ParlourError(
            "a VecNormalize is saved only with a Stable-Baselines3 model: "
            "make the scaling a layer of this module, and pass the env without it"
        )
    else:
        if not trusted:
            check_wrappers(env)
        own = module.layout if isinstance(module, Network) else None
        layout = _completed(known or own, *given)
        _check_same(known or layout, layout)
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


def _layout_of_model(
    model: Any, of_its_env: Layout | None, stated: Layout | None, given: tuple[Any, ...]
) -> Layout:
    """The model's layout. Its spaces are labelled with it, unless release 0.1 made the model."""
    of_spaces = read_label(model.observation_space, model.action_space)
    if of_spaces and of_its_env and _reading(of_spaces) != _reading(of_its_env):
        raise ParlourError(
            f"the model was made for the encoding {_reading(of_spaces)}, "
            f"but its env gives {_reading(of_its_env)}"
        )
    known = of_its_env or of_spaces or stated
    layout = _completed(known, *given)
    _check_same(known or layout, layout)
    _check_same(layout, stated or layout)
    ours, actions = spaces_of(layout)
    assert isinstance(ours, spaces.Dict)
    parts = getattr(model.observation_space, "spaces", {"observation": model.observation_space})
    if model.action_space != actions or any(ours.get(key) != parts[key] for key in parts):
        raise ParlourError(
            f"the model's spaces are not those of {_described(layout)}: "
            "a wrapper that changes observations or actions cannot go into a policy file"
        )
    return layout


def _check_same(known: Layout, stated: Layout) -> None:
    if len({(one.rules, _reading(one), one.width) for one in (known, stated)}) > 1:
        raise ParlourError(
            f"the model was trained on {_described(known)}, not {_described(stated)}"
        )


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
            raise ParlourError("say what this model plays: pass its env or its layout as game=")
        if canonical is None:  # Both card orders have the same shapes, so we cannot infer it.
            raise ParlourError(
                "pass the env or the layout in place of the game's name, or state canonical=: "
                "True if it was trained on a -v1 env or with canonical=True, and otherwise False"
            )
        rules = Rules.of(game, 4 if players is None else players, **options)
        return layout_of(rules, encoding or "knowledge", history_length, canonical)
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
