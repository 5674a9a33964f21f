"""Sevens: its options, and the configuration that the options produce."""

from typing import Any

from parlour.core.errors import ParlourError, fold, one_of, quote
from parlour.envs.engine.records import Record
from parlour.envs.spec import Deck, GameSpec, Move, Setup, register
from parlour.envs.spec.options import Option, choice, number

from .deck import ANY_SEVEN, DOMINO, FULL, RANK_WORDS, deck_of
from .encodings import parts_for
from .positions import TYPES, SevensReader
from .rules import SEVENS

MOST_HANDS, FEWEST_RANKS = 100, 3
_RANKS = {word: rank for rank, words in RANK_WORDS.items() for word in (rank, *words)}
_STARTS = {
    "7H": "the seven of hearts",
    "7D": "the seven of diamonds",
    "5D": "the five of diamonds",
    ANY_SEVEN: "any seven",
    DOMINO: "any card (Domino)",
}


def _check_start(name: str, value: Any) -> str:
    for start in (ANY_SEVEN, DOMINO):
        if isinstance(value, str) and fold(value) == fold(start):
            return start
    try:
        return FULL.cards[FULL.card(value)]
    except ParlourError:
        raise ParlourError(
            f"unknown {name} {quote(value)}: choose a card such as 7H, {ANY_SEVEN} or {DOMINO}"
        ) from None


def _check_ranks(name: str, value: Any) -> list[str] | None:
    value = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(value, list | tuple) or not FEWEST_RANKS <= len(value) <= len(FULL.roles):
        raise ParlourError(
            f"{name} must list {FEWEST_RANKS} to {len(FULL.roles)} ranks, not {quote(value)}"
        )
    ranks = [_RANKS[one_of(f"rank in {name}", str(rank), _RANKS)] for rank in value]
    if len(set(ranks)) < len(ranks):
        raise ParlourError(f"{name} must differ, and {quote(value)} repeats one")
    return None if tuple(ranks) == FULL.roles else ranks


class Sevens(GameSpec):
    name, title, env_id = "sevens", "Sevens", "parlour/Sevens-v0"
    compiled, event_types, reader = SEVENS, TYPES, SevensReader
    shows_rows, snapshot_keys = True, ("table", "lead")
    has_expert = True
    parts = staticmethod(parts_for)

    def __init__(self) -> None:
        self.options = {
            "start": Option("7H", "The first card is", "choice", _check_start, _STARTS),
            "hands": number("Hands in the match", 1, MOST_HANDS),
            "ranks": Option(None, "Ranks, from low to high", "names", _check_ranks),
            "suits": number("Suits", len(FULL.families), len(FULL.families)),
            "scoring": choice("A card left in hand scores", {"cards": "one", "pips": "its pips"}),
        }

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        deck = deck_of(FULL.families[: options["suits"]], tuple(options["ranks"] or FULL.roles))
        deck.check_seats(players, "ranks and suits")
        start = options["start"]
        sevens = [name for name in deck.cards if deck.split(name)[1] == "7"]
        opening = {DOMINO: deck.cards, ANY_SEVEN: sevens}.get(start, {start} & set(deck.cards))
        if not opening:
            raise ParlourError(f"start is {start}, which these ranks and suits lack")
        fields = {
            "opening": deck.set_of(opening, "opening"),
            "hands": options["hands"],
            "knocks_first": start == ANY_SEVEN,
            "holder_starts": start not in (ANY_SEVEN, DOMINO),
            "seven_of_diamonds": start == "7D",
            "pips": options["scoring"] == "pips",
        }
        longest = len(deck.cards) * players  # Before each play, every other seat may knock.
        hands = options["hands"]
        return Setup(players, options, deck, longest, fields, most_hands=hands, is_match=hands > 1)

    def legal_mask(self, seen: dict[str, Any], deck: Deck) -> Any:
        return seen["hand"] * seen["playable"]

    def why_illegal(self, deck: Deck, public: Record, seat: int, hand: int, move: Move) -> str:
        playable = ", ".join(deck.names(hand & int(public["playable"])))
        held = hand >> deck.card(move["card"]) & 1
        reason = "it does not fit on the table" if held else "it does not hold that card"
        return f"seat {seat} cannot play {move['card']}: {reason} (it can play {playable})"


register(Sevens())
