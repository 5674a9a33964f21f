"""Showing a game as text or as a picture."""

from typing import Any

import numpy as np

from parlour.core.console import show
from parlour.core.errors import one_of

from .scene import Scene
from .text import as_text

__all__ = ["RENDER_MODES", "Scene", "check_render_mode", "rendered"]

RENDER_MODES = ("ansi", "human", "rgb_array")


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render mode", mode, RENDER_MODES)


def rendered(scene: Scene, mode: str | None) -> Any:
    """`ansi` gives text, `human` prints it, and `rgb_array` gives pixels."""
    if mode == "rgb_array":
        from .picture import as_picture  # Pillow and the fonts are slow to load.

        return np.array(as_picture(scene))
    if mode == "human":
        show(as_text(scene) + "\n")
    return as_text(scene) if mode == "ansi" else None
