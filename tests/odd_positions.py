"""Positions as other apps might send them."""

import copy

from parlour import envs

LENIENT = {"strict": False}


def snapshot_of(game):
    """The mover's position with the table as it lies, and no history."""
    position, scene = game.position(game.seat), game.scene()
    events, _ = position.pop("events"), position.pop("dealer")
    position["sizes"] = [place.size for place in scene.places]
    if "table" in game.rules.spec.snapshot_keys:
        played = [event["card"] for event in events if "card" in event]
        return position | {"table": played} | ({"lead": played[0]} if played else {})
    laid = [
        [event["family"] for event in events if "family" in event and event["seat"] == seat]
        for seat in range(game.players)
    ]
    return position | {"laid": laid, "pile": scene.pile}


def lenient_forms(game):
    """The mover's true position, in each form that the manual allows."""
    whole, snapshot = game.position(game.seat) | LENIENT, snapshot_of(game)
    no_dealer = {key: whole[key] for key in whole if key != "dealer"}
    no_sizes = {key: snapshot[key] for key in snapshot if key != "sizes"}
    cut = no_dealer | {"events": whole["events"][-4:]}
    return [no_dealer, no_dealer | snapshot, no_dealer | no_sizes, whole | no_sizes, cut | snapshot]


def starting_on_the_table():
    """Positions from an app that lays the seven of diamonds before it deals."""
    hand = ["6H", "9H", "7S", "KS", "AC", "2C", "3C", "4C", "5C", "6C", "7C", "8C", "9C"]
    table = {"game": "sevens", "rules": {"start": "7D"}, "hand": hand} | LENIENT
    first = table | {"seat": 0, "table": ["7D"], "events": []}
    events = [{"type": "play", "seat": 0, "card": "7H"}, {"type": "pass", "seat": 1}]
    later = table | {"seat": 2, "table": ["7D", "7H"], "events": events}
    return [first, later, later | {"dealer": 3}, later | {"sizes": [12, 13, 13, 12]}]


_LATER = starting_on_the_table()[1]
FAULTY = [
    (_LATER | {"seat": 3}, r"events\[1\]: seat 3 moves next, but is not left of seat 1"),
    (_LATER | {"table": ["7D", "6D"]}, r"events\[0\]: 7H is not on the table"),
    (_LATER | {"table": ["7D", "7H", "5D"]}, "gap"),
    (_LATER | {"sizes": [12, 12, 13, 12]}, "add up to 51"),
]


def scrambled(game, chance):
    """A position that makes sense key by key, and seldom as a whole."""
    position, cards, seats = copy.deepcopy(game.position(game.seat)), game.cards, game.players
    events = position["events"] * chance.choice([1, 1, 2])
    events = [dict(event) for event in events[chance.randrange(3) :] if chance.random() < 0.9]
    for event in chance.sample(events, min(len(events), chance.choice([0, 2, 50]))):
        event |= {key: chance.choice(cards) for key in event.keys() & {"card"}}
        event |= {key: chance.random() < 0.5 for key in event.keys() & {"given"}}
    position |= LENIENT | {"events": events}
    if chance.random() < 0.3:
        position["hand"] = chance.sample(cards, chance.randrange(len(cards)))
    elif chance.random() < 0.5:
        position |= {k: v for k, v in snapshot_of(game).items() if chance.random() < 0.7}
    if chance.random() < 0.4:
        most = chance.choice([1, len(cards) // seats, len(cards)])
        position["sizes"] = [chance.randint(0, most) for _ in range(seats)]
    if chance.random() < 0.5:
        actions = chance.choices(range(game.rules.actions), k=chance.choice([1, 5, 100]))
        moves = [game.rules.move_of(action, game.seat) for action in actions]
        position["allowed"] = [move for move in moves if _is_at_hand(game, position, move)] or [
            {"type": "pass"}
        ]
    return position


def _is_at_hand(game, position, move):
    """No app could allow a card that is down, or a play from outside the hand."""
    if move["type"] == "play":
        return move["card"] in position["hand"]
    family = game.rules.deck.split(move["card"])[0]
    return all(event.get("family") != family for event in game.events(game.seat))


def respelt(position):
    """In capitals, and with each card by another of its names."""
    deck = envs.Rules(position["game"], position["players"], position["rules"]).deck
    hand = [
        [card, *deck.aliases(card)][-1 - index % 2].upper()
        for index, card in enumerate(position["hand"])
    ]
    events = [
        {
            key.title(): value.upper() if isinstance(value, str) else value
            for key, value in event.items()
        }
        for event in position["events"]
    ]
    hand[:2] = ["-".join(deck.split(card)) for card in position["hand"][:2]]
    return position | {"hand": hand, "events": events}
