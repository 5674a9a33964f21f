"""The deck of suits and ranks, and the names that people give its cards."""

import functools
from collections.abc import Iterator

from parlour.envs.spec.deck import Deck

DOMINO, ANY_SEVEN = "domino", "any_seven"  # Starts that name no card.
SUIT_SIGNS = {"H": "♥", "D": "♦", "C": "♣", "S": "♠"}
_SUIT_WORDS = {
    "H": ("hearts", "heart", "♡"),
    "D": ("diamonds", "diamond", "♢"),
    "C": ("clubs", "club", "♧"),
    "S": ("spades", "spade", "♤"),
}
RANK_WORDS = {
    "A": ("ace",), "2": ("two",), "3": ("three",), "4": ("four",), "5": ("five",), "6": ("six",),
    "7": ("seven",), "8": ("eight",), "9": ("nine",), "10": ("ten", "T"), "J": ("jack",),
    "Q": ("queen",), "K": ("king",),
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


deck_of = functools.lru_cache(maxsize=64)(SuitDeck)
FULL = deck_of(tuple(SUIT_SIGNS), tuple(RANK_WORDS))
