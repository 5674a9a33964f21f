"""The decks of families, and the names that people give their cards."""

import functools
from collections.abc import Iterator

from parlour.core.errors import fold
from parlour.envs.spec.deck import Deck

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
_KIN = {"Mr": "", "Mrs": "'s Wife", "Master": "'s Son", "Miss": "'s Daughter"}
_ROLE_WORDS = {
    "Mr": ["mister"],
    "père": ["father", "le père"],
    "mère": ["mother", "la mère"],
    "fils": ["son", "le fils"],
    "fille": ["daughter", "la fille"],
    "grand-père": ["grandfather", "grandpère", "le grand-père"],
    "grand-mère": ["grandmother", "grandmère", "la grand-mère"],
}


class FamilyDeck(Deck):
    def caption(self, name: str) -> str:
        family, role = self.split(name)
        return TRADES[family] + _KIN[role] if family in TRADES and role in _KIN else ""

    def aliases(self, name: str) -> Iterator[str]:
        family, role = self.split(name)
        for word in (role, *_ROLE_WORDS.get(role, ())):
            yield f"{word} {family}"
            if caption := self.caption(name):
                yield f"{word} {family} the {caption}"

    def nearest(self, folded: str) -> list[str]:
        for family in self.families:
            if f" {fold(family)} " in f" {folded} ":
                return [self.name_of(family, role) for role in self.roles]
        return super().nearest(folded)


deck_of = functools.lru_cache(maxsize=64)(FamilyDeck)
ENGLISH = deck_of(tuple(TRADES), tuple(_KIN))
FRENCH = deck_of(
    ("Boulanger", "Fermier", "Jardinier", "Marin", "Musicien", "Pêcheur", "Pompier"),
    tuple(_ROLE_WORDS)[1:],
)
