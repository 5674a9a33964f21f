"""JavaScript corrects the chance of winning as Python does."""

import parity
from helpers import walk

from parlour import envs
from parlour.policies.loading import load_for

CONFIGURATIONS = [
    ("sevens", 4, {}),
    ("sevens", 4, {"hands": 3, "scoring": "pips"}),
    ("sevens", 6, {"hands": 2, "suits": 2, "start": "domino"}),
    ("happy_families", 4, {"teams": True}),
    ("happy_families", 3, {"families": 5, "tiebreak": "replay"}),
    ("sept_familles", 3, {"families": 4}),
]


def test_the_chance_agrees_in_the_last_moves_of_a_game(app):
    requests = []
    for name, players, options in CONFIGURATIONS:
        rules = envs.Rules.of(name, players, **options)
        for seed in range(2):
            games = walk(rules, seed, load_for("expert", rules, seed))
            positions = [game.position(game.seat) for game in games if not game.over]
            requests += [
                {"game": name, "policy": "grandmaster", "position": position}
                for position in positions[::20] + positions[-10:]
            ]
    answers = parity.in_node(app, requests)
    assert max(map(parity.gap, requests, answers)) < parity.TOLERANCE
    assert {0, 1} < {answer["win_chance"] for answer in answers}
