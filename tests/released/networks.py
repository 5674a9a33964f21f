"""Digests of what 6a923f8 added: the `events` encoding, other decks, and the bots that read it."""

from parlour import envs, policies

TABLES = [
    *((game, 4, {}) for game in ("happy_families", "sept_familles", "sevens")),
    ("happy_families", 8, {"families": 15, "teams": True, "replacements": True}),
    ("sept_familles", 2, {"families": 9, "roles": 5, "lucky_draw": True}),
    ("sevens", 2, {"suits": 3, "start": "any_seven", "scoring": "pips", "hands": 2}),
]


def events_batch(name, players, rules):
    games = envs.batch(name, 16, players, 1, "events", history_length=24, **rules)
    yield from games.reset()
    for _ in range(200):
        yield from games.step(games.random_actions())


def network_bots(name, players, rules):
    game = envs.new_game(name, players, 3, **rules)
    bot = policies.load("grandmaster-v1", name, players, seed=4, **rules)
    while not game.over and len(game.moves) < 60:
        game.play(bot.move(game.position(game.seat)))
    yield game.moves


FACES = (events_batch, network_bots)
