"""Rendering a scene as a picture, and a game as a GIF."""

import functools
import io
import re
import textwrap
from collections.abc import Iterable, Sequence

from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw

from parlour.envs.notation import describe
from parlour.envs.spec.deck import Deck
from parlour.envs.spec.faces import CARD, PAPER, Face, family_colour, font, font_file
from parlour.envs.spec.rules import Rules

from .scene import Scene
from .text import heading, standing

FELT, SHADE, GOLD, BACK = "#1f5c45", "#194c39", "#f0c75e", "#7c2434"
WIDTH, HEIGHT = CARD[0] // 3, CARD[1] // 3
_WIDE, _LEFT, _ROW, _MIDDLE_ROW = 960, 170, HEIGHT + 18, 46


@functools.lru_cache(maxsize=64)
def _stand_ins(deck: Deck) -> dict[str, str]:
    regular, bold = (FT2Font(font_file(bold)).get_charmap().keys() for bold in (False, True))
    letters = regular & bold
    return {
        name: f"{noun.title()} {index + 1}"
        for noun, names in zip(deck.nouns, (deck.families, deck.roles), strict=True)
        for index, name in enumerate(names)
        if not letters.issuperset(map(ord, name))
    }


def legible(deck: Deck, text: str) -> str:
    """Replace each family or role name that the font cannot show with a numbered name."""
    stand_ins = _stand_ins(deck)
    names = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
    return re.sub(names, lambda name: stand_ins[name[0]], text) if names else text


@functools.lru_cache(maxsize=256)
def face(rules: Rules, name: str | None) -> Image.Image:
    """Draw a card's face, or its back if `name` is None."""
    (width, height), image = CARD, Image.new("RGBA", CARD)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 16, PAPER, "#00000088", 3)
    if name is None:
        pen.rounded_rectangle((12, 12, width - 13, height - 13), 10, BACK)
        pen.regular_polygon((width / 2, height / 2, 40), 4, 45, outline=PAPER, width=4)
    else:
        deck = rules.deck
        family, role = divmod(deck.card(name), len(deck.roles))
        names = (legible(deck, part) for part in deck.split(name))
        deck.draw_face(Face(pen, family_colour(family, len(deck.families)), *names), family, role)
    return image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def as_picture(scene: Scene) -> Image.Image:
    """Draw a scene. The picture's size depends only on the configuration."""
    rules, top = scene.rules, 52
    families, roles = rules.deck.shape
    rows_height = ((families - 1) * _MIDDLE_ROW + _ROW) * rules.spec.shows_rows
    image = Image.new("RGB", (_WIDE, top + rows_height + rules.players * _ROW + 40), FELT)
    pen = ImageDraw.Draw(image)
    pen.text((16, 14), heading(scene), PAPER, font(20, bold=True))
    for name in scene.rows:
        row, column = divmod(rules.deck.card(name), roles)
        corner = _LEFT + column * (WIDTH + 1), top + row * _MIDDLE_ROW
        image.paste(face(rules, name), corner, face(rules, name))
    top += rows_height
    for seat, place in enumerate(scene.places):
        marked = seat == scene.mover or seat in scene.winners
        pen.rounded_rectangle(
            (8, top, _WIDE - 8, top + _ROW - 6), 10, SHADE, GOLD if marked else None, 2
        )
        pen.text((20, top + 8), f"Seat {seat}", GOLD if marked else PAPER, font(17, bold=True))
        pen.text((20, top + 32), standing(rules, place), PAPER, font(14))
        names = legible(rules.deck, ", ".join(place.families or []))
        laid = textwrap.fill(names, 26, max_lines=3, placeholder="…")
        pen.multiline_text((20, top + 52), laid, GOLD, font(10), spacing=2)
        _spread(image, rules, place.hand or [None] * place.size, top + 6)
        top += _ROW
    latest = "  ".join(describe(rules, event) for event in scene.latest[-2:])
    pen.text((16, top + 8), legible(rules.deck, latest), PAPER, font(15))
    return image


def _spread(image: Image.Image, rules: Rules, cards: Sequence[str | None], top: int) -> None:
    pitch = min(WIDTH + 3, (_WIDE - _LEFT - WIDTH - 18) / max(len(cards) - 1, 1))
    for index, name in enumerate(cards):
        image.paste(face(rules, name), (_LEFT + round(index * pitch), top), face(rules, name))


def as_png(scene: Scene) -> bytes:
    as_picture(scene).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def as_gif(scenes: Iterable[Scene], seconds_a_frame: float = 0.7) -> bytes:
    first, *rest = (as_picture(scene).quantize(128, Image.Quantize.FASTOCTREE) for scene in scenes)
    buffer = io.BytesIO()
    durations = [1000 * seconds_a_frame] * len(rest) + [4000]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()
