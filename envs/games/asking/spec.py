"""The two asking games: their options, and the configuration that the options produce."""

from collections.abc import Mapping, Sequence
from typing import Any

from parlour.core.errors import ParlourError, fold, quote, whole
from parlour.envs.engine.log import MOST_EVENTS_A_MOVE
from parlour.envs.engine.records import MAX_CARDS, Record
from parlour.envs.spec import Deck, GameSpec, Move, Setup, register
from parlour.envs.spec.options import Option, choice, distinct_names, flag, number

from .deck import ENGLISH, FRENCH, OWN_NAMES, deck_of
from .encodings import parts_for
from .positions import TYPES, AskingReader
from .rules import ASKING, MOST_FAMILIES, MOST_HANDS, MOST_ROLES

MOST_STALL_LIMIT, ALL = 1_000_000, "all"


def _numbered(own: Sequence[str], word: str, size: int) -> tuple[str, ...]:
    return (*own[:size], *(f"{word} {index + 1}" for index in range(len(own), size)))


def _names(value: Any, own: tuple[str, ...], word: str) -> tuple[str, ...]:
    return tuple(value) if isinstance(value, list) else _numbered(own, word, value or len(own))


def _names_option(label: str, own: Sequence[str], word: str, most: int) -> Option:
    """An option that is a count or a list of names. A list of the default names becomes a count."""

    def check(name: str, value: Any) -> Any:
        listed = value if isinstance(value, list | tuple) else [value]
        if len(listed) > most or any(isinstance(item, list | tuple | Mapping) for item in listed):
            raise ParlourError(f"{name} must be a number or a list of 2 to {most} names{OWN_NAMES}")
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
    compiled, event_types, reader = ASKING, TYPES, AskingReader
    move_type, names_target, snapshot_keys = "ask", True, ("laid", "pile")
    has_expert = True
    parts = staticmethod(parts_for)
    replacements_at: tuple[int, ...] = ()  # Player counts where `replacements` is the default.

    def __init__(self, deck: Deck, open_memory: bool) -> None:
        self._deck = deck
        turns = {"left": "to the left", "asked": "to the player asked"}
        ties = {"shared": "shared", "replay": "played again"}
        self.options = {
            "next_turn": choice("After a miss, the turn goes", turns),
            "stall_limit": number(
                "Moves with no family or draw that end the game", 2000, MOST_STALL_LIMIT
            ),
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

    def usual_hand_size(self, players: int, cards: int, fishing_penalty: bool) -> Any:
        """The number of cards for each seat, or ALL, if `hand_size` is not given."""
        raise NotImplementedError

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        deck = self._deck_for(options["families"], options["roles"])
        deck.check_seats(players, "families and roles")
        if options["teams"] and (players < 4 or players % 2):
            raise ParlourError(f"teams needs 4, 6 or 8 players, not {players}")
        cards, sides = len(deck.cards), 2 if options["teams"] else players
        each = self._settle_deal(players, cards, options)
        pile, replacements = (
            0 if each == ALL else cards - each * players,
            players in self.replacements_at,
        )
        # An option that cannot affect play takes its default, so observations do not show it.
        if options["replacements"] is None or not pile:
            options["replacements"] = replacements
        if not pile:
            options["lucky_draw"] = False
        if players == 2:  # The seat asked is also the seat to the left.
            options["next_turn"] = "left"
        if sides == 2 and len(deck.families) % 2:  # A finished hand cannot be tied.
            options["tiebreak"] = "shared"
        copied = ("stall_limit", "fishing_penalty", "lucky_draw", "replacements", "open_memory")
        replay_ties = options["tiebreak"] == "replay"
        fields = {name: options[name] for name in copied} | {
            "asked_goes_next": options["next_turn"] == "asked",
            "replay_ties": replay_ties,
        }
        hands = MOST_HANDS if replay_ties else 1
        # At most `stall_limit` asks and fouls come before each draw or family, and after the last.
        return Setup(
            players,
            options,
            deck,
            longest_hand=(pile + len(deck.families) + 1) * (options["stall_limit"] + 1),
            fields=fields,
            defaults={"replacements": replacements},
            hand_size=None if each == ALL else each,
            sides=sides,
            most_hands=hands,
            families_face_up=options["open_memory"],
            most_events_a_move=MOST_EVENTS_A_MOVE * hands,
        )

    def _settle_deal(self, players: int, cards: int, options: dict[str, Any]) -> Any:
        """Return the hand size. Reset `hand_size` and `fishing_penalty` if they have no effect."""
        plain = self.usual_hand_size(players, cards, False)
        usual = self.usual_hand_size(players, cards, options["fishing_penalty"])
        each = options["hand_size"] or usual
        if each != ALL:
            whole("hand_size", each, 1, cards // players)
        dealt = {size: cards if size == ALL else size * players for size in (plain, usual, each)}
        options["fishing_penalty"] = dealt[each] == dealt[usual] != dealt[plain]
        for size in (plain, usual):
            if dealt[each] == dealt[size]:
                options["hand_size"] = None
                return size
        options["hand_size"] = ALL if dealt[each] == cards else each
        return options["hand_size"]

    def _deck_for(self, families: Any, roles: Any) -> Deck:
        deck = deck_of(
            _names(families, self._deck.families, "Family"), _names(roles, self._deck.roles, "Role")
        )
        if len(deck.cards) > MAX_CARDS:
            raise ParlourError(
                f"families and roles make {len(deck.cards)} cards, and the most is {MAX_CARDS}"
            )
        if twin := deck.twin:
            raise ParlourError(f"families and roles make two cards alike: {quote(twin)}")
        return deck

    def legal_mask(self, seen: dict[str, Any], deck: Deck) -> Any:
        hand = seen["hand"].reshape(-1, *deck.shape)
        wanted = ((hand.sum(2) > 0)[:, :, None] * (1 - hand)).reshape(-1, 1, len(deck.cards))
        targets = seen["size"][:, 1:] > 0
        return (targets * wanted).reshape(-1, targets.shape[1] * len(deck.cards))

    def score_text(self, score: int) -> str:
        return f"{score} {'family' if score == 1 else 'families'}"

    def why_illegal(self, deck: Deck, public: Record, seat: int, hand: int, move: Move) -> str:
        held = hand >> deck.card(move["card"]) & 1
        reason = "it holds that card" if held else "it holds no card of that family"
        if not public["sizes"][move["target"]]:
            reason = f"seat {move['target']} holds no cards"
        return f"seat {seat} cannot ask seat {move['target']} for {move['card']}: {reason}"


class HappyFamilies(AskingSpec):
    name, title, env_id = "happy_families", "Happy Families", "parlour/HappyFamilies-v0"
    replacements_at = (2,)

    def usual_hand_size(self, players: int, cards: int, fishing_penalty: bool) -> Any:
        if players == 2:
            return cards // 4
        return max(3 * cards // 4 // players, 1) if fishing_penalty else ALL


class SeptFamilles(AskingSpec):
    name, title, env_id = "sept_familles", "Le Jeu des 7 Familles", "parlour/SeptFamilles-v0"
    also_called = ("7 familles", "jeu des 7 familles")

    def usual_hand_size(self, players: int, cards: int, fishing_penalty: bool) -> Any:
        return min(6, cards // players)


register(HappyFamilies(ENGLISH, open_memory=False))
register(SeptFamilles(FRENCH, open_memory=True))
