"""The decks of families, the other names of their cards, and their pictures."""

import functools
from collections.abc import Iterator

from parlour.core.errors import fold
from parlour.envs.spec.deck import Deck
from parlour.envs.spec.faces import INK, MIDDLE, Face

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
OWN_NAMES = (
    ". If each card has a name of its own, map the cards of a family to its roles: with "
    'families=["Cats", "Dogs"] and roles=["A", "B"], your "Lion" could be "A Cats"'
)


class FamilyDeck(Deck):
    advice = OWN_NAMES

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

    def draw_face(self, face: Face, family: int, role: int) -> None:
        face.write_names()
        pen, coat = face.pen, face.colour
        top, reach = (118, 32) if role in (2, 3) else (96, 44)  # Children are shorter.
        hair = "#b9b4ac" if role > 3 else "#5b3a21"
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


deck_of = functools.lru_cache(maxsize=64)(FamilyDeck)
ENGLISH = deck_of(tuple(TRADES), tuple(_KIN))
FRENCH = deck_of(
    ("Boulanger", "Fermier", "Jardinier", "Marin", "Musicien", "Pêcheur", "Pompier"),
    tuple(_ROLE_WORDS)[1:],
)
