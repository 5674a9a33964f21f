"""The table of an asking game on an app's word: from `laid`, or from events that may have gaps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from parlour.core.errors import ParlourError
from parlour.envs.engine.log import DRAW, FAMILY, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import Array, Record
from parlour.envs.spec import Claim, LenientReader, Tally

if TYPE_CHECKING:
    from parlour.envs import Rules


def family_set(rules: "Rules", family: int) -> int:
    roles = len(rules.deck.roles)
    return ((1 << roles) - 1) << family * roles


def lay(rules: "Rules", public: Record, seat: int, family: int) -> None:
    public["down"] |= family_set(rules, family)
    public["laid"][seat] |= 1 << family
    public["scores"][seat] += 1


def lay_listed(rules: "Rules", laid: Sequence[Sequence[str]], public: Record) -> None:
    if len(laid) != rules.players:
        raise ParlourError(f"laid needs a list of families for each of the {rules.players} seats")
    for seat, names in enumerate(laid):
        for family in map(rules.deck.family, names):
            if public["down"] & family_set(rules, family):
                raise ParlourError(f"the {rules.deck.families[family]} family is in laid twice")
            lay(rules, public, seat, family)


class AskingReader(LenientReader):
    stand_ins: Mapping[str, str] = {"pass": "foul"}

    def follow(
        self, rules: "Rules", position: Mapping[str, Any], log: Array, view: Record, tally: Tally
    ) -> None:
        public, hand, sizes = view["public"], int(view["hands"][view["seat"]]), tally.sizes
        quiet, missed, lucky_draw, layers = 0, None, rules.option("lucky_draw"), {}
        for index, (kind, seat, target, card) in enumerate(log.tolist()):
            quiet = 0 if kind in (DRAW, FAMILY) else quiet + 1
            if kind == HIT:
                sizes[seat], sizes[target] = sizes[seat] + 1, sizes[target] - 1
            elif kind == DRAW:
                sizes[seat], tally.pile = sizes[seat] + 1, tally.pile - 1
                if lucky_draw and missed == (seat, card):
                    log["kind"][index] = LUCKY_DRAW
            elif kind == FAMILY and card not in layers and not hand & family_set(rules, card):
                layers[card] = seat
                sizes[seat] -= len(rules.deck.roles)
            missed = (seat, card) if kind == MISS else None
        if "laid" in position:
            lay_listed(rules, position["laid"], public)
        else:
            for family, seat in layers.items():
                lay(rules, public, seat, family)
        public["quiet"], public["begun"] = min(quiet, rules.option("stall_limit")), True

    def claims(self, rules: "Rules", log: Array, view: Record) -> Iterator[Claim]:
        """Newest first. A later move of a card, draw or gift overtakes what was shown before it."""
        down, roles = int(view["public"]["down"]), len(rules.deck.roles)
        moved, drawn, spent = down, set[int](), [down] * rules.players
        for kind, seat, target, card in reversed(log.tolist()):
            if kind in (DRAW, LUCKY_DRAW):
                drawn.add(seat)
            if kind in (HIT, LUCKY_DRAW) and not moved >> card & 1:
                moved |= 1 << card
                yield Claim(seat, 1 << card, True)
            if kind == MISS and not moved >> card & 1:
                yield from (
                    Claim(one, 1 << card, False) for one in (target, seat) if one not in drawn
                )
            if kind in (HIT, MISS):
                family = family_set(rules, card // roles)
                if not spent[seat] & family:
                    yield Claim(seat, family & ~(1 << card), True)
                spent[seat] |= family
                spent[target] |= family * (kind == HIT)
        for family in range(len(rules.deck.families)):
            if not (cards := family_set(rules, family)) & down:  # Nobody keeps a whole one.
                yield from (Claim(seat, cards, False) for seat in range(rules.players))

    def may_recur(self, view: Record) -> bool:
        """The count of fruitless asks stands still if the log does not reach back to its start."""
        public = view["public"]
        return bool(public["quiet"] >= min(view["logged"], public["rules"]["stall_limit"]))

    def remember(self, public: Record, claims: Sequence[Claim]) -> None:
        for seat, cards, held in claims:
            if held and not cards & int(public["holds"][seat]):
                public["shown"][seat] |= cards & ~int(public["located"] | public["lacks"][seat])
