"""Fonts and colours for pictures. These are slow to load, so import this only to draw."""

import colorsys
import functools
import math
import re
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import ImageDraw, ImageFont

from parlour.envs.spec.deck import Deck

CARD = (174, 240)  # Drawn large and shrunk, for smooth edges.
MIDDLE = CARD[0] // 2
PAPER, INK, RED = "#fbf6e9", "#26221c", "#b5262d"


def _font_file(bold: bool) -> str:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", name))


@functools.cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(bold), size)


@functools.lru_cache(maxsize=64)
def _stand_ins(deck: Deck) -> dict[str, str]:
    regular, bold = (FT2Font(_font_file(bold)).get_charmap().keys() for bold in (False, True))
    letters = regular & bold
    return {
        name: f"{noun.title()} {index + 1}"
        for noun, names in zip(deck.nouns, (deck.families, deck.roles), strict=True)
        for index, name in enumerate(names)
        if not letters.issuperset(map(ord, name))
    }


def legible(deck: Deck, text: str) -> str:
    """Text with a number in place of each family or role whose letters the font lacks."""
    stand_ins = _stand_ins(deck)
    names = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
    return re.sub(names, lambda name: stand_ins[name[0]], text) if names else text


def family_colour(deck: Deck, family: int) -> tuple[int, ...]:
    """Neighbours in the card list lie apart on the colour wheel."""
    size = len(deck.families)
    stride = next(stride for stride in (3, 2, 5) if math.gcd(stride, size) == 1)
    hue = family * stride % size / size
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.36, 0.55))


def write_to_fit(
    pen: ImageDraw.ImageDraw, centre: tuple[int, int], text: str, colour: str, bold: bool
) -> None:
    """Shrink the text while it stays legible, and then cut it short."""
    while pen.textlength(text, font(18, bold)) > 148:
        text = text[:-2] + "…"
    size = min(32, int(32 * 148 / max(pen.textlength(text, font(32, bold)), 1)))
    pen.text(centre, text, colour, font(size, bold), "mm")
