"""How the asking games are drawn, in text and in pictures."""

from typing import TYPE_CHECKING, Any

from parlour.envs.engine.records import Record
from parlour.envs.spec.deck import Deck
from parlour.envs.spec.drawing import Drawing

if TYPE_CHECKING:
    from parlour.envs import Rules


class FamilyDrawing(Drawing):
    def face_up(self, rules: "Rules", public: Record, seat: int) -> list[str] | None:
        if not rules.option("open_memory"):
            return None
        laid = int(public["laid"][seat])
        return [name for index, name in enumerate(rules.deck.families) if laid >> index & 1]

    def standing(self, score: int) -> str:
        return f"{score} {'family' if score == 1 else 'families'}"

    def draw_face(self, pen: Any, deck: Deck, family: int, role: int) -> None:
        from parlour.envs.spec.pens import INK, MIDDLE, family_colour

        super().draw_face(pen, deck, family, role)
        top, reach = (118, 32) if role in (2, 3) else (96, 44)  # Children are shorter.
        hair = "#b9b4ac" if role > 3 else "#5b3a21"
        coat = family_colour(deck, family)
        pen.pieslice((MIDDLE - reach, top + 36, MIDDLE + reach, 344 - top), 180, 360, coat)
        if role % 2:
            pen.ellipse((MIDDLE - 30, top - 12, MIDDLE + 30, top + 44), hair)
        pen.ellipse((MIDDLE - 21, top - 2, MIDDLE + 21, top + 42), "#eec39a")
        for eye in (-8, 8):
            pen.circle((MIDDLE + eye, top + 19), 2.5, INK)
        if not role % 2:
            hat = hair if role > 3 else INK
            pen.rectangle((MIDDLE - 17, top - (6 if role == 2 else 24), MIDDLE + 17, top + 4), hat)
            pen.rectangle((MIDDLE - 28, top + 2, MIDDLE + 28, top + 8), hat)
