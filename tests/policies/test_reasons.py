"""Each `why` is read as a player would read it, and checked against the true hands."""

import collections
import re

import pytest
from helpers import ask, hands_of, stacked, variants, walk

from parlour import envs, policies
from parlour.policies import reasons


class Truth:
    """The referee's knowledge, with a method for each sentence."""

    def __init__(self, game, move):
        self.deck, self.hands, self.move = game.rules.deck, hands_of(game), move
        self.game, self.hand = game, self.hands[game.seat]
        self.events = game.position(game.seat)["events"]

    def holds(self, seat, card):
        return card in self.hands[int(seat)]

    def lacks(self, seat, card):
        return not self.holds(seat, card)

    def got(self, seat, card):
        seen = [e for e in self.events if e.get("card") == card and e.get("given", True)]
        return seen[-1]["seat"] == int(seat) and self.holds(seat, card)

    def asked(self, seat, card, sure=None):
        family = self.deck.split(card)[0]
        held = [own for own in self.hands[int(seat)] if self.deck.split(own)[0] == family]
        asks = [e["card"] for e in self.events if e["type"] == "ask" and e["seat"] == int(seat)]
        return card in asks and (sure in held if sure else bool(held))

    def waiting(self, card, reach=99):
        """The cards that cannot go until this one has, within so many steps of it."""
        played = [event["card"] for event in self.events if "card" in event] or [card]
        suit, ranks = self.deck.split(card)[0], self.deck.roles
        start, own = (ranks.index(self.deck.split(name)[1]) for name in (played[0], card))
        return {
            rank + suit
            for place, rank in enumerate(ranks)
            if min(start, place) <= own <= max(start, place) and 0 < abs(place - own) <= reach
        }

    def only(self, card):
        return [self.deck.card(move["card"]) for move in self.game.legal_moves()] == [
            self.deck.card(card)
        ]

    def ends(self, card):
        return not self.waiting(card)

    def lets_out(self, card, following):
        named = {self.deck.cards[self.deck.card(name)] for name in following.split(" and ")}
        return named == self.waiting(card, reach=1) and named <= set(self.hand)

    def opens(self, card, later):
        return self.deck.cards[self.deck.card(later)] in self.waiting(card) & set(self.hand)

    def blocks(self, card, count):
        name = self.deck.cards[self.deck.card(card)]
        others = {held for hand in self.hands if hand is not self.hand for held in hand}
        kept = name in self.hand and name != self.move["card"]
        return kept and len(self.waiting(name) & others) == int(count)


SEAT = r"[Ss]eat (?P<seat>\d)"
GUESS = {"This is a guess": lambda truth: True}
SENTENCES = {
    "asking": GUESS
    | {
        f"{SEAT} was seen to get (?P<card>.+), and still holds it": Truth.got,
        f"This is a guess, and it will miss: {SEAT} does not hold (?P<card>.+)": Truth.lacks,
        f"{SEAT} asked for (?P<card>.+), so it holds one of that family": Truth.asked,
        f"{SEAT} asked for (?P<card>.+), and by elimination it holds (?P<sure>.+)": Truth.asked,
        f"Nobody else can have (?P<card>.+), so {SEAT} holds it": Truth.holds,
        f"{SEAT} holds (?P<card>.+), but .+ is a guess": Truth.holds,
        rf"{SEAT} does not hold (?P<card>.+), but asking seat \d is a guess": Truth.lacks,
    },
    "sevens": GUESS
    | {
        "(?P<card>.+) is the only card in hand that can be played": Truth.only,
        "(?P<card>.+) ends its row, so it lets no other card out": Truth.ends,
        "(?P<card>.+) lets out only (?P<following>.+), already in hand": Truth.lets_out,
        "(?P<card>.+) opens the way toward (?P<later>.+), which is in hand": Truth.opens,
        r"Keeping (?P<card>.+) back blocks (?P<count>\d+) cards in other hands": Truth.blocks,
    },
}


@pytest.mark.parametrize("name", envs.GAMES)
def test_every_fact_is_true(name):
    sentences, said = SENTENCES[envs.Rules.of(name).spec.rule_set], collections.Counter()
    for players in (2, 3, 4, 6):
        for seed, rules in enumerate(variants(name, players, 6)):
            bot = policies.load("expert", name, players, seed, **rules.changed)
            for turn, game in enumerate(walk(rules, seed, bot, limit=90)):
                if game.over or turn % 2:
                    continue
                view = envs.read_position(game.position(game.seat))
                for move in [bot.move(view), *game.legal_moves()[turn % 5 :: 13]]:
                    why = reasons.why(view, move)
                    (pattern,) = (p for p in sentences if re.fullmatch(p + r"\.", why))
                    facts = re.fullmatch(pattern + r"\.", why).groupdict()
                    assert sentences[pattern](Truth(game, move), **facts), why
                    said[pattern] += 1
    assert len(said) >= len(sentences) - (name == "happy_families")  # One is rare with no pile.


@pytest.mark.parametrize("name", envs.GAMES)
def test_swapping_unseen_cards_changes_no_reason(name):
    bot, swapped = policies.load("champion", name), 0
    for turn, game in enumerate(walk(envs.Rules.of(name), 1, bot, limit=40)):
        if turn % 4 == 0:
            position = game.position(game.seat)
            twin = envs.read_position(position).sample_deals(1, turn).game(0)
            swapped += hands_of(twin) != hands_of(game)
            assert bot.advise(twin.position(game.seat), True) == bot.advise(position, True)
    assert swapped > 5


def test_seats_take_the_apps_names_and_a_doubtful_log_proves_nothing():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun"], ["Miss Bun"], ["Master Bun"]])
    game.play(ask(2, "Mrs Bun"))
    position = game.position(1) | {"strict": False, "allowed": [ask(0, "Mr Bun")]}
    bot, names = policies.load("expert", "happy_families"), ["ada", "You", "Bo", "Cy"]
    why = bot.advise(position, explain=True, names=names)["why"]
    assert why == "ada asked for Mrs Bun, so it holds one of that family."
    why = bot.advise(position | {"dealer": 1}, explain=True)["why"]
    assert why == "This is a guess, though the log has seat 0 asking for Mrs Bun."
    assert "why" not in bot.advise(position)
    with pytest.raises(envs.ParlourError, match="4 seats' names"):
        bot.advise(position, explain=True, names=["Ada"])
