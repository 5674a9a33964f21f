"""What the asking games' events prove about who holds what: a card counter's notes."""

from .jit import inlined
from .records import Record, divide, family_cards


@inlined
def remember_lack(table: Record, seat: int, card: int) -> None:
    table.lacks[seat] |= 1 << card
    table.shown[seat] &= ~(1 << card)
    table.denied[seat] |= 1 << card
    table.denied_at[seat, card] = table.draws[seat]


@inlined
def remember_holder(table: Record, seat: int, card: int) -> None:
    bit = 1 << card
    for other in range(len(table.holds)):
        table.holds[other] &= ~bit
        table.shown[other] &= ~bit
    table.holds[seat] |= bit
    table.lacks[seat] &= ~bit
    table.located |= bit


@inlined
def remember_ask(table: Record, seat: int, target: int, card: int, given: bool) -> None:
    family = family_cards(table.rules, divide(card, table.rules.family_size)[0])
    table.asked[seat] |= 1 << card
    remember_lack(table, seat, card)
    # An earlier proof that it holds the family is at least as sharp as this one.
    if not (table.holds[seat] | table.shown[seat]) & family:
        table.shown[seat] |= family & ~table.located & ~table.lacks[seat]
    if given:
        if table.shown[target] >> card & 1:  # That may have been the only one.
            table.shown[target] &= ~family
        remember_holder(table, seat, card)
    else:
        remember_lack(table, target, card)


@inlined
def remember_draw(table: Record, seat: int) -> None:
    table.draws[seat] += 1
    table.lacks[seat] = 0


@inlined
def forget_family(table: Record, cards: int) -> None:
    table.located &= ~cards
    for seat in range(len(table.holds)):
        table.holds[seat] &= ~cards
        table.shown[seat] &= ~cards
