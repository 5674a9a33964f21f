"""Each `why` is read as a player would read it, and checked against the true hands."""

import collections
import re

import numpy as np
import pytest
from helpers import after, ask, hands_of, stacked, variants, walk

from parlour import envs, policies
from parlour.frontends.hosted_game import HostedGame
from parlour.policies import reasons
from parlour.policies.levels import LEVELS
from parlour.policies.loading import load_for
from parlour.scripts.reports import hints


class Truth:
    """The referee's knowledge, with a method for each sentence."""

    def __init__(self, game, move, may_forget):
        self.may_forget = may_forget  # That a seat has since given up the family that it showed.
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
        return card in asks and (sure in held if sure else bool(held) or self.may_forget)

    def secret(self, card):
        """The mover has not asked for that family, or has given up a card of it since."""
        own, family = self.game.seat, self.deck.split(card)[0]
        asks = [e for e in self.events if "target" in e and self.deck.split(e["card"])[0] == family]
        told = [e["seat"] for e in asks if e["seat"] == own or (e["given"] and e["target"] == own)]
        return told[-1:] != [own]

    def further(self, card):
        held = [self.deck.split(own)[0] for own in self.hand]
        other, asked = (self.deck.split(name)[0] for name in (card, self.move["card"]))
        return held.count(other) < held.count(asked)

    def misses(self, card):
        moves = self.game.legal_moves()
        return not any(self.holds(move["target"], move["card"]) for move in moves)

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

    def leads_nowhere(self, card, following):
        named = {self.deck.cards[self.deck.card(name)] for name in following.split(" and ")}
        return named == self.waiting(card, reach=1) and not self.waiting(card) & set(self.hand)

    def habit(self, card, words):
        played = [event["card"] for event in self.events if "card" in event]

        def rating(name):
            suit, rank = self.deck.split(name)
            first = self.deck.split([*played, name][0])[1]
            place, start = map(self.deck.roles.index, (rank, first))
            if "suit" in words:
                return sum(self.deck.split(own)[0] == suit for own in self.hand)
            return abs(place - start) * (1 if "farther" in words else -1)

        return rating(card) == max(rating(move["card"]) for move in self.game.legal_moves())

    def blocks(self, card, count):
        name = self.deck.cards[self.deck.card(card)]
        others = {held for hand in self.hands if hand is not self.hand for held in hand}
        kept = name in self.hand and name != self.move["card"]
        return kept and len(self.waiting(name) & others) == int(count)


SEAT = r"[Ss]eat (?P<seat>\d)"
GUESS = r"This is a guess(?:, \d\d?% likely to hit)?"
LIKELIER = r"seat \d may hold (?P<card>.+) \(\d\d%\)"
CLAUSES = {
    "asking": {
        GUESS: lambda truth: True,
        f"{SEAT} was seen to get (?P<card>.+), and still holds it": Truth.got,
        f"{SEAT} does not hold (?P<card>.+), so this ask will miss": Truth.lacks,
        f"{SEAT} asked for (?P<card>.+), and by elimination it holds (?P<sure>.+)": Truth.asked,
        f"Nobody else can have (?P<card>.+), so {SEAT} holds it": Truth.holds,
        "No ask can hit now, so this one for (?P<card>.+) will miss": Truth.misses,
        f"{GUESS}: {SEAT} holds (?P<card>.+)": Truth.holds,
        f"{GUESS}: {SEAT} asked for (?P<card>.+)": Truth.asked,
        f"{GUESS}: {SEAT} does not hold (?P<card>.+)": Truth.lacks,
        f"{SEAT} is sure to hold (?P<card>.+), but that can wait: .+": Truth.holds,
        f"{SEAT} is sure to hold (?P<card>.+), and that family could be .+": Truth.holds,
        f"{LIKELIER}, but that ask would reveal that you hold that family": Truth.secret,
        f"{LIKELIER}, but that family is further from complete": Truth.further,
    },
    "sevens": {
        "(?P<card>.+) is the only card in hand that can be played": Truth.only,
        "(?P<card>.+) ends its row, so it lets no other card out": Truth.ends,
        "(?P<card>.+) lets out only (?P<following>.+), already in hand": Truth.lets_out,
        "(?P<card>.+) opens the way toward (?P<later>.+), which is in hand": Truth.opens,
        r"Keeping (?P<card>.+) back blocks (?P<count>\d+) cards in other hands": Truth.blocks,
        "(?P<card>.+) lets out (?P<following>.+), and leads to no card .+": Truth.leads_nowhere,
        "(?P<card>.+) goes first out of habit: (?P<words>.+)": Truth.habit,
    },
}


def checked(game, move, why, may_forget=False):
    """The patterns of a sentence's clauses, each of which is true."""
    clauses = CLAUSES[game.rules.spec.rule_set]
    for clause in why.removesuffix(".").split("; "):
        (pattern,) = (pattern for pattern in clauses if re.fullmatch(pattern, clause))
        facts = re.fullmatch(pattern, clause).groupdict()
        assert clauses[pattern](Truth(game, move, may_forget), **facts), why
        yield pattern


@pytest.mark.parametrize("name", envs.GAMES)
def test_every_fact_is_true(name):
    said = collections.Counter()
    for players in (2, 4, 6):
        for seed, rules in enumerate(variants(name, players, 4)):
            level = load_for(LEVELS[seed], rules, seed)
            for turn, game in enumerate(walk(rules, seed, level, limit=90)):
                if game.over or turn % 4:
                    continue
                view = envs.read_position(game.position(game.seat))
                advice = level.advise(view, explain=True)
                said.update(checked(game, advice["move"], advice["why"], may_forget=True))
                for move in game.legal_moves()[turn % 5 :: 13]:
                    said.update(checked(game, move, reasons.why(view, move)))
    assert len(said) >= len(CLAUSES[rules.spec.rule_set]) - 1  # One is rare with no pile.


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


def after_a_miss():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun"], ["Miss Bun"], ["Master Bun"]])
    game.play(ask(2, "Mrs Bun"))
    return game.position(1) | {"strict": False, "allowed": [ask(0, "Mr Bun")]}


def test_seats_take_the_apps_names():
    bot, names = policies.load("expert", "happy_families"), ["ada", "You", "Bo", "Cy"]
    why = bot.advise(after_a_miss(), explain=True, names=names)["why"]
    assert re.fullmatch(r"This is a guess, \d\d% likely to hit: ada asked for Mrs Bun\.", why)
    assert "why" not in bot.advise(after_a_miss())
    with pytest.raises(envs.ParlourError, match="4 seats' names"):
        bot.advise(after_a_miss(), explain=True, names=["Ada"])


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("random", "This move was picked at random."),
        ("novice", "This is a guess."),
        ("beginner", "This is a guess."),
        ("hard", "This is a guess: seat 0 asked for Mrs Bun."),
    ],
)
def test_a_bot_says_only_what_it_remembers(name, why):
    assert policies.load(name, "happy_families").advise(after_a_miss(), True)["why"] == why


@pytest.mark.parametrize("players", [3, 4])
@pytest.mark.parametrize("name", envs.GAMES)
def test_a_sound_log_with_no_dealer_gets_the_strict_reason(name, players):
    bot = policies.load("expert", name, players, 0)
    for turn, game in enumerate(walk(bot.rules, 2, bot, limit=40)):
        if turn % 5 == 4 and not game.over:
            position = game.position(game.seat)
            strict, move = envs.read_position(position), bot.move(position)
            del position["dealer"]
            lenient = envs.read_position(position | {"strict": False})
            assert reasons.why(lenient, move) == reasons.why(strict, move)


def test_a_cut_log_or_a_snapshot_gets_the_facts_that_it_has():
    taken = ask(2, "Mrs Bun") | {"seat": 1, "given": True}
    position = {"game": "happy_families", "strict": False, "seat": 0, "hand": ["Mr Bun"]}
    view = envs.read_position(position | {"events": [taken]})
    assert "seen to get Mrs Bun" in reasons.why(view, ask(1, "Mrs Bun"))
    position |= {"game": "sevens", "table": ["7H"], "hand": ["8H", "KS"]}
    bot = policies.load("grandmaster", "sevens")
    assert "only card" in bot.advise(position, True)["why"]
    allowed = [{"type": "play", "card": "KS"}]
    assert "The app allows K♠" in bot.advise(position | {"allowed": allowed}, True)["why"]


@pytest.mark.parametrize("name", hints.ASKING)
def test_no_hint_contradicts_the_map(name):
    for seed, rules in enumerate(variants(name, 4, 3)):
        counts = hints.follow_hints(rules, "easy", seed)
        assert counts["hints"] > counts["contradictions"] == 0


def test_the_report_catches_a_hint_that_contradicts_the_map():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun", "Mr Dip"], ["Miss Bun"], ["Mrs Dip"]])
    for move in (ask(1, "Mrs Bun"), ask(1, "Miss Bun"), ask(2, "Mrs Dip")):
        game.play(move)
    view = envs.read_position(game.position(game.seat))
    assert len([*hints.contradictions(game, view, ask(3, "Mrs Bun"), "This is a guess.")]) == 6


@pytest.mark.parametrize(("players", "opponent", "seed"), [(4, "beginner", 18), (2, "easy", 3)])
def test_a_hint_takes_the_likely_seat_and_explains_a_long_shot(players, opponent, seed):
    rules = envs.Rules.of("happy_families", players)
    hosted = HostedGame(rules, [None] + [opponent] * (players - 1), seed)
    while not hosted.game.over:
        if not hosted.persons_turn:
            hosted.advance()
            continue
        hint, chances = hosted.hint(), hosted.holders()
        card, target = hint["move"]["card"], hint["move"]["target"]
        asks = [chances[move["card"]][move["target"]] for move in hosted.game.legal_moves()]
        assert chances[card][target] >= max(chances[card][1:players]) - 10
        if any(chances[card][target] + 25 <= chance < 100 for chance in asks):
            assert "%), but" in hint["why"]
        hosted.play(hint["move"])


@pytest.mark.parametrize("name", hints.ASKING)
def test_the_map_is_sure_only_of_what_is_proved(name):
    view = envs.read_position((game := after(40, name)).position(game.seat))
    few, many = (np.array([*view.holders(samples).values()]) for samples in (1, 1000))
    assert ((few == 0) == (many == 0)).all()
    assert 0 < (few == 0).mean() < 1
