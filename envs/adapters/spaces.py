"""Gymnasium spaces for a layout, and the settings that every env shares."""

from typing import Any

import numpy as np
from gymnasium import spaces

from parlour.envs.errors import one_of
from parlour.envs.layout import Layout
from parlour.envs.rules import Rules

ENV_IDS = {
    "happy_families": "parlour/HappyFamilies-v0",
    "sept_familles": "parlour/SeptFamilles-v0",
    "sevens": "parlour/Sevens-v0",
}
RENDERING: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def box_of(layout: Layout) -> spaces.Box:
    return spaces.Box(0, np.float32(layout.high), (layout.width,), np.float32)


def observation_space_of(rules: Rules, layout: Layout) -> spaces.Dict:
    return spaces.Dict(
        observation=box_of(layout), action_mask=spaces.Box(0, 1, (rules.actions,), np.int8)
    )


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render mode", mode, RENDERING["render_modes"])


def first_hand(options: dict[str, Any] | None) -> dict[str, Any]:
    """What `reset(options=…)` may fix. Frameworks pass keys of their own, which are ignored."""
    return {key: (options or {}).get(key) for key in ("deck", "dealer")}
