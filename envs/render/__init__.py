"""Showing a game as text or as a picture."""

from typing import Any

import numpy as np

from .scene import Scene
from .text import as_text

__all__ = ["Scene", "rendered"]


def rendered(scene: Scene, mode: str | None) -> Any:
    """`ansi` gives text, `human` prints it, and `rgb_array` gives pixels."""
    if mode == "rgb_array":
        from .picture import as_picture

        return np.array(as_picture(scene))
    if mode == "human":
        print(as_text(scene), end="\n\n")
    return as_text(scene) if mode == "ansi" else None
