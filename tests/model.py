"""The rules, slowly and obviously, sharing no code with the engine."""

HAPPY = ["Block", "Bones", "Bun", "Bung", "Chip", "Dip", "Dose", "Grits", "Pots", "Soot", "Tape"]
FRENCH = ["Boulanger", "Fermier", "Jardinier", "Marin", "Musicien", "Pêcheur", "Pompier"]
RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"]


def named(given, own, word):
    if isinstance(given, int):
        return [own[n] if n < len(own) else f"{word} {n + 1}" for n in range(given)]
    return given or own


class Table:
    """`next_deck` supplies each hand's deck."""

    def __init__(self, game, players, rules, dealer, next_deck):
        self.game, self.players, self.rules, self.next_deck = game, players, rules, next_deck
        self.events, self.over, self.stalled, self.hands_played = [], False, False, 0
        self.scores, self.earned = [0] * players, [0] * players
        self.start(dealer)

    def left(self, seat):
        return (seat + 1) % self.players

    def say(self, kind, seat, **more):
        self.events.append({"type": kind, "seat": seat, **more})

    def deal(self, dealer, count=None):
        deck, self.dealer = self.next_deck(), dealer
        count = len(deck) if count is None else count
        self.hands, self.pile = [set() for _ in range(self.players)], deck[count:]
        for place, card in enumerate(deck[:count]):
            self.hands[(dealer + 1 + place) % self.players].add(card)
        self.seat = self.left(dealer)
        self.say("deal", dealer)


class Sevens(Table):
    def start(self, dealer):
        self.ranks = self.rules.get("ranks", RANKS)
        self.cards = [
            rank + suit for suit in "HDCS"[: self.rules.get("suits", 4)] for rank in self.ranks
        ]
        self.deal(dealer)
        self.down, self.first = [], self.rules.get("start", "7H")
        self.scores = [
            score + sum(map(self.worth, hand))
            for score, hand in zip(self.scores, self.hands, strict=True)
        ]
        if self.first in self.cards:
            self.seat = next(seat for seat, hand in enumerate(self.hands) if self.first in hand)
        self.knock()

    def worth(self, card):
        return self.ranks.index(card[:-1]) + 1 if self.rules.get("scoring") == "pips" else 1

    def fits(self, card):
        if not self.down:
            return self.first in ("domino", card) or (self.first, card[:-1]) == ("any_seven", "7")
        rank, pivot = self.ranks.index(card[:-1]), self.ranks.index(self.down[0][:-1])
        return (
            rank == pivot
            or self.ranks[rank - 1 if rank > pivot else rank + 1] + card[-1] in self.down
        )

    def legal_moves(self):
        hand = self.hands[self.seat]
        return [
            {"type": "play", "card": card}
            for card in self.cards
            if card in hand and self.fits(card)
        ]

    def play(self, move):
        legal = self.legal_moves()
        card = (move if move in legal else legal[0])["card"]
        self.hands[self.seat].remove(card)
        self.down.append(card)
        self.scores[self.seat] -= self.worth(card)
        self.earned[self.seat] += self.worth(card)
        self.say("play", self.seat, card=card)
        if not self.hands[self.seat]:
            self.hands_played += 1
            self.over = self.hands_played == self.rules.get("hands", 1)
            if not self.over:
                self.start(self.left(self.dealer))
            return
        self.seat = self.left(self.seat)
        self.knock()

    def knock(self):
        while not self.legal_moves():
            self.say("pass", self.seat)
            self.seat = self.left(self.seat)

    def winners(self):
        return [seat for seat, score in enumerate(self.scores) if score == min(self.scores)]


class Asking(Table):
    def start(self, dealer):
        happy = self.game == "happy_families"
        roles = (
            "Mr Mrs Master Miss" if happy else "père mère fils fille grand-père grand-mère"
        ).split()
        roles = named(self.rules.get("roles"), roles, "Role")
        names = named(self.rules.get("families"), HAPPY if happy else FRENCH, "Family")
        self.families = {name: [f"{role} {name}" for role in roles] for name in names}
        self.cards = [card for cards in self.families.values() for card in cards]
        size = len(self.cards)
        each = "all" if happy else min(6, size // self.players)
        if happy and self.rules.get("fishing_penalty"):
            each = max(1, 3 * size // 4 // self.players)
        if happy and self.players == 2:
            each = size // 4
        each = self.rules.get("hand_size", each)
        self.replacements = self.rules.get("replacements", happy and self.players == 2)
        self.deal(dealer, None if each == "all" else each * self.players)
        self.scores, self.quiet, self.begun = [0] * self.players, 0, False
        for step in range(1, self.players + 1):
            self.lay_down((dealer + step) % self.players)
        self.begun = True
        self.find_mover()

    def lay_down(self, seat):
        for name, cards in self.families.items():
            if self.hands[seat] >= set(cards):
                self.hands[seat] -= set(cards)
                self.scores[seat] += 1
                self.earned[seat] += self.begun
                self.quiet = 0
                self.say("family", seat, family=name)
                if self.replacements and self.begun:
                    self.draw(seat)

    def draw(self, seat):
        if not self.pile:
            return None
        card, self.quiet = self.pile.pop(0), 0
        self.hands[seat].add(card)
        self.say("draw", seat, card=card)
        self.lay_down(seat)
        return card

    def legal_moves(self):
        hand = self.hands[self.seat]
        targets = [(self.seat + step) % self.players for step in range(1, self.players)]
        wanted = [
            card
            for cards in self.families.values()
            if hand & set(cards)
            for card in cards
            if card not in hand
        ]
        return [
            {"type": "ask", "target": target, "card": card}
            for target in targets
            if self.hands[target]
            for card in wanted
        ]

    def play(self, move):
        seat, target, card = self.seat, move["target"], move["card"]
        self.quiet += 1
        if move not in self.legal_moves():
            self.say("foul", seat)
            self.seat = self.left(seat)
        elif card in self.hands[target]:
            self.say("ask", seat, target=target, card=card, given=True)
            self.hands[target].remove(card)
            self.hands[seat].add(card)
            self.lay_down(seat)
        else:
            self.say("ask", seat, target=target, card=card, given=False)
            if not (self.draw(seat) == card and self.rules.get("lucky_draw")):
                self.seat = target if self.rules.get("next_turn") == "asked" else self.left(seat)
        self.find_mover()

    def find_mover(self):
        while sum(self.scores) < len(self.families):
            if self.legal_moves():
                self.over = self.stalled = self.quiet >= self.rules.get("stall_limit", 2000)
                return
            self.draw(self.seat)
            self.seat = self.left(self.seat)
        self.hands_played += 1
        tied = len(self.winners()) > (self.players // 2 if self.rules.get("teams") else 1)
        if self.rules.get("tiebreak") == "replay" and tied and self.hands_played < 100:
            self.start(self.left(self.dealer))
        else:
            self.over = True

    def winners(self):
        scores = self.scores
        if self.rules.get("teams"):
            scores = [sum(scores[seat % 2 :: 2]) for seat in range(self.players)]
        return [seat for seat, score in enumerate(scores) if score == max(scores)]
