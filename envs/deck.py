"""The three decks, and the names that people give their cards."""

import difflib
import functools
from collections.abc import Iterable, Iterator

from .errors import ParlourError, fold, quote

TRADES = {
    "Block": "Barber",
    "Bones": "Butcher",
    "Bun": "Baker",
    "Bung": "Brewer",
    "Chip": "Carpenter",
    "Dip": "Dyer",
    "Dose": "Doctor",
    "Grits": "Grocer",
    "Pots": "Painter",
    "Soot": "Sweep",
    "Tape": "Tailor",
}
FAMILIES = {
    "happy_families": tuple(TRADES),
    "sept_familles": (
        "Boulanger",
        "Fermier",
        "Jardinier",
        "Marin",
        "Musicien",
        "Pêcheur",
        "Pompier",
    ),
    "sevens": ("H", "D", "C", "S"),
}
ROLES = {
    "happy_families": ("Mr", "Mrs", "Master", "Miss"),
    "sept_familles": ("père", "mère", "fils", "fille", "grand-père", "grand-mère"),
    "sevens": ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"),
}
SUIT_SIGNS = {"H": "♥", "D": "♦", "C": "♣", "S": "♠"}

_SUIT_WORDS = {
    "H": "hearts heart ♡",
    "D": "diamonds diamond ♢",
    "C": "clubs club ♧",
    "S": "spades spade ♤",
}
_RANK_WORDS = [
    "ace",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "jack",
    "queen",
    "king",
]
_ROLE_WORDS = {
    "Mr": ["mister"],
    "père": ["father", "le père"],
    "mère": ["mother", "la mère"],
    "fils": ["son", "le fils"],
    "fille": ["daughter", "la fille"],
    "grand-père": ["grandfather", "grandpère", "le grand-père"],
    "grand-mère": ["grandmother", "grandmère", "la grand-mère"],
}
_KIN = {"Mr": "", "Mrs": "'s Wife", "Master": "'s Son", "Miss": "'s Daughter"}


class Deck:
    """A game's cards in order, family by family."""

    def __init__(self, game: str, families: tuple[str, ...]) -> None:
        self.game, self.families, self.roles = game, families, ROLES[game]
        joint = "" if game == "sevens" else " "
        self.cards = tuple(f"{role}{joint}{family}" for family in families for role in self.roles)
        self._exact = {name: card for card, name in enumerate(self.cards)}

    def card(self, name: object) -> int:
        """The index of a card, however its name is written."""
        if not isinstance(name, str):
            raise ParlourError(f"a card is a name such as {self.cards[1]!r}, not {quote(name)}")
        if name in self._exact:
            return self._exact[name]
        folded = fold(name[:200])
        if folded in self._spellings:
            return self._spellings[folded]
        raise ParlourError(
            f"unknown card {quote(name)}; nearest: {', '.join(self._nearest(folded))}"
        )

    def family(self, name: object) -> int:
        if name in self.families:
            return self.families.index(name)
        folded = fold(name[:200]) if isinstance(name, str) else None
        for index, family in enumerate(self.families):
            if fold(family) == folded:
                return index
        raise ParlourError(f"unknown family {quote(name)}: choose from {', '.join(self.families)}")

    def set_of(self, names: Iterable[str], where: str) -> int:
        """Named cards as a set. None may be named twice."""
        cards = 0
        for card in map(self.card, names):
            if cards >> card & 1:
                raise ParlourError(f"{self.cards[card]} is in the {where} twice")
            cards |= 1 << card
        return cards

    def names(self, cards: int) -> list[str]:
        """The names in a set of cards."""
        return [name for card, name in enumerate(self.cards) if cards >> card & 1]

    @functools.cached_property
    def _spellings(self) -> dict[str, int]:
        spellings = {
            fold(name): card for card in range(len(self.cards)) for name in self._aliases(card)
        }
        return spellings | {fold(name): card for card, name in enumerate(self.cards)}

    def _aliases(self, card: int) -> Iterator[str]:
        family, role = self.families[card // len(self.roles)], self.roles[card % len(self.roles)]
        if self.game == "sevens":
            ranks = [role, _RANK_WORDS[card % 13], *(["T"] if role == "10" else [])]
            for suit in (family, SUIT_SIGNS[family], *_SUIT_WORDS[family].split()):
                for rank in ranks:
                    yield from (
                        rank + suit,
                        f"{rank} {suit}",
                        f"{rank} of {suit}",
                        f"the {rank} of {suit}",
                    )
            return
        for word in (role, *_ROLE_WORDS.get(role, ())):
            yield f"{word} {family}"
            if self.game == "happy_families" and family in TRADES:
                yield f"{word} {family} the {TRADES[family]}{_KIN[role]}"

    def _nearest(self, folded: str) -> list[str]:
        size, words = len(self.roles), f" {folded} "
        for index, family in enumerate(self.families):
            if self.game != "sevens" and f" {fold(family)} " in words:
                return list(self.cards[index * size : (index + 1) * size])
        close = difflib.get_close_matches(folded, self._spellings, n=12, cutoff=0)
        return list(dict.fromkeys(self.cards[self._spellings[name]] for name in close))[:4]


@functools.lru_cache(maxsize=64)
def deck_of(game: str, families: tuple[str, ...]) -> Deck:
    return Deck(game, families)
