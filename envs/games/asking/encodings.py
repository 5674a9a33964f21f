"""The parts of an observation, and their writer."""

from typing import TYPE_CHECKING, Any

from parlour.envs.engine import hooks
from parlour.envs.engine.encoding import EVENTS, KNOWLEDGE, put, put_cards, put_few, seat_block
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array, Record, all_cards, seat_after
from parlour.envs.spec import Part

from .deductions import put_chances, unseen_cards
from .records import ASKING

if TYPE_CHECKING:
    from parlour.envs import Layout, Rules

QUIET_SCALE = 100


def parts(rules: "Rules", families: int, roles: int) -> list[Part]:
    cards, (deck_families, _), deck = families * roles, rules.deck.shape, len(rules.deck.cards)
    flags = (
        "`next_turn` is asked, `lucky_draw`, `fishing_penalty`, `replacements`, `teams`, "
        "families lie face up, ties are replayed"
    )
    knowledge = {
        "asked": "Cards still in play that it has asked for",
        "holds": "Cards that the whole table knows it holds",
        "lacks": "Cards in play that the whole table knows it lacks",
        "shown": "It holds at least one marked card of each family that has any marked",
        "chance": "The estimated chance that it holds each card that the observer could ask for",
    }
    unseen = f"Cards held that the table has not seen / {deck}"
    return [
        Part("table", "hand", cards, "The observer's cards"),
        Part("table", "pile", 1, f"Cards in the pile / {deck}"),
        Part("table", "quiet", 1, f"Asks since the last family or draw / {QUIET_SCALE}, at most 1"),
        Part("table", "stall", 1, "The same count / `stall_limit`"),
        Part("table", "dealt", 1, f"Cards dealt to all seats / {deck}"),
        Part("table", "rules", 7, flags),
        Part("seat", "size", 1, f"Cards held / {deck}"),
        Part("seat", "score", 1, f"Families laid / {deck_families}"),
        Part("seat", "to_move", 1, "It is this seat's turn"),
        Part("seat", "partner", 1, "It is the observer's partner"),
        Part("seat", "face_up", families, "The families that it laid, where they lie face up"),
        Part("seat", "unseen", 1, unseen, ("knowledge",)),
        Part("seat", "laid", families, "The families that it laid", ("knowledge", "events")),
        *(Part("seat", name, cards, text, ("knowledge",)) for name, text in knowledge.items()),
    ]


def legal_mask(seen: dict[str, Any], layout: "Layout") -> Any:
    hand = seen["hand"].reshape(-1, *layout.rules.deck.shape)
    wanted = ((hand.sum(2) > 0)[:, :, None] * (1 - hand)).reshape(
        -1, 1, len(layout.rules.deck.cards)
    )
    return ((seen["size"][:, 1:] > 0) * wanted).reshape(-1, layout.rules.actions)


@ASKING.implements(hooks.encode)
def encode(public: Record, seat: int, hand: int, at: Record, out: Array) -> None:
    rules, mover = public.rules, hooks.seat_to_move(public, seat, hand)
    teams, per_card, per_family = rules.sides < rules.players, 1 / rules.cards, 1 / rules.families
    put_cards(out, at.hand, hand, rules.cards)
    put(out, at.pile, public.pile / rules.cards)
    put(out, at.quiet, min(public.quiet, QUIET_SCALE) * (1 / QUIET_SCALE))
    put(out, at.stall, public.quiet / rules.stall_limit)
    put(out, at.dealt, rules.dealt / rules.cards)
    flags = rules.asked_goes_next | rules.lucky_draw << 1 | rules.fishing_penalty << 2
    flags |= rules.replacements << 3 | teams << 4 | rules.open_memory << 5 | rules.replay_ties << 6
    put_few(out, at.rules, flags, 7)
    for step in range(rules.players):
        other, block = seat_after(rules, seat, step), seat_block(at, step)
        put(out, block + at.size, public.sizes[other] * per_card)
        put(out, block + at.score, public.scores[other] * per_family)
        put(out, block + at.to_move, other == mover)
        put(out, block + at.partner, teams & (step > 0) & (step & 1 == 0))
        put_few(out, block + at.face_up, public.laid[other] * rules.open_memory, rules.families)
        if at.encoding in (KNOWLEDGE, EVENTS):
            put_few(out, block + at.laid, public.laid[other], rules.families)
        if at.encoding == KNOWLEDGE:
            put(out, block + at.unseen, unseen_cards(public, other) * per_card)
            _put_notes(public, other, block, at, out)
    if at.encoding == KNOWLEDGE:
        put_chances(public, seat, hand, out, seat_block(at, 1) + at.chance, at.seat_width)


@inlined
def _put_notes(public: Record, other: int, block: int, at: Record, out: Array) -> None:
    deck, live = public.rules.cards, all_cards(public.rules) & ~public.down
    lacks = (public.lacks[other] | public.located) & ~public.holds[other] & live
    put_cards(out, block + at.asked, public.asked[other] & live, deck)
    put_cards(out, block + at.holds, public.holds[other], deck)
    put_cards(out, block + at.lacks, lacks, deck)
    put_cards(out, block + at.shown, public.shown[other], deck)
    put_cards(out, block + at.chance, 0, deck)
