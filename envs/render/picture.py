"""A scene as a picture, and a game as a GIF."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw

from parlour.envs.deck import Deck

from .faces import HEIGHT, PAPER, WIDTH, face, font
from .scene import Scene
from .text import describe, heading, standing

FELT, SHADE, GOLD = "#1f5c45", "#194c39", "#f0c75e"
_WIDE, _LEFT, _ROW, _SUIT_ROW = 960, 170, HEIGHT + 18, 46


def as_picture(scene: Scene) -> Image.Image:
    """Its size depends only on the game and the number of seats."""
    rules, top = scene.rules, 52
    rows_height = 3 * _SUIT_ROW + _ROW if rules.sevens else 0
    image = Image.new("RGB", (_WIDE, top + rows_height + rules.players * _ROW + 40), FELT)
    pen = ImageDraw.Draw(image)
    pen.text((16, 14), heading(scene), PAPER, font(20, bold=True))
    for card in map(rules.deck.card, scene.rows):
        picture = face(rules.deck, rules.deck.cards[card])
        image.paste(
            picture, (_LEFT + card % 13 * (WIDTH + 1), top + card // 13 * _SUIT_ROW), picture
        )
    top += rows_height
    for seat, place in enumerate(scene.places):
        marked = seat == scene.mover or seat in scene.winners
        pen.rounded_rectangle(
            (8, top, _WIDE - 8, top + _ROW - 6), 10, SHADE, GOLD if marked else None, 2
        )
        pen.text((20, top + 8), f"Seat {seat}", GOLD if marked else PAPER, font(17, bold=True))
        pen.text((20, top + 32), standing(rules, place), PAPER, font(14))
        laid = textwrap.fill(", ".join(place.families or []), 26, max_lines=3, placeholder="…")
        pen.multiline_text((20, top + 52), laid, GOLD, font(10), spacing=2)
        _spread(image, rules.deck, place.hand or [None] * place.size, top + 6)
        top += _ROW
    pen.text((16, top + 8), "  ".join(map(describe, scene.latest[-2:])), PAPER, font(15))
    return image


def _spread(image: Image.Image, deck: Deck, cards: Sequence[str | None], top: int) -> None:
    pitch = min(WIDTH + 3, (_WIDE - _LEFT - WIDTH - 18) / max(len(cards) - 1, 1))
    for index, name in enumerate(cards):
        image.paste(face(deck, name), (_LEFT + round(index * pitch), top), face(deck, name))


def as_gif(scenes: Iterable[Scene], seconds_a_frame: float = 0.7) -> bytes:
    first, *rest = (as_picture(scene).quantize(128, Image.Quantize.FASTOCTREE) for scene in scenes)
    buffer = io.BytesIO()
    durations = [1000 * seconds_a_frame] * len(rest) + [4000]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()
