"""Card faces and backs, drawn with Pillow."""

import colorsys
import functools
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from parlour.envs.deck import SUIT_SIGNS, Deck

WIDTH, HEIGHT = 58, 80
_ZOOM = 3  # Drawn large and shrunk, for smooth edges.
PAPER, INK, RED, BACK = "#fbf6e9", "#26221c", "#b5262d", "#7c2434"


@functools.cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


def family_colour(deck: Deck, family: int) -> tuple[int, ...]:
    hue = family * 3 % len(deck.families) / len(deck.families)
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.36, 0.55))


@functools.lru_cache(maxsize=256)
def face(deck: Deck, name: str | None) -> Image.Image:
    """A card's face, or for None its back."""
    width, height = WIDTH * _ZOOM, HEIGHT * _ZOOM
    image = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 16, PAPER, "#00000088", 3)
    if name is None:
        pen.rounded_rectangle((12, 12, width - 13, height - 13), 10, BACK)
        pen.regular_polygon((width / 2, height / 2, 40), 4, 45, outline=PAPER, width=4)
    else:
        family, role = divmod(deck.card(name), len(deck.roles))
        (_playing_card if deck.game == "sevens" else _portrait)(pen, deck, family, role)
    return image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def _playing_card(pen: ImageDraw.ImageDraw, deck: Deck, suit: int, rank: int) -> None:
    sign, colour = SUIT_SIGNS[deck.families[suit]], RED if suit < 2 else INK
    pen.text((14, 8), deck.roles[rank], colour, font(54, bold=True))
    pen.text((14, 62), sign, colour, font(48))
    pen.text((108, 168), sign, colour, font(112), "mm")


def _portrait(pen: ImageDraw.ImageDraw, deck: Deck, family: int, role: int) -> None:
    colour, middle = family_colour(deck, family), WIDTH * _ZOOM // 2
    pen.rounded_rectangle((8, 8, 2 * middle - 9, 56), 10, colour)
    _fitted(pen, (middle, 32), deck.families[family], PAPER, bold=True)
    _fitted(pen, (middle, 214), deck.roles[role], INK, bold=False)
    top, reach = (118, 32) if role in (2, 3) else (96, 44)  # Children are shorter.
    hair = "#b9b4ac" if role > 3 else "#5b3a21"
    pen.pieslice((middle - reach, top + 36, middle + reach, 344 - top), 180, 360, colour)
    if role % 2:
        pen.ellipse((middle - 30, top - 12, middle + 30, top + 44), hair)
    pen.ellipse((middle - 21, top - 2, middle + 21, top + 42), "#eec39a")
    for eye in (-8, 8):
        pen.circle((middle + eye, top + 19), 2.5, INK)
    if not role % 2:
        pen.rectangle(
            (middle - 17, top - (6 if role == 2 else 24), middle + 17, top + 4),
            hair if role > 3 else INK,
        )
        pen.rectangle((middle - 28, top + 2, middle + 28, top + 8), hair if role > 3 else INK)


def _fitted(
    pen: ImageDraw.ImageDraw, centre: tuple[int, int], text: str, colour: str, bold: bool
) -> None:
    size = min(32, int(32 * 148 / pen.textlength(text, font(32, bold))))
    pen.text(centre, text, colour, font(max(size, 4), bold), "mm")
