import random
import subprocess
import sys
from pathlib import Path

from parlour import envs
from parlour.scripts.checks.soak import random_rules

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"
PARLOUR = str(Path(sys.executable).parent / "parlour")
TABLES = [(game, players) for game in envs.GAMES for players in envs.spec.rules.PLAYERS]


def variants(game, players, count):
    """The default rules, then random combinations of options."""
    chance = random.Random(f"{game} {players}")
    return [envs.Rules.of(game, players)] + [
        random_rules(chance, game, players) for _ in range(count - 1)
    ]


def walk(rules, seed, bot=None, limit=10**6):
    """One game, yielded before every move and at the end."""
    game, chance = envs.Game(rules, seed), random.Random(seed)
    for _ in range(limit):
        yield game
        if game.over:
            return
        game.play(bot.move(game.position(game.seat)) if bot else chance.choice(game.legal_moves()))


def after(moves, game, seed=0, players=4, **rules):
    return list(walk(envs.Rules.of(game, players, **rules), seed, limit=moves))[-1]


def hands_of(game):
    return [game.position(seat)["hand"] for seat in range(game.players)]


def stacked(game, hands, pile=(), **rules):
    """A game in which each seat is dealt the cards given, then whatever is left. Seat 0 starts."""
    players, table = len(hands), envs.Rules.of(game, len(hands), **rules)
    rest = [card for card in table.deck.cards if not any(card in cards for cards in (*hands, pile))]
    rest.sort(key=lambda card: table.deck.card(card) % len(table.deck.roles))
    dealt = players * table.hand_size if table.hand_size else len(table.deck.cards)
    queues = [list(hand) for hand in hands]
    deck = [(queues[place % players] or rest).pop(0) for place in range(dealt)]
    return envs.new_game(game, players, 0, deck + list(pile) + rest, players - 1, **rules)


def ask(target, card):
    return {"type": "ask", "target": target, "card": card}


def run(*arguments, **options):
    return subprocess.run(
        [PARLOUR, *map(str, arguments)], capture_output=True, text=True, **options
    )
