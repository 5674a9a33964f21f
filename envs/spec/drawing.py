"""What the renderers ask of a game."""

from typing import TYPE_CHECKING, Any

from parlour.envs.engine.records import Record
from parlour.envs.spec.deck import Deck

if TYPE_CHECKING:
    from parlour.envs import Rules


class Drawing:
    shows_rows = False
    """Whether the cards that are down lie in the middle, a row for each family."""

    def face_up(self, rules: "Rules", public: Record, seat: int) -> list[str] | None:
        """The families that lie face up before a seat."""
        return None

    def is_match(self, rules: "Rules") -> bool:
        return False

    def standing(self, score: int) -> str:
        return f"score {score}"

    def family_label(self, family: str) -> str:
        return f"{family}:"

    def draw_face(self, pen: Any, deck: Deck, family: int, role: int) -> None:
        """Draw on a blank card of `pens.CARD` pixels."""
        from .pens import INK, MIDDLE, PAPER, family_colour, legible, write_to_fit

        pen.rounded_rectangle((8, 8, 2 * MIDDLE - 9, 56), 10, family_colour(deck, family))
        write_to_fit(pen, (MIDDLE, 32), legible(deck, deck.families[family]), PAPER, bold=True)
        write_to_fit(pen, (MIDDLE, 214), legible(deck, deck.roles[role]), INK, bold=False)
