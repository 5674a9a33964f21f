"""The fonts and colours of pictures, and the blank card on which a deck draws a face."""

import colorsys
import functools
import math
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageDraw, ImageFont

CARD = (174, 240)  # Cards are drawn at this size and then scaled down, for smooth edges.
MIDDLE = CARD[0] // 2
PAPER, INK, RED = "#fbf6e9", "#26221c", "#b5262d"


def font_file(bold: bool) -> str:
    import matplotlib  # It is slow to load, and only pictures need it.

    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", name))


@functools.cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(bold), size)


def family_colour(family: int, families: int) -> tuple[int, ...]:
    """Choose a family's colour. Consecutive families get clearly different hues."""
    stride = next(stride for stride in (3, 2, 5) if math.gcd(stride, families) == 1)
    hue = family * stride % families / families
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.36, 0.55))


@dataclass(frozen=True)
class Face:
    """A blank card of `CARD` pixels, with its family's colour, and names that the font can show."""

    pen: ImageDraw.ImageDraw
    colour: tuple[int, ...]
    family: str
    role: str

    def write_names(self) -> None:
        self.pen.rounded_rectangle((8, 8, 2 * MIDDLE - 9, 56), 10, self.colour)
        self._write_to_fit(32, self.family, PAPER, bold=True)
        self._write_to_fit(214, self.role, INK, bold=False)

    def _write_to_fit(self, top: int, text: str, colour: str, bold: bool) -> None:
        """Shrink the text to fit. If it would become too small to read, truncate it."""
        while self.pen.textlength(text, font(18, bold)) > 148:
            text = text[:-2] + "…"
        size = min(32, int(32 * 148 / max(self.pen.textlength(text, font(32, bold)), 1)))
        self.pen.text((MIDDLE, top), text, colour, font(size, bold), "mm")
