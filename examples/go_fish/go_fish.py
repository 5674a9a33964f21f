"""Go Fish, as a plug-in for Parlour. It follows the default rules of OpenSpiel's `go_fish`.

On your turn, ask another player for a rank that you hold. If they have any cards of that rank, you
get them all and ask again. If not, you draw a card, and you ask again only if it has that rank.
The four cards of a rank make a book, which is laid down at once. Whoever has the most books wins.

Parlour's families are the ranks here, and its roles are the suits. To ask for a rank, a move names
any card of that rank that you hold. The other players learn only the rank.
"""

import functools
from typing import Any

from parlour.envs import kit
from parlour.envs.kit import NO_CARD, NOBODY, Array, Record, hooks

RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
SUITS = ("H", "D", "C", "S")
CARDS = len(RANKS) * len(SUITS)  # Constant sizes make faster code than `rules.cards` does.
HEARTS = 0x1111111111111  # The first card of each rank. A set has one bit for each card.
BY_SEAT_AND_RANK = (kit.MAX_SEATS, 16)  # Rows of 16 are the fastest to update and to encode.

GO_FISH = kit.RuleSet(
    "go_fish",
    rules=[("stall_limit", "i8")],
    public=[
        ("drawer", "i8"),  # The seat that must draw after a miss, or NOBODY.
        ("quiet", "i8"),  # Misses and cards taken since the last draw or book.
        ("known", "i1", BY_SEAT_AND_RANK),  # The seat holds at least this many cards of the rank.
        # Hidden cards dealt to or drawn by the seat after it was last asked for the rank, up to 8.
        ("fresh", "i1", BY_SEAT_AND_RANK),
    ],
)


# The public record. These functions each see one event and no hand, so they cannot leak cards.


@GO_FISH.implements(hooks.note_deal)
def note_deal(public: Record) -> None:
    public.drawer, public.quiet = NOBODY, 0
    for seat in range(public.rules.players):
        public.scores[seat] = 0
        for rank in range(len(RANKS)):
            public.known[seat, rank], public.fresh[seat, rank] = 0, public.sizes[seat]


@kit.inlined
def note_ask(public: Record, seat: int, target: int, rank: int, given: bool) -> None:
    """A hit is one event for each card that is handed over."""
    public.begun = True
    public.quiet += 1
    public.known[seat, rank] = max(public.known[seat, rank], 1) + given
    public.known[target, rank] = public.fresh[target, rank] = 0
    public.sizes[seat] += given
    public.sizes[target] -= given
    if not given:
        public.turn = kit.seat_after(public.rules, seat, 1)
        public.drawer = seat if public.pile else NOBODY


@kit.inlined
def note_draw(public: Record, seat: int) -> None:
    public.drawer, public.quiet = NOBODY, 0
    public.pile -= 1
    public.sizes[seat] += 1
    for rank in range(BY_SEAT_AND_RANK[1]):
        public.fresh[seat, rank] = min(public.fresh[seat, rank] + 1, 8)


@kit.inlined
def note_catch(public: Record, seat: int, rank: int) -> None:
    public.known[seat, rank] += 1
    public.turn = seat


@kit.inlined
def note_book(public: Record, seat: int, rank: int) -> None:
    public.down |= kit.family_cards(public.rules, rank)
    public.laid[seat] |= 1 << rank
    public.sizes[seat] -= len(SUITS)
    public.scores[seat] += 1
    public.known[seat, rank] = public.quiet = 0


@kit.inlined
def advance(public: Record) -> None:
    """Find the next seat that can ask or must draw, or end the game."""
    in_hands = CARDS - public.pile - kit.count(public.down)
    public.stalled = public.drawer == NOBODY and public.quiet >= public.rules.stall_limit
    if public.stalled or in_hands + public.pile == 0:
        public.finished, public.turn = True, NOBODY
    while not public.finished and public.drawer == NOBODY:
        size = public.sizes[public.turn]
        if size == 0 and public.pile:  # A seat with no cards draws one, and then asks.
            public.drawer = public.turn
        elif 0 < size < in_hands:
            return
        else:  # The seat has no cards, or nobody else has any.
            public.turn = kit.seat_after(public.rules, public.turn, 1)


@GO_FISH.implements(hooks.legal)
def legal(public: Record, seat: int, hand: int) -> tuple[int, int]:
    """Return bit sets of the cards and the targets to ask. Target bit 0 is the seat to the left."""
    if public.turn != seat or public.drawer != NOBODY:
        return 0, 0
    blocks = 0
    for step in range(1, public.rules.players):
        blocks |= (public.sizes[kit.seat_after(public.rules, seat, step)] > 0) << (step - 1)
    return hand, blocks


# The referee. It moves the hidden cards, logs what happened, and updates the public record.


@kit.inlined
def lay_books(game: Record, log: Array, seat: int) -> None:
    hand = game.hands[seat]
    for card in kit.members(hand & hand >> 1 & hand >> 2 & hand >> 3 & HEARTS):
        rank = card // len(SUITS)
        game.hands[seat] ^= kit.family_cards(game.public.rules, rank)
        game.unpaid[seat] += game.public.begun  # A book earns a reward, unless it was dealt.
        kit.log_event(game, log, kit.FAMILY, seat, NOBODY, rank)
        note_book(game.public, seat, rank)


@kit.inlined
def draw(game: Record, log: Array, seat: int, wanted: int) -> None:
    card = game.deck[CARDS - game.public.pile]
    game.hands[seat] |= 1 << card
    kit.log_event(game, log, kit.DRAW, seat, NOBODY, card)  # Only this seat sees the card.
    note_draw(game.public, seat)
    if card // len(SUITS) == wanted:
        kit.log_event(game, log, kit.FAMILY_DRAW, seat, NOBODY, wanted)
        note_catch(game.public, seat, wanted)
    lay_books(game, log, seat)


@GO_FISH.implements(hooks.settle)
def settle(game: Record, log: Array) -> None:
    advance(game.public)
    while game.public.drawer != NOBODY:
        draw(game, log, game.public.drawer, NO_CARD)
        advance(game.public)
    game.seat = game.public.turn


@GO_FISH.implements(hooks.open_hand)
def open_hand(game: Record, log: Array) -> None:
    for seat in range(game.public.rules.players):
        lay_books(game, log, seat)
    hooks.settle(game, log)


@GO_FISH.implements(hooks.name_card)
def ask(game: Record, log: Array, block: int, card: int) -> None:
    public, seat, rank = game.public, game.seat, card // len(SUITS)
    target = kit.seat_after(public.rules, seat, block + 1)
    taken = game.hands[target] & kit.family_cards(public.rules, rank)
    game.hands[target] ^= taken
    game.hands[seat] |= taken
    kind = kit.FAMILY_HIT if taken else kit.FAMILY_MISS
    for _ in range(max(kit.count(taken), 1)):
        kit.log_event(game, log, kind, seat, target, rank)  # The rank, and never the card.
        note_ask(public, seat, target, rank, taken != 0)
    if taken:
        lay_books(game, log, seat)
    elif public.pile:
        draw(game, log, seat, rank)
    hooks.settle(game, log)


# The observation. It sees the public record and the observer's hand.


@GO_FISH.implements(hooks.encode)
def encode(public: Record, seat: int, hand: int, offsets: Record, out: Array) -> None:
    per_card, per_rank = 1 / CARDS, 1 / len(RANKS)
    kit.put_cards(out, offsets.hand, hand, CARDS)
    kit.put(out, offsets.pile, public.pile * per_card)
    for step in range(public.rules.players):
        other, block = kit.seat_after(public.rules, seat, step), kit.seat_block(offsets, step)
        kit.put(out, block + offsets.size, public.sizes[other] * per_card)
        kit.put(out, block + offsets.score, public.scores[other] * per_rank)
        kit.put_few(out, block + offsets.laid, public.laid[other], len(RANKS))
        if offsets.encoding == kit.KNOWLEDGE:
            kit.put_counts(out, block + offsets.known, public.known[other], len(RANKS), 1 / 4)
            kit.put_counts(out, block + offsets.fresh, public.fresh[other], len(RANKS), 1 / 8)


# Optional: reading positions, so that a bot can play in another app.


@GO_FISH.implements(hooks.replay_event)
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    seat, rank, drew = event.seat, event.card, before.kind == kit.DRAW and before.seat == event.seat
    if event.kind != kit.DRAW and public.down & kit.family_cards(public.rules, rank):
        return kit.ALREADY_DOWN
    if event.kind == kit.FAMILY and public.sizes[seat] >= len(SUITS):
        note_book(public, seat, rank)
        return 0
    if event.kind == kit.FAMILY_DRAW and drew:
        note_catch(public, seat, rank)
        return 0
    # The second or third card of one hit is not a new turn.
    same_hit = before.kind == event.kind == kit.FAMILY_HIT and before.card == rank and public.begun
    if not same_hit and hooks.end_replay(public):
        return kit.NOT_ALLOWED
    if public.finished:
        return kit.HAND_IS_OVER
    if event.kind == kit.DRAW and seat == public.drawer:
        note_draw(public, seat)
    elif event.kind not in (kit.FAMILY_HIT, kit.FAMILY_MISS) or public.drawer != NOBODY:
        return kit.NOT_ALLOWED
    elif seat != public.turn:
        return kit.OUT_OF_TURN
    elif public.sizes[event.target] == 0:
        return kit.NOT_ALLOWED
    else:
        note_ask(public, seat, event.target, rank, event.kind == kit.FAMILY_HIT)
    return 0


@GO_FISH.implements(hooks.end_replay)
def end_replay(public: Record) -> int:
    """Reject a position where one seat holds all remaining cards: `advance` would loop forever."""
    for size in public.sizes:
        if size and size + kit.count(public.down) == CARDS:
            return kit.NOT_ALLOWED
    advance(public)
    return 0


class RankDeck(kit.Deck):
    nouns = ("rank", "suit")

    def name_of(self, family: str, role: str) -> str:
        return family + role


def event(kind: int, name: str, words: str, *keys: str) -> kit.EventType:
    return kit.EventType({kind: name}, words.format_map, keys)


class GoFish(kit.GameSpec):
    name, compiled = "go_fish", GO_FISH
    move_type, names_target, interchangeable = "ask", True, True

    def __init__(self) -> None:
        self.options = {"stall_limit": kit.number("Events with no draw or book", 2000, 10**6)}
        asked = "target", "family"
        self.event_types = {
            "take": event(kit.FAMILY_HIT, "hit", "takes one {family} from seat {target}", *asked),
            "miss": event(kit.FAMILY_MISS, "miss", "asks seat {target} for {family}s: no", *asked),
            "draw": event(kit.DRAW, "draw", "draws a card", "card?"),
            "catch": event(kit.FAMILY_DRAW, "catch", "shows that it drew one {family}", "family"),
            "family": event(kit.FAMILY, "book", "lays down the {family}s", "family"),
        }

    def set_up(self, players: int, options: dict[str, Any]) -> kit.Setup:
        deck, limit = RankDeck(RANKS, SUITS), options["stall_limit"]
        return kit.Setup(
            players,
            options,
            deck,
            longest_hand=2 * len(deck.cards) * (limit + 4),
            fields={"stall_limit": limit},
            hand_size=7 if players == 2 else 5,
            families_face_up=True,
        )

    def parts(self, setup: kit.Setup, ranks: int, suits: int) -> list[kit.Part]:
        memory = functools.partial(kit.Part, "seat", encodings=("knowledge",), per="family")
        return [
            kit.Part("table", "hand", ranks * suits, "The observer's cards", per="card"),
            kit.Part("table", "pile", 1, "Cards in the pile, as a share of the deck"),
            kit.Part("seat", "size", 1, "Cards held, as a share of the deck"),
            kit.Part("seat", "score", 1, "Books laid, as a share of the ranks"),
            kit.Part("seat", "laid", ranks, "The books that it laid", per="family"),
            memory("known", ranks, "Cards of each rank that it is known to hold / 4"),
            memory("fresh", ranks, "Cards drawn since it last had none of each rank / 8"),
        ]

    def legal_mask(self, seen: dict[str, Any], deck: kit.Deck) -> Any:
        masks = (seen["size"][:, 1:] > 0) * seen["hand"][:, None]
        return masks.reshape(-1, masks.shape[1] * len(deck.cards))


kit.register_game(GoFish)
