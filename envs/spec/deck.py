"""A deck's cards in order, and looking up a card by any spelling of its name."""

import difflib
import functools
import re
from collections.abc import Iterable

from parlour.core.errors import ParlourError, fold, quote

from .faces import Face


def _squeezed(folded: str) -> str:
    return re.sub("[ /:|]", "", folded)


class Deck:
    """A grid of cards, numbered `family * len(roles) + role`. In Sevens, suits are families."""

    nouns = ("family", "role")
    advice = ""
    """Added to a position's unknown-card error if the card's name has no role of this deck."""

    def __init__(self, families: tuple[str, ...], roles: tuple[str, ...]) -> None:
        self.families, self.roles, self.shape = families, roles, (len(families), len(roles))
        self.cards = tuple(self.name_of(family, role) for family in families for role in roles)
        self.firsts = sum(1 << card for card in range(0, len(self.cards), len(roles)))
        """The first card of every family, as a bit set."""
        self._exact = {name: card for card, name in enumerate(self.cards)}

    def name_of(self, family: str, role: str) -> str:
        return f"{role} {family}"

    def spoken(self, name: str) -> str:
        """A card's name as it is shown to people, such as with a suit symbol."""
        return name

    def caption(self, name: str) -> str:
        """The extra text on a card, such as the family's job in Happy Families, if any."""
        return ""

    def aliases(self, name: str) -> Iterable[str]:
        """Other names that people give a card."""
        return ()

    def family_label(self, family: str) -> str:
        """The label before a family's cards in a text render."""
        return f"{family}:"

    def draw_face(self, face: Face, family: int, role: int) -> None:
        face.write_names()

    def split(self, name: str) -> tuple[str, str]:
        """A card's family and role."""
        family, role = divmod(self.card(name), len(self.roles))
        return self.families[family], self.roles[role]

    def card(self, name: object) -> int:
        """The index of a card, however its name is written."""
        if not isinstance(name, str):
            raise ParlourError(f"a card is a name such as {self.cards[1]!r}, not {quote(name)}")
        if name in self._exact:
            return self._exact[name]
        folded = fold(name[:200])
        if folded in self.spellings:
            return self.spellings[folded]
        if (card := self._loose_spellings.get(_squeezed(folded))) is not None:
            return card
        raise ParlourError(
            f"unknown card {quote(name)}; nearest: {', '.join(self.nearest(folded))}"
        )

    def family(self, name: object) -> int:
        """The index of a family, however its name is written."""
        if name in self.families:
            return self.families.index(name)
        folded = fold(name[:200]) if isinstance(name, str) else None
        for index, family in enumerate(self.families):
            if fold(family) == folded:
                return index
        raise ParlourError(f"unknown family {quote(name)}: choose from {', '.join(self.families)}")

    def family_set(self, family: int) -> int:
        """A family's cards, as a bit set."""
        return ((1 << len(self.roles)) - 1) << family * len(self.roles)

    def set_of(self, names: Iterable[str], where: str) -> int:
        """Turn card names into a bit set. A repeated card is an error."""
        cards = 0
        for name in names:
            try:
                card = self.card(name)
            except ParlourError as error:
                near = set(fold(name[:200]).split()) & set(map(fold, self.roles))
                raise ParlourError(f"{error}{'' if near else self.advice}") from None
            if cards >> card & 1:
                raise ParlourError(f"{self.cards[card]} is in the {where} twice")
            cards |= 1 << card
        return cards

    def names(self, cards: int) -> list[str]:
        """The names of the cards in a bit set."""
        return [name for card, name in enumerate(self.cards) if cards >> card & 1]

    def nearest(self, folded: str) -> list[str]:
        first, *rest = folded.split(" ")
        if any(first == spelling.rpartition(" ")[2] for spelling in self.spellings):
            folded = " ".join([*rest, first])  # The user wrote the family before the role.
        close = difflib.get_close_matches(folded, self.spellings, n=12, cutoff=0)
        return list(dict.fromkeys(self.cards[self.spellings[name]] for name in close))[:4]

    def check_seats(self, players: int, options: str) -> None:
        if len(self.cards) < players:
            raise ParlourError(
                f"{options} make {len(self.cards)} cards, too few for {players} players"
            )

    @functools.cached_property
    def twin(self) -> str | None:
        """A card whose name equals another card's when case and accents are ignored, if any."""
        folded = list(map(fold, self.cards))
        return next((name for name in self.cards if folded.count(fold(name)) > 1), None)

    @functools.cached_property
    def spellings(self) -> dict[str, int]:
        """A map from every name and alias, normalised by `fold`, to the card's index."""
        cards = self._exact.items()
        spellings = {fold(alias): card for name, card in cards for alias in self.aliases(name)}
        return spellings | {fold(name): card for name, card in cards}

    @functools.cached_property
    def _loose_spellings(self) -> dict[str, int | None]:
        """Each rotation of each spelling's words, without spaces. Ambiguous keys map to None."""
        loose: dict[str, int | None] = {}
        for spelling, card in self.spellings.items():
            words = spelling.split()
            for start in range(len(words)):
                key = _squeezed("".join(words[start:] + words[:start]))
                loose[key] = card if loose.get(key, card) == card else None
        return loose
