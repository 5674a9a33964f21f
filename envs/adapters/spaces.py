"""Gymnasium spaces for a layout, and the settings that every env shares."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from parlour.core.errors import ParlourError, quote
from parlour.envs.dealing import check_seed, forfeits
from parlour.envs.render import RENDER_MODES
from parlour.envs.spec.layout import Layout, layout_of
from parlour.envs.spec.order import ORDER_VERSION
from parlour.envs.spec.rules import Rules

MOST_REDEALS = 1000
ILLEGAL_PENALTY = 0.1
_LABEL, _LABEL_VERSION = "parlour", 2


def new_metadata(**more: Any) -> dict[str, Any]:
    """Each env needs its own dict, because wrappers and vector envs write to it."""
    return {"render_modes": list(RENDER_MODES), "render_fps": 2, **more}


def box_of(layout: Layout, *rows: int) -> spaces.Box:
    return spaces.Box(0, np.float32(layout.high), (*rows, layout.width), np.float32)


def spaces_of(layout: Layout, flat: bool = False) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """The observation space and the action space, each labelled with its layout.

    The label identifies the layout of a saved model, which keeps only its env's spaces. The size
    cannot do that, because two encodings can have the same size.
    """
    rules = layout.rules
    box, actions = box_of(layout), spaces.Discrete(rules.actions)
    for space in (box, actions):  # Label both, since a wrapper may replace one of them.
        vars(space)[_LABEL] = {
            "version": 1 + layout.canonical,  # 2 if canonical, so that older releases refuse it.
            "game": rules.game,
            "players": rules.players,
            "rules": copy.deepcopy(rules.changed),
            "encoding": layout.encoding,
            "history_length": layout.history_length,
            "canonical": ORDER_VERSION * layout.canonical,
        }
    mask = spaces.Box(0, 1, (rules.actions,), np.int8)
    return box if flat else spaces.Dict(observation=box, action_mask=mask), actions


def read_label(observation_space: Any, action_space: Any) -> Layout | None:
    """The layout for which `spaces_of` made either of these spaces, or None."""
    box = observation_part(observation_space)
    label = getattr(action_space, _LABEL, None) or getattr(box, _LABEL, None)
    if label is None:
        return None
    order = label.get("canonical", 0)
    if label["version"] > _LABEL_VERSION or order > ORDER_VERSION:
        raise ParlourError("these spaces come from a later release of Parlour: upgrade it")
    rules = Rules.of(label["game"], label["players"], **label["rules"])
    return layout_of(rules, label["encoding"], label["history_length"], bool(order))


def observation_part(whole: Any) -> Any:
    """An observation or its space without the mask, whether or not it is flat."""
    parts = whole.spaces if isinstance(whole, spaces.Dict) else whole
    return parts.get("observation") if isinstance(parts, Mapping) else parts


def check_penalty(penalty: float, illegal: str) -> float:
    """The default penalty is accepted with `illegal="raise"`, since an env id may have set it."""
    if not isinstance(penalty, int | float | np.number) or not 0 <= penalty < math.inf:
        raise ParlourError(f"illegal_penalty must be 0 or more, not {quote(penalty)}")
    if not forfeits(illegal) and penalty not in (0, ILLEGAL_PENALTY):
        raise ParlourError('illegal_penalty has no effect unless illegal="forfeit"')
    return float(penalty)


def optional_seed(seed: int | None) -> int | None:
    return None if seed is None else check_seed(seed)
