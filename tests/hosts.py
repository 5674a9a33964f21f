"""Small card apps whose rules or logs are not ours. They share no code with the engine.

`python tests/hosts.py GAMES` plays that many games at each host: see `make hosts`.
"""

import collections
import itertools
import random
import sys

from parlour import envs, policies

QUIRKS = ("bluffs", "passes", "backwards", "cut log", "gaps", "no log")
MOST_MOVES = 3000
SMALL_DECKS = {
    "happy_families": {"families": 5},
    "sept_familles": {"families": 4, "roles": 4, "hand_size": 2},
    "sevens": {"suits": 2, "ranks": ["3", "4", "5", "6", "7", "8", "9", "10", "J"]},
}


class Host:
    """Seat 0 is a person, who moves at random and uses every liberty. Bots play the rest."""

    def __init__(self, rules, quirk, seed):
        self.rules, self.quirk, self.chance = rules, quirk, random.Random(seed)
        self.seats, cards = range(rules.players), list(rules.deck.cards)
        self.chance.shuffle(cards)
        dealt = rules.hand_size * rules.players if rules.hand_size else len(cards)
        self.hands = [cards[seat : dealt : rules.players] for seat in self.seats]
        self.pile, self.events, self.seat = cards[dealt:], [], 0
        # Apps differ in how much they say beside their log.
        self.gives_table = quirk == "no log" or seed % 2

    def pass_turn(self):
        self.seat = (self.seat + (-1 if self.quirk == "backwards" else 1)) % self.rules.players

    def note(self, kind, **more):
        if self.quirk != "gaps" or self.chance.random() > 0.2:
            self.events.append({"type": kind, "seat": self.seat, **more})

    def position(self):
        rules = self.rules
        position = {"game": rules.game, "players": rules.players, "rules": rules.changed}
        position |= {"strict": False, "seat": self.seat, "hand": list(self.hands[self.seat])}
        if self.quirk != "no log":
            events = self.events[-8:] if self.quirk == "cut log" else self.events
            position |= {"dealer": rules.players - 1, "events": list(events)}
        if self.gives_table:
            position |= {"sizes": list(map(len, self.hands)), **self.table()}
        return position | {"allowed": self.allowed()}


class FamiliesHost(Host):
    def __init__(self, rules, quirk, seed):
        super().__init__(rules, quirk, seed)
        self.family = {card: rules.deck.split(card)[0] for card in rules.deck.cards}
        self.laid = [[] for _ in self.seats]
        for seat in reversed(self.seats):
            self.seat = seat
            self.lay_down()

    @property
    def over(self):
        return not self.pile and not any(self.hands)

    def table(self):
        return {"laid": [list(families) for families in self.laid], "pile": len(self.pile)}

    def allowed(self):
        hand = self.hands[self.seat]
        families = {self.family[card] for card in hand}
        asks = [
            {"type": "ask", "target": target, "card": card}
            for target in self.seats
            if target != self.seat and self.hands[target]
            for card, family in self.family.items()
            if family in families and (card not in hand or self.quirk == "bluffs")
        ]
        idle = {"type": "draw" if self.pile else "pass"}
        return asks + [idle] * (not asks or self.quirk == "passes")

    def play(self, move):
        if move["type"] == "ask":
            card, theirs = move["card"], self.hands[move["target"]]
            overlooked = self.quirk == "bluffs" and self.chance.random() < 0.05
            given = card in theirs and not overlooked
            self.note("ask", target=move["target"], card=card, given=given)
            if given:
                theirs.remove(card)
                self.hands[self.seat].append(card)
                self.lay_down()
                return
        if self.pile:
            self.hands[self.seat].append(self.pile.pop())
            self.note("draw")
            self.lay_down()
        elif move["type"] == "pass":
            self.note("pass")
        self.pass_turn()

    def lay_down(self):
        hand = self.hands[self.seat]
        for family, count in collections.Counter(map(self.family.get, hand)).items():
            if count == len(self.rules.deck.roles):
                hand[:] = [card for card in hand if self.family[card] != family]
                self.laid[self.seat].append(family)
                self.note("family", family=family)


class SevensHost(Host):
    """Any seven starts, and play goes on until one seat is left. "bluffs" turns the corner."""

    def __init__(self, rules, quirk, seed):
        super().__init__(rules, quirk, seed)
        self.down = []

    @property
    def over(self):
        return sum(map(bool, self.hands)) < 2

    def table(self):
        return {"table": list(self.down)}

    def fits(self, card):
        ranks = self.rules.deck.roles * (2 if self.quirk == "bluffs" else 1)
        return card[:-1] == "7" or any(
            card[:-1] in pair and {rank + card[-1] for rank in pair} & set(self.down)
            for pair in itertools.pairwise(ranks)
        )

    def allowed(self):
        plays = [
            {"type": "play", "card": card} for card in self.hands[self.seat] if self.fits(card)
        ]
        return plays + [{"type": "pass"}] * (not plays or self.quirk == "passes")

    def play(self, move):
        self.note(move["type"], **{key: move[key] for key in move.keys() - {"type"}})
        if "card" in move:
            self.hands[self.seat].remove(move["card"])
            self.down.append(move["card"])
        self.pass_turn()


def host_for(rules, quirk, seed):
    return {"asking": FamiliesHost, "sevens": SevensHost}[rules.spec.rule_set](rules, quirk, seed)


def play_out(host, answer):
    """Yields each position and its move, having checked that the move is allowed."""
    for _ in range(MOST_MOVES):
        if host.over:
            return
        position = host.position()
        move = answer(position) if host.seat else host.chance.choice(position["allowed"])
        assert move in position["allowed"], (move, position)
        yield position, move
        host.play(move)


def main(games):
    """Each bot plays each game once at each size on the default deck, and then on a small one."""
    names = [name for name in policies.BUILT_IN if not name.endswith("-v1")]
    tables = list(itertools.product(names, (3, 4, 5), envs.GAMES))
    whole = [(name, envs.Rules.of(game, players)) for name, players, game in tables]
    small = [
        (name, envs.Rules.of(game, players, **SMALL_DECKS[game]))
        for name, players, game in tables
        if name != "champion"
    ]
    for quirk in QUIRKS:
        moves, unfinished = 0, collections.Counter()
        seated = itertools.islice(itertools.chain(whole, itertools.cycle(small)), games)
        for seed, (name, rules) in enumerate(seated):
            bot = policies.load(
                name, rules.game, rules.players, seed, **budget(name), **rules.changed
            )
            host = host_for(rules, quirk, seed)
            moves += sum(position["seat"] > 0 for position, _ in play_out(host, bot.move))
            unfinished[name] += not host.over
        print(
            f"{quirk}: {games} games, {moves} answers, none refused or outside `allowed`; "
            f"unfinished after {MOST_MOVES} moves: {dict(+unfinished) or 'none'}",
            flush=True,
        )


def budget(name):
    return {"playouts": 20} if name == "search" else {}


if __name__ == "__main__":
    main(int(sys.argv[1]))
