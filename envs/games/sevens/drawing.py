"""How Sevens is drawn, in text and in pictures."""

from typing import TYPE_CHECKING, Any

from parlour.envs.spec.deck import Deck
from parlour.envs.spec.drawing import Drawing

from .deck import SUIT_SIGNS

if TYPE_CHECKING:
    from parlour.envs import Rules


class RowDrawing(Drawing):
    shows_rows = True

    def is_match(self, rules: "Rules") -> bool:
        return rules.option("hands") > 1

    def family_label(self, family: str) -> str:
        return SUIT_SIGNS[family]

    def draw_face(self, pen: Any, deck: Deck, family: int, role: int) -> None:
        from parlour.envs.spec.pens import INK, RED, font

        sign, colour = SUIT_SIGNS[deck.families[family]], RED if family < 2 else INK
        pen.text((14, 8), deck.roles[role], colour, font(54, bold=True))
        pen.text((14, 62), sign, colour, font(48))
        pen.text((108, 168), sign, colour, font(112), "mm")
