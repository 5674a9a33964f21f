"""The deck of suits and ranks, the other names of its cards, and their pictures."""

import functools
from collections.abc import Iterator

from parlour.envs.spec.deck import Deck
from parlour.envs.spec.faces import INK, RED, Face, font

DOMINO, ANY_SEVEN = "domino", "any_seven"  # The values of `start` that are not a card.
SUIT_SIGNS = {"H": "♥", "D": "♦", "C": "♣", "S": "♠"}
_SUIT_WORDS = {
    "H": ("hearts", "heart", "♡"),
    "D": ("diamonds", "diamond", "♢"),
    "C": ("clubs", "club", "♧"),
    "S": ("spades", "spade", "♤"),
}
RANK_WORDS = {
    "A": ("ace", "1"), "2": ("two",), "3": ("three",), "4": ("four",), "5": ("five",),
    "6": ("six",), "7": ("seven",), "8": ("eight",), "9": ("nine",), "10": ("ten", "T"),
    "J": ("jack",), "Q": ("queen",), "K": ("king",),
}  # fmt: skip


class SuitDeck(Deck):
    nouns = ("suit", "rank")

    def name_of(self, family: str, role: str) -> str:
        return role + family

    def spoken(self, name: str) -> str:
        suit, rank = self.split(name)
        return rank + SUIT_SIGNS[suit]

    def aliases(self, name: str) -> Iterator[str]:
        family, role = self.split(name)
        for suit in (family, SUIT_SIGNS[family], *_SUIT_WORDS[family]):
            for rank in (role, *RANK_WORDS[role]):
                yield from (
                    rank + suit,
                    f"{rank} {suit}",
                    f"{rank} of {suit}",
                    f"the {rank} of {suit}",
                )

    def family_label(self, family: str) -> str:
        return SUIT_SIGNS[family]

    def draw_face(self, face: Face, family: int, role: int) -> None:
        sign, colour = SUIT_SIGNS[self.families[family]], RED if family < 2 else INK
        face.pen.text((14, 8), self.roles[role], colour, font(54, bold=True))
        face.pen.text((14, 62), sign, colour, font(48))
        face.pen.text((108, 168), sign, colour, font(112), "mm")


deck_of = functools.lru_cache(maxsize=64)(SuitDeck)
FULL = deck_of(tuple(SUIT_SIGNS), tuple(RANK_WORDS))
