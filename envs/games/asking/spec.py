"""The two asking games: their options, and the table that each set of options makes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from parlour.core.errors import ParlourError, fold, quote, whole
from parlour.envs.engine.log import MOST_EVENTS_A_MOVE
from parlour.envs.engine.records import MAX_CARDS, Record
from parlour.envs.spec import GameSpec, Move, Setup
from parlour.envs.spec.deck import Deck
from parlour.envs.spec.options import Option, choice, distinct_names, flag, number

from . import drawing, encodings, events, lenient, positions
from .deck import ENGLISH, FRENCH, deck_of
from .records import ASKING, MOST_FAMILIES, MOST_HANDS, MOST_ROLES

if TYPE_CHECKING:
    from parlour.envs import Rules

MOST_STALL_LIMIT, ALL = 1_000_000, "all"


def _numbered(own: Sequence[str], word: str, size: int) -> tuple[str, ...]:
    return (*own[:size], *(f"{word} {index + 1}" for index in range(len(own), size)))


def _names_option(label: str, own: Sequence[str], word: str, most: int) -> Option:
    """Its value is a number wherever the names are those that the number would give."""

    def check(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            names = distinct_names(name, value, 2, most)
            if tuple(names) != _numbered(own, word, len(names)):
                return names
            value = len(names)
        size = whole(f"{name}, if not a list of names,", value, 2, most)
        return None if size == len(own) else size

    return Option(None, label, "names", check)


def _check_hand_size(name: str, value: Any) -> Any:
    if isinstance(value, str) and fold(value) == ALL:
        return ALL
    return whole(f"{name}, if not {ALL!r},", value, 1, MAX_CARDS)


class AskingSpec(GameSpec):
    compiled, move_type, forced_move, names_target = ASKING, "ask", "draw", True
    event_types, faults = events.TYPES, events.FAULTS
    parts, legal_mask = staticmethod(encodings.parts), staticmethod(encodings.legal_mask)
    explain_clash = staticmethod(positions.explain_clash)
    snapshot_keys, read_snapshot = ("laid", "pile"), staticmethod(positions.read_snapshot)
    lenient = lenient.AskingReader()
    drawing = drawing.FamilyDrawing()

    def __init__(self, deck: Deck, open_memory: bool) -> None:
        self._deck = deck
        turns = {"left": "to the left", "asked": "to the player asked"}
        ties = {"shared": "shared", "replay": "played again"}
        self.options = {
            "next_turn": choice("After a miss, the turn goes", turns),
            "stall_limit": number("Fruitless asks that end the game", 2000, MOST_STALL_LIMIT),
            "hand_size": Option(None, "Cards dealt to each player", "number", _check_hand_size),
            "families": _names_option("Families", deck.families, "Family", MOST_FAMILIES),
            "roles": _names_option("Members of a family", deck.roles, "Role", MOST_ROLES),
            "fishing_penalty": flag("There is a pile, so a miss costs a draw"),
            "replacements": flag("Laying down a family earns a draw", None),
            "lucky_draw": flag("Drawing the card asked for earns another turn"),
            "teams": flag("Two teams, with four, six or eight players"),
            "open_memory": flag("Families stay face up", open_memory),
            "tiebreak": choice("A tie is", ties),
        }

    def usual_table(self, players: int, cards: int, fishing_penalty: bool) -> dict[str, Any]:
        """`hand_size` and `replacements` where they are not given, and the penalty that applies."""
        raise NotImplementedError

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        deck = self._deck_for(options["families"], options["roles"])
        deck.check_seats(players, "families and roles")
        if options["teams"] and (players < 4 or players % 2):
            raise ParlourError(f"teams needs 4, 6 or 8 players, not {players}")
        cards = len(deck.cards)
        usual = self.usual_table(players, cards, options["fishing_penalty"])
        each = options["hand_size"] or usual["hand_size"]
        if each != ALL:
            whole("hand_size", each, 1, cards // players)
        if options["replacements"] is None:
            options["replacements"] = usual["replacements"]
        options["hand_size"] = None if each == usual["hand_size"] else each
        fields = {
            **{
                name: options[name]
                for name in ("stall_limit", "lucky_draw", "replacements", "open_memory")
            },
            "fishing_penalty": usual["fishing_penalty"],
            "asked_goes_next": options["next_turn"] == "asked",
            "replay_ties": options["tiebreak"] == "replay",
        }
        return Setup(
            deck,
            fields,
            defaults={"replacements": usual["replacements"]},
            hand_size=None if each == ALL else each,
            sides=2 if options["teams"] else None,
            most_events_a_move=MOST_EVENTS_A_MOVE * (MOST_HANDS if fields["replay_ties"] else 1),
        )

    def _deck_for(self, families: Any, roles: Any) -> Deck:
        def names(value: Any, own: tuple[str, ...], word: str) -> tuple[str, ...]:
            return (
                tuple(value) if isinstance(value, list) else _numbered(own, word, value or len(own))
            )

        deck = deck_of(
            names(families, self._deck.families, "Family"), names(roles, self._deck.roles, "Role")
        )
        if len(deck.cards) > MAX_CARDS:
            raise ParlourError(
                f"families and roles make {len(deck.cards)} cards, and the most is {MAX_CARDS}"
            )
        if twin := deck.twin:
            raise ParlourError(f"families and roles make two cards alike: {quote(twin)}")
        return deck

    @staticmethod
    def why_illegal(rules: "Rules", public: Record, seat: int, hand: int, move: Move) -> str:
        held = hand >> rules.deck.card(move["card"]) & 1
        reason = "it holds that card" if held else "it holds no card of that family"
        if not public["sizes"][move["target"]]:
            reason = f"seat {move['target']} holds no cards"
        return f"seat {seat} cannot ask seat {move['target']} for {move['card']}: {reason}"


class HappyFamilies(AskingSpec):
    name, title, env_id = "happy_families", "Happy Families", "parlour/HappyFamilies-v0"

    def usual_table(self, players: int, cards: int, fishing_penalty: bool) -> dict[str, Any]:
        each: int | str = max(3 * cards // 4 // players, 1) if fishing_penalty else ALL
        return {
            "hand_size": cards // 4 if players == 2 else each,
            "replacements": players == 2,
            "fishing_penalty": fishing_penalty,
        }


class SeptFamilles(AskingSpec):
    name, title, env_id = "sept_familles", "Le Jeu des 7 Familles", "parlour/SeptFamilles-v0"
    also_called = ("7 familles", "jeu des 7 familles")

    def usual_table(self, players: int, cards: int, fishing_penalty: bool) -> dict[str, Any]:
        return {
            "hand_size": min(6, cards // players),
            "replacements": False,
            "fishing_penalty": False,
        }


SPECS = (HappyFamilies(ENGLISH, open_memory=False), SeptFamilles(FRENCH, open_memory=True))
