"""What a seat saw at its earlier moves of a hand, from which a bot's memory is rebuilt."""

from parlour.envs import Layout, PositionError, View, read_position
from parlour.envs.engine.records import Array

MOST_EVENTS = 5000  # Each earlier move reads the position again, so the work grows as the square.


def earlier_observations(view: View, layout: Layout) -> list[tuple[Array, Array]]:
    """An observation and a mask for each, oldest first, as batches of one.

    A position that gives the table as it lies has no history to go back through.
    """
    if "sizes" in view.strict_position:
        return []
    deck, events, seen = view.rules.deck, view.strict_position.get("events", []), []
    if len(events) > MOST_EVENTS:
        raise PositionError(f"a bot with memory reads at most {MOST_EVENTS:,} events")
    hand, roles = set(map(deck.card, view.strict_position["hand"])), len(deck.roles)
    for index, event in reversed(list(enumerate(events))):
        kind, own = event["type"], event["seat"] == view.seat
        if own and kind == "draw" and event.get("card") is None:
            raise PositionError("a bot with memory needs the card of each of its draws", index)
        if own and kind == "family":
            first = deck.family(event["family"]) * roles
            hand |= set(range(first, first + roles))
        elif (own and kind in ("draw", "play")) or (
            event.get("given") and view.seat in (event["seat"], event["target"])
        ):
            hand ^= {deck.card(event["card"])}
        if own and kind in ("ask", "play", "foul"):
            then = {"hand": [deck.cards[card] for card in hand], "events": events[:index]}
            earlier = read_position({**view.strict_position, **then})
            seen.append((earlier.observe(layout)[None], earlier.mask[None].copy()))
    return seen[::-1]
