"""The table of Sevens on an app's word: from `table`, or from events that may have gaps."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from parlour.core.errors import ParlourError
from parlour.envs.engine.log import PLAY
from parlour.envs.engine.records import Array, Record
from parlour.envs.spec import Claim, LenientReader, Tally

from .positions import ends_of_rows, fixed_pivot

if TYPE_CHECKING:
    from parlour.envs import Rules


class SevensReader(LenientReader):
    def follow(
        self, rules: "Rules", position: Mapping[str, Any], log: Array, view: Record, tally: Tally
    ) -> None:
        public, hand = view["public"], int(view["hands"][view["seat"]])
        players: dict[int, int] = {}
        for kind, seat, _, card in log.tolist():
            if kind == PLAY and card not in players and not hand >> card & 1:
                players[card] = seat
                tally.sizes[seat] -= 1
        down = sum(1 << card for card in players)
        if "table" in position:
            down = rules.deck.set_of(position["table"], "table")
        pivot = _pivot(rules, position.get("lead"), down, next(iter(players), None))
        if "table" not in position:
            down = _without_gaps(rules, down, pivot) & ~hand
        if down:
            public["begun"], public["down"], public["pivot"] = True, down, pivot
            public["playable"] = ends_of_rows(rules, down, pivot)
        for card, seat in players.items():
            public["laid"][seat] |= 1 << card & down
        totals = position.get("totals", [0] * rules.players)
        if len(totals) != rules.players:
            raise ParlourError(f"totals needs one number for each of the {rules.players} seats")
        public["scores"][: rules.players] = totals
        public["hands_played"] = min(position.get("hands_played", 0), rules.option("hands") - 1)

    def claims(self, rules: "Rules", log: Array, view: Record) -> Iterator[Claim]:
        """A knock denies the cards that could surely go then, and still can."""
        public = view["public"]
        down, pivot, denied = int(public["down"]), int(public["pivot"]), [0] * rules.players
        ends = int(public["playable"])
        for kind, seat, _, card in reversed(log.tolist()):
            if kind == PLAY and down >> card & 1:
                down &= ~(1 << card)
                ends &= ends_of_rows(rules, down, pivot)
            elif kind != PLAY and (news := ends & ~denied[seat]):
                denied[seat] |= news
                for end in range(len(rules.deck.cards)):
                    if news >> end & 1:
                        yield Claim(seat, 1 << end, False)


def _pivot(rules: "Rules", lead: str | None, down: int, first_played: int | None) -> int:
    """In Domino with no `lead`, a rank that is down in the most suits."""
    ranks = len(rules.deck.roles)
    if (fixed := fixed_pivot(rules)) is not None:
        return fixed
    if lead is not None:
        return rules.deck.card(lead) % ranks
    counts = [(down >> rank & rules.deck.firsts).bit_count() for rank in range(ranks)]
    likeliest = [rank for rank in range(ranks) if counts[rank] == max(counts)]
    if first_played is not None and first_played % ranks in likeliest:
        return first_played % ranks
    return likeliest[len(likeliest) // 2]


def _without_gaps(rules: "Rules", down: int, pivot: int) -> int:
    """With the cards that must have been played before these."""
    for card in range(len(rules.deck.cards)):
        if down >> card & 1:
            low, high = sorted((card, card - card % len(rules.deck.roles) + pivot))
            down |= (2 << high) - (1 << low)
    return down
